"""The desktop profile as a service: real models, GNOME Shell and PulseAudio."""

import anyio
import pytest
from rigs.process import SMALLEST, running_omni, wait_until
from rigs.pulse import synthesize
from rigs.top_bar import INTERFACE

from omni_core.contracts import Speech
from omni_core.testing import scripted_runtime

pytestmark = pytest.mark.real_time

PROFILE = SMALLEST.replace('"server"', '"desktop"').replace("max_tokens = 60", "max_tokens = 16")


async def spoken(home, text):
    runtime = scripted_runtime(home, tables={"plugins": {"tts_piper": {}}})
    speech = runtime.get(Speech)
    async with runtime.running():
        return await synthesize(speech, text)


def test_a_spoken_question_moves_the_indicator_and_mute_stops_capture(bar, gnome, pulse, home):
    question = anyio.run(spoken, home, "Tell me the capital of France.")
    profile = f"{PROFILE}respeaker.enabled = false\n"  # it would use any real one
    with running_omni(home, profile, arguments=["--background"], env=pulse.env | gnome.env) as omni:
        gnome.find("omni: armed", "label")
        bar("SetMode", "always")
        gnome.find("omni: listening", "label")
        with gnome.signals("org.kde.StatusNotifierItem") as shown, gnome.signals(INTERFACE) as told:
            anyio.run(pulse.speak, question)
            gnome.find("omni: speaking", "label")
            wait_until(lambda: any(signal[0] == "Reply" for signal in told))
            gnome.find("omni: listening", "label")
        labels = [signal[1] for signal in shown if signal[0] == "XAyatanaNewLabel"]
        assert labels == [f"omni: {s}" for s in ("hearing", "thinking", "speaking", "listening")]
        said = [signal[1] for signal in told if signal[0] in ("Transcript", "Reply")]
        assert "Paris" in said[-1], said
        assert gnome.find("Paris"), "in the captions"
        with bar.panel():
            assert "capital of france" in gnome.find("You: ").name.lower()
            assert gnome.find("Paris").name.startswith("omni: ")

        assert pulse.listeners() == 1
        bar.choose("Mute")
        gnome.find("omni: muted", "label")
        wait_until(lambda: not pulse.listeners())
        bar.choose("Mute")
        wait_until(pulse.listeners)

        bar("Shutdown")
        assert omni.process.wait(30) == 0
    wait_until(lambda: not any("omni" in name for name in bar.names()))
