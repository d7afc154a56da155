from pathlib import Path

import pytest
from omni_indicator_gnome.settings import Settings
from omni_indicator_gnome.updates import Updates
from rigs.checkout import Checkout, commit, git

from omni_core.errors import OmniError


@pytest.fixture
def checkout(tmp_path, program):
    program("git")
    return Checkout(tmp_path)


@pytest.fixture
def updates(checkout):
    return Updates(checkout.folder, Path("desktop.toml"))


async def test_the_commit_that_was_offered_is_installed_and_untracked_files_stay(checkout, updates):
    assert not Settings().update_checks
    await updates.check()
    assert not updates.available
    checkout.publish({"version": "2"})
    await updates.check()
    checkout.publish({"version": "3"})
    (checkout.folder / "notes.txt").write_text("Mine.")
    await updates.install()
    assert [checkout.read(name) for name in ("version", "installed", "notes.txt")] == [
        "2",
        "2",
        "Mine.",
    ]


@pytest.mark.parametrize(
    ("broken", "installed"), [("scripts/environment.py", "1"), ("omni_core/__main__.py", "21")]
)
async def test_one_that_does_not_install_or_load_is_rolled_back(
    checkout, updates, broken, installed
):
    before = git(checkout.folder, "rev-parse", "HEAD")
    checkout.publish({"version": "2", broken: "raise SystemExit('It is broken.')"})
    await updates.check()
    with pytest.raises(OmniError, match=r"rolled back.*It is broken"):
        await updates.install()
    assert git(checkout.folder, "rev-parse", "HEAD") == before
    assert (checkout.read("version"), checkout.read("installed")) == ("1", installed)


async def test_one_that_is_installed_can_be_undone(checkout, updates):
    checkout.publish({"version": "2"})
    await updates.check()
    (await updates.install()).run()
    assert (checkout.read("version"), checkout.read("installed")) == ("1", "21")


async def test_the_users_edits_and_commits_are_never_overwritten(checkout, updates):
    checkout.publish({"version": "2"})
    await updates.check()
    (checkout.folder / "version").write_text("mine")
    with pytest.raises(OmniError, match="has edits"):
        await updates.install()
    commit(checkout.folder, {"version": "mine"})
    with pytest.raises(OmniError, match="fast-forward"):
        await updates.install()
    await updates.check()
    assert not updates.available and checkout.read("version") == "mine"


async def test_a_folder_inside_someone_elses_repository_is_not_updated(checkout):
    with pytest.raises(OmniError, match="not a git repository"):
        await Updates(checkout.folder / "scripts", Path("desktop.toml")).check()
