"""Spoken requests that are recognised and carried out without the language model."""

import math
import re
from functools import partial

import anyio
import attrs

from omni_core.call import Shortcut
from omni_core.contracts import OWNER, Desktop, Message, Receipt
from omni_core.errors import OmniError
from omni_core.turn import with_sight
from omni_indicator_gnome.controls import Controls, OnScreen, Work

SENTENCE_S = 0.8  # of silence, after words that may well go on
DICTATION_S = 15  # in which to finish saying what a bare "dictate" is to type
SCREEN_CHARS = 1500  # someone is waiting while the model reads them

_SCREEN = r"(my|the) (screen|display)"
_COMPUTER = r"( of| over)?( (my|the) (computer|desktop|screen|mouse))?"


def _phrase(words: str, rest: str = r"(\W+(please|now|thanks))*\W*") -> re.Pattern[str]:
    """A recogniser may put any punctuation between the words."""
    spaced = words.replace(" ", r"\W+")
    courtesy = r"\W*((ok|okay|please|now|can you|could you)\W+)*"
    return re.compile(f"{courtesy}({spaced}){rest}", re.IGNORECASE | re.DOTALL)


_PRIVACY = _phrase(r"((enter|enable|start|turn on) )?privacy( mode)?( on)?|go private")
_TAKE = _phrase(rf"take control{_COMPUTER}")
_RELEASE = _phrase(rf"(release|give back|give me back|give up) control{_COMPUTER}|hands off")
_LOOK = _phrase(
    rf"(look at|read|describe) {_SCREEN}|(what['’]s|what is|what do you see) on {_SCREEN}",
    r"\W*((?<=\W)(and|then|what|who|why|how|where|which|is|tell|please)\b.*)?",
)
_DICTATE = _phrase(r"dictate|(take|start) dictation", r"\b[\s,.:;!]*(?P<words>.*)")


class Shortcuts:
    def __init__(self, controls: Controls) -> None:
        self._controls = controls
        self._dictating_until = -math.inf

    def spoken(self, text: str) -> Shortcut | None:
        desktop, order = self._controls.desktop, _DICTATE.fullmatch(text)
        awaited = anyio.current_time() < self._dictating_until
        if desktop and (order or awaited) and not _PRIVACY.fullmatch(text):
            words = order["words"] if order and not awaited else text
            return self._errand(partial(self._dictate, desktop, words.strip()))
        return self.typed(text)

    def typed(self, text: str) -> Shortcut | None:
        if _PRIVACY.fullmatch(text):
            return Shortcut(self._controls.go_private)
        if not (desktop := self._controls.desktop):
            return None
        if _RELEASE.fullmatch(text):
            return Shortcut(self._release)
        if _TAKE.fullmatch(text):
            return self._errand(partial(self._take, desktop))
        if _LOOK.fullmatch(text):
            return self._errand(partial(self._look, desktop, text))
        return None

    def _errand(self, work: Work) -> Shortcut:
        async def aloud() -> None:
            try:
                await work()
            except OmniError:
                self._controls.call.say("I couldn't do that. The reason is on the screen.")
                raise

        return Shortcut(partial(self._controls.attempt, aloud, errand=True), SENTENCE_S)

    async def _dictate(self, desktop: Desktop, words: str) -> None:
        if words:
            self._dictating_until = -math.inf
            _succeeded(await desktop.dictate(OWNER, words))
            return
        controls = self._controls
        controls.call.say("Go ahead.")
        self._dictating_until = anyio.current_time() + DICTATION_S
        try:
            with anyio.move_on_after(DICTATION_S):
                await controls.changes.wait_for(
                    lambda: controls.call.state in ("muted", "armed") or self._dictating_until < 0
                )
        finally:
            self._dictating_until = -math.inf

    async def _look(self, desktop: Desktop, request: str) -> None:
        controls, receipt = self._controls, _succeeded(await desktop.look(OWNER))
        shown = (receipt.result.get(part) for part in ("application", "window", "text"))
        seen = "\n".join(str(part) for part in shown if part)[:SCREEN_CHARS]
        frames = receipt.images if controls.pipeline.language.describe().sees else ()
        message = with_sight(Message("user", request), "screen", seen)
        entry = controls.ask(request, attrs.evolve(message, media=frames))
        entry.message = message  # the reply has the frames; history keeps none

    async def _take(self, desktop: Desktop) -> None:
        self._controls.call.say("Allow that on the screen, and I will.")
        _succeeded(await desktop.take(OWNER, confirmer=OnScreen()))
        self._controls.call.say("I have control.")

    def _release(self) -> None:
        self._controls.cancel()
        self._controls.call.say("You have control.")


def _succeeded(receipt: Receipt) -> Receipt:
    if not receipt.ok:
        raise OmniError(receipt.result["message"])
    return receipt
