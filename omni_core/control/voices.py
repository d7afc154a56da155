"""The commands that list, choose and add voices."""

from pathlib import Path
from typing import cast

import anyio
import attrs

from omni_core.contracts import Speech, VoiceChoice, VoiceCloner
from omni_core.control.commands import Control
from omni_core.control.settings import SettingsCommands
from omni_core.errors import InvalidInput, Unsupported
from omni_core.profile import suggest
from omni_core.profile_editing import Change
from omni_core.runtime import Runtime
from omni_core.turn import Narrator

_NO_SPEECH = "This profile has no voice."


@attrs.frozen
class Voices:
    names: list[str]  # the one in use first
    plugin: str
    cannot_choose: str  # the reason, or "" if one can
    cannot_add: str


def add_voice_commands(
    control: Control, runtime: Runtime, settings: SettingsCommands, started: anyio.Event
) -> None:
    """Each returns the voices as they then are."""
    speech = runtime.get(Narrator).speech if runtime.provides(Narrator) else None
    offer = next((each for each in runtime.offers if each.component is type(speech)), None)

    def lacks(role: type, reason: str) -> str:
        if not offer:
            return _NO_SPEECH
        return "" if role in type(speech).__mro__ else f"The {offer.plugin} plugin {reason}."

    cannot_choose = lacks(VoiceChoice, "takes its voice from its settings")
    cannot_add = lacks(VoiceCloner, "cannot make a voice from a recording")

    async def able(reason: str) -> Speech:
        if reason or not speech:
            raise Unsupported(reason)
        await started.wait()
        return speech

    async def list_voices() -> Voices:
        names = await anyio.to_thread.run_sync(speech.voices) if speech else []
        return Voices(names, offer.plugin if offer else "", cannot_choose, cannot_add)

    async def choose(name: str) -> Voices:
        chooser = await able(cannot_choose)
        if name not in (names := (await list_voices()).names):
            raise InvalidInput(f"There is no voice named {name!r}. {suggest(name, names)}")
        if offer and (to_save := await cast(VoiceChoice, chooser).choose_voice(name)):
            changes = [Change((*offer.table, key), value) for key, value in to_save.items()]
            await settings.write(changes, in_force=changes)
        return await list_voices()

    async def add(
        name: str, file: Path | None = None, data: bytes | None = None, text: str = ""
    ) -> Voices:
        """From a recording: a `file` on this machine, or its `data` in base64."""
        cloner = cast(VoiceCloner, await able(cannot_add))
        if not (recording := file or data):
            raise InvalidInput("There is no recording. Give a file, or its data.")
        await cloner.add_voice(name, recording, text)
        return await list_voices()

    async def remove(name: str) -> Voices:
        await cast(VoiceCloner, await able(cannot_add)).remove_voice(name)
        return await list_voices()

    control.add("voices.list", list_voices)
    control.add("voices.choose", choose)
    control.add("voices.add", add)
    control.add("voices.remove", remove)
