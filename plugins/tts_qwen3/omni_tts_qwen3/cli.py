"""`omni voices`."""

from pathlib import Path
from typing import Annotated

import typer

from omni_core.home import Home
from omni_tts_qwen3.builtin import PIPER_VOICES
from omni_tts_qwen3.orders import MAX_CLIP_S, MIN_CLIP_S, Reference
from omni_tts_qwen3.store import VoiceStore

app = typer.Typer()


def _store() -> VoiceStore:
    return VoiceStore(Home.find(), PIPER_VOICES)


@app.command("list")
def list_voices() -> None:
    """List the voices. A star marks the one in use."""
    names = _store().names()
    width = max(map(len, names))
    for name in names:
        star = "*" if name == names[0] else " "
        print(f"{star} {name:{width}}  {'built in' if name in PIPER_VOICES else 'saved'}")


@app.command()
def add(
    name: str,
    clip: Annotated[
        Path, typer.Argument(help=f"{MIN_CLIP_S} to {MAX_CLIP_S} seconds of one person speaking.")
    ],
    text: Annotated[
        str, typer.Option(help="The clip's exact words, which make the likeness closer.")
    ] = "",
    replace: Annotated[
        bool, typer.Option("--replace", help="Overwrite a saved voice of this name.")
    ] = False,
) -> None:
    """Save a voice from a recording. Clone only a voice whose owner has agreed."""
    _store().add(name, Reference.decoded(clip, text), replace=replace)
    print(f"Saved. Speak with it by `omni voices use {name}`.")


@app.command()
def use(name: str) -> None:
    """Make a voice the default. A running omni changes to it at its next sentence."""
    _store().use(name)


@app.command()
def rm(name: str) -> None:
    """Delete a saved voice, and its recording."""
    _store().remove(name)
