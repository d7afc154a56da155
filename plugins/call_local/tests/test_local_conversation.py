"""Speaking with omni through a real sound server, voice, voice detector and recogniser."""

from types import SimpleNamespace

import anyio
import httpx
import numpy as np
import pytest
from rigs.process import SMALLEST, omni, running_omni, wait_until, write_profile
from rigs.pulse import RATE, sounding, synthesize

from omni_core.call import ReplyEnded, Transcribed
from omni_core.contracts import (
    EchoCanceller,
    EchoFilter,
    Hints,
    Speech,
    Transcriber,
    VoiceActivity,
)
from omni_core.errors import OmniError
from omni_core.testing import ScriptedLanguage, scripted_runtime

pytestmark = pytest.mark.real_time

STORY = (
    "The river rises in the northern hills and flows south for six hundred miles, past three "
    "large cities and a great many farms, until at last it reaches the sea."
)
LOCAL = "[plugins.echo_webrtc]\n[plugins.call_local]\n"
NO_PORTAUDIO = """
import ctypes.util

find = ctypes.util.find_library
ctypes.util.find_library = lambda name: None if "portaudio" in name else find(name)
"""


@pytest.fixture(scope="module")
async def models(new_home):
    whisper = {"model": "openai/whisper-base"}
    plugins = {"asr_whisper": whisper, "tts_piper": {}, "vad_silero": {}, "echo_webrtc": {}}
    runtime = scripted_runtime(new_home(), tables={"plugins": plugins})
    roles = {"speech": Speech, "ears": Transcriber, "vad": VoiceActivity, "echo": EchoCanceller}
    parts = {name: runtime.get(role) for name, role in roles.items()}
    async with runtime.running():
        yield SimpleNamespace(**parts)


@pytest.fixture
def talk(local_call, models):
    def start(reply, *given, **tables):
        real = (models.speech, models.ears, models.vad, models.echo)
        return local_call(ScriptedLanguage(reply), *given, *real, **tables)

    return start


async def words_in(samples, models):
    span = sounding(samples)
    clip = samples[max(0, span.start - RATE // 4) : span.stop + RATE // 4]
    return (await models.ears.transcribe(clip, Hints())).text.lower()


async def test_a_spoken_question_gets_a_spoken_answer(pulse, home, models):
    question = await synthesize(models.speech, "Tell me the capital of France.")
    profile = SMALLEST.replace("max_tokens = 60", "max_tokens = 16") + LOCAL
    pulse.add_echo()
    with running_omni(home, profile + "[log]\ncontent = true\n") as running:
        assert "Listening through mic." in running.output
        with pulse.record() as recording:
            await pulse.speak(question)
            running.wait_for("omni:")
        children = running.children
        assert running.stop() == 0
    assert "paris" in await words_in(recording.samples, models), running.output
    wait_until(lambda: not any(child.is_running() for child in children), seconds=5)


async def test_its_echo_does_not_interrupt_but_a_voice_over_the_echo_does(talk, pulse, models):
    objection = await synthesize(models.speech, "Wait, tell me about the mountains.", pitch=0.85)
    pulse.add_echo()
    async with talk(STORY, wake_up_s=1.3) as local:
        local.call.respond()
        (first,) = await local.until(lambda: local.all(ReplyEnded), seconds=60)
        await anyio.sleep(0.5)
        assert (first.outcome, first.text) == ("completed", STORY)
        assert not local.all(Transcribed)

        local.call.respond()
        await local.until(lambda: local.call.state == "speaking")
        await anyio.sleep(1.5)
        await pulse.speak(objection)
        (turn,) = await local.until(lambda: local.all(Transcribed))
    second = local.all(ReplyEnded)[1]
    assert second.outcome == "interrupted"
    assert STORY.startswith(second.text) and 0 < len(second.text) < len(STORY) / 2
    assert "mountain" in turn.text.lower()


class LateCanceller(EchoCanceller, EchoFilter):
    """Lets the echo of the first 300 ms through, as a phone's does while it adapts."""

    def __init__(self):
        self.leaked = 0

    def filter(self):
        return self

    def played(self, samples):
        pass

    def clean(self, samples):
        if self.leaked >= 0.3 * RATE:
            return np.zeros_like(samples)
        if self.leaked or np.abs(samples).max() > 0.005:
            self.leaked += len(samples)
        return samples


async def test_a_leak_of_its_first_words_costs_nothing(talk, pulse):
    reply = "Certainly, the kettle is in the kitchen."
    canceller = LateCanceller()
    pulse.add_echo(-15)
    async with talk(reply, canceller) as local:
        local.call.respond()
        await local.until(lambda: local.all(ReplyEnded))
        await anyio.sleep(0.3)
        history = [(each.role, each.content) for each in local.call.conversation.messages]
    assert canceller.leaked >= 0.3 * RATE
    assert [ended.outcome for ended in local.all(ReplyEnded)] == ["completed"]
    assert history == [("assistant", reply)]


async def test_saying_its_own_wake_word_does_not_wake_it(talk, pulse, models):
    summons = await synthesize(models.speech, "Computer, what are you called?")
    pulse.add_echo()
    tables = {"plugins": {"wake_word": {"phrase": "computer"}}, "call": {"mode": "wake"}}
    async with talk("Computer. That is my name.", wake_up_s=1.3, **tables) as local:
        local.call.respond()
        await local.until(lambda: local.all(ReplyEnded))
        await anyio.sleep(1)
        assert local.call.state == "armed"
        assert not local.activity.counters["wakes"]

        await pulse.speak(summons)
        await local.until(lambda: len(local.all(ReplyEnded)) == 2)
        await anyio.sleep(1)
    assert local.activity.counters["wakes"] == 1
    assert len(local.all(Transcribed)) == 1


async def test_say_is_heard_on_the_loudspeaker(pulse, home, models):
    profile = write_profile(home, "[plugins.tts_piper]\n[plugins.call_local]\n")
    with pulse.record() as recording:
        said = omni(home, "say", "The kettle is in the kitchen.", "--profile", profile)
    assert said.returncode == 0, said.stderr
    assert "kitchen" in await words_in(recording.samples, models)


async def test_without_portaudio_it_gives_the_fix_and_goes_on(local_call, patch_python):
    patch_python(NO_PORTAUDIO)
    async with local_call() as local:
        assert "apt install libportaudio2" in local.notices("microphone")[0]
        with pytest.raises(OmniError, match="apt install libportaudio2"):
            await local.frontend.check()


def test_without_portaudio_the_api_still_serves(pulse, home, patch_python):
    patch_python(NO_PORTAUDIO)
    with running_omni(home, SMALLEST + LOCAL) as running:
        assert httpx.get(f"{running.url}/healthz", trust_env=False).status_code == 200
        assert "apt install libportaudio2" in running.output
