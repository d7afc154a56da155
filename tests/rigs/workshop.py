"""A plugin of scripted parts with models and voices to manage, and an omni that runs it."""

from contextlib import contextmanager
from functools import partial
from pathlib import Path

import attrs
from anyio.from_thread import start_blocking_portal
from cli.omni_stage import Ear, Microphone, Props, obey, parrot
from rigs.process import running_omni, wait_until

from omni_core import hookimpl, profile
from omni_core.contracts import Component, Frontend, VoiceChoice, VoiceCloner
from omni_core.control import Control, ControlSocket
from omni_core.errors import ModelError, OmniError
from omni_core.home import Home
from omni_core.media import decode_audio
from omni_core.models import ModelStore, Plan, Suggestion
from omni_core.profile import ModelReference
from omni_core.testing import LoudnessVoiceActivity, ScriptedLanguage, ScriptedSpeech

PROFILE = """# My own notes.
[plugins.workshop]
model = [
    "acme/small",  # the one that I trust
]
meter = {}
ear = {}
props = {}
microphone = {}

[plugins.choir]  # sings
"""
WEIGHTS = {"acme/small": b"s" * 5000, "acme/large": b"l" * 3_000_000, "acme/cracked": b"!" * 5000}


@attrs.frozen
class BrainSettings:
    model: tuple[ModelReference, ...]
    api_key: str = ""
    meter: dict[str, int] = attrs.Factory(dict)
    ear: dict[str, int] = attrs.Factory(dict)
    props: dict[str, int] = attrs.Factory(dict)
    microphone: dict[str, int] = attrs.Factory(dict)


def answer(prompt):
    return obey(prompt) if prompt.tools else parrot(prompt)


class Brain(Component, ScriptedLanguage):
    suggested_models = (
        Suggestion("acme/large", 0.1),
        Suggestion("acme/vast", 100_000),
        Suggestion("acme/bridge", 13, gpu=True),
    )

    def __init__(self, settings: BrainSettings, store: ModelStore):
        ScriptedLanguage.__init__(self, answer)
        self._resolve = partial(store.resolve, settings.model, lambda *_: Plan(("model.bin",)))

    async def fetch(self):
        self._weights = await self._resolve()

    async def start(self, tasks):
        if self._weights.files[0].read_bytes().startswith(b"!"):
            raise ModelError("The weights are cracked.")


@attrs.frozen
class ChoirSettings:
    voice: str = "alto"


class Choir(Component, ScriptedSpeech, VoiceChoice, VoiceCloner):
    def __init__(self, settings: ChoirSettings):
        ScriptedSpeech.__init__(self, seconds_per_word=0.05)
        self._names = [settings.voice, "alto", "bass"]

    def voices(self):
        return list(dict.fromkeys(self._names))

    async def choose_voice(self, name):
        self._names.insert(0, name)
        return {"voice": name}

    async def add_voice(self, name, recording, text):
        decode_audio(recording)
        self._names.append(name)

    async def remove_voice(self, name):
        self._names.remove(name)


@hookimpl
def register_language(register):
    register(Brain)
    register(LoudnessVoiceActivity, section="meter")
    for part in (Ear, Props, Microphone):
        register(part, section=part.__name__.lower())


class choir:
    @staticmethod
    @hookimpl
    def register_speech(register):
        register(Choir)


class garden:
    @staticmethod
    @hookimpl
    def register_frontends(register):
        from omni_portal_web.centre import Centre

        class Garden(Frontend):
            def __init__(self, centre: Centre, control: Control):
                async def plants() -> list[str]:
                    return ["fern", "moss"]

                control.add("garden.plants", plants)
                centre.add_page("garden", "Garden", Path(__file__).with_name("garden"))

        register(Garden)


class submarine:
    @staticmethod
    @hookimpl
    def register_frontends(register):
        class Submarine(Frontend):
            async def check(self):
                raise OmniError("There is no <b>sea</b> here.")

        register(Submarine)


@attrs.frozen
class Workshop:
    home: Home
    omni: object
    socket: ControlSocket
    loop: object  # in a thread, since Playwright has one running in this

    def __call__(self, command, **arguments):
        return self.loop.call(self.socket.request, command, arguments)

    def model(self, name):
        return next(each for each in self("models.list") if each["name"] == name)

    def after(self, starts):
        """The status, once omni has started again."""

        def restarted():
            assert self.omni.process.poll() is None, self.omni.output
            try:
                status = self("status")
            except OmniError:
                return None
            return status if status["starts"] > starts else None

        return wait_until(restarted)


def installed(folder, hub):
    """The environment of an omni that has these plugins, and gets its weights from `hub`."""
    for name, data in WEIGHTS.items():
        hub.publish(name, {"model.bin": data})
    metadata = folder / "site" / "omni_workshop-1.0.dist-info"
    metadata.mkdir(parents=True)
    (metadata / "METADATA").write_text("Name: omni-workshop\nVersion: 1.0\nSummary: <b>Parts</b>\n")
    (metadata / "entry_points.txt").write_text(
        "[omni.plugins]\nworkshop = rigs.workshop\n"
        + "".join(f"{name} = rigs.workshop:{name}\n" for name in ("choir", "garden", "submarine"))
    )
    path = f"{metadata.parent}:{Path(__file__).parents[1]}"
    return {"PYTHONPATH": path, "HF_ENDPOINT": hub.url, "no_proxy": "127.0.0.1"}


@contextmanager
def running_workshop(folder, hub, text=PROFILE, *, arguments=(), env=None):
    home, env = Home.under(folder / "home"), installed(folder, hub) | (env or {})
    with (
        running_omni(home, text, arguments=arguments, env=env) as omni,
        start_blocking_portal() as loop,
    ):
        yield Workshop(home, omni, ControlSocket(home, profile.load(str(omni.profile), home)), loop)
