"""What outlasts a reload, and the restart after an update."""

import shutil
from types import SimpleNamespace

import anyio
import attrs
import pytest
from cli.omni_stage import STAGE
from rigs.process import running_omni, wait_until

from omni_core import profile
from omni_core.cli.switches import KeptSwitches
from omni_core.control import ControlSocket, wire
from omni_core.handover import VARIABLE, Handover, Switches, Undo

LISTENING = STAGE + "microphone = {}\n"


def request(home, running, *command):
    return anyio.run(
        ControlSocket(home, profile.load(str(running.profile), home)).request, *command
    )


def call_of(home, running):
    (call,) = request(home, running, "status")["calls"]
    return call["state"], call["mode"]


@pytest.mark.usefixtures("stage")
def test_a_start_that_fails_undoes_the_update_and_the_switches_outlast_all(home, tmp_path):
    (tmp_path / "working.toml").write_text(LISTENING)
    file = tmp_path / "updated.toml"
    file.write_text(LISTENING.replace("hum = {}", "broken = {}"))
    undo = Undo(str(tmp_path), [[shutil.which("cp"), "working.toml", file.name]])
    env = {VARIABLE: wire.converter.dumps(Handover(Switches(muted=True), undo))}
    with running_omni(home, "", arguments=["--profile", str(file)], env=env) as running:
        running = attrs.evolve(running, profile=file)
        running.wait_for("was rolled back. The valve is cold.")
        assert call_of(home, running) == ("muted", "always")

        request(home, running, "call.mode", {"mode": "push"})
        for starts in (2, 3):
            request(home, running, "reload")
            wait_until(lambda: running.output.count("Ready in") == starts)  # noqa: B023
            assert call_of(home, running) == ("muted", "push")


def test_cameras_that_were_switched_off_stay_off_but_the_profile_can_still_allow_them():
    def start(allowed):
        cameras = SimpleNamespace(allowed=allowed)
        cameras.allow = lambda allowed: setattr(cameras, "allowed", allowed)
        kept.note()
        kept.restore(SimpleNamespace(provides=lambda role: True, get=lambda role: cameras), None)
        return cameras

    kept = KeptSwitches(Switches())
    start(allowed=False)
    cameras = start(allowed=True)
    assert cameras.allowed
    cameras.allow(False)
    assert not start(allowed=True).allowed
    assert not start(allowed=True).allowed
