import pytest
from rigs.local import local_call  # noqa: F401
from rigs.pulse import PROGRAMS, Pulse
from rigs.top_bar import TopBar


@pytest.fixture(scope="module")
def pulse(program):
    for name in PROGRAMS:
        program(name)
    with Pulse() as pulse, pytest.MonkeyPatch.context() as patch:
        for name, value in pulse.env.items():
            patch.setenv(name, value)
        yield pulse


@pytest.fixture(scope="module")
def bar(gnome):
    logged = gnome.log.stat().st_size
    yield TopBar(gnome)
    assert b"@omni.local/" not in gnome.log.read_bytes()[logged:], "the extension raised an error"
