"""Fixtures for the core's tests and for every plugin's."""

import os
import shutil
from pathlib import Path

import platformdirs
import pytest
from hypothesis import settings

from omni_core.home import Home

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")

SHARED = Path(__file__).resolve().parent.parent / "shared"


@pytest.fixture(scope="session")
def anyio_backend():
    return "asyncio"


@pytest.fixture(scope="session")
def new_home(tmp_path_factory):
    """Makes empty homes that share the user's weights, so that a model downloads once."""
    weights = platformdirs.user_cache_path("omni", appauthor=False)
    weights.mkdir(parents=True, exist_ok=True)

    def make():
        home = Home.under(tmp_path_factory.mktemp("home"))
        home.cache.symlink_to(weights)
        return home

    return make


@pytest.fixture
def home(new_home, monkeypatch):
    home = new_home()
    monkeypatch.setenv("OMNI_HOME", str(home.state.parent))
    monkeypatch.delenv("OMNI_TOKEN", raising=False)
    return home


@pytest.fixture(scope="session")
def shared():
    """Public recordings and test files, which are kept beside the checkout and not in it."""
    if not SHARED.is_dir():
        pytest.skip(f"no recordings at {SHARED}")
    return SHARED


@pytest.fixture(scope="session")
def program():
    """Finds a system program. A missing one skips the test, except in CI."""

    def find(name):
        if path := shutil.which(name):
            return path
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{name} is not installed")
        return None

    return find


@pytest.fixture(scope="session")
def gnome(program):
    """One headless GNOME Shell for the whole run."""
    from rigs.gnome import ROOT, Gnome

    program("bwrap")
    program(f"{ROOT}/usr/bin/gnome-shell")  # `sudo .ci/gnome-root` builds it
    with Gnome() as session:
        yield session
