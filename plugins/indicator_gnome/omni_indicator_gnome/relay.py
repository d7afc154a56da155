"""From what happens in omni to the session interface's signals."""

from itertools import groupby
from typing import Any

import anyio
from omni_call_local.frontend import SOURCE

from omni_core.activity import Happening, Notice
from omni_core.call import Failed, ReplyEnded, Transcribed
from omni_core.contracts import ComputerStep, TextDelta, ThinkingDelta
from omni_indicator_gnome.controls import Controls
from omni_indicator_gnome.session import Session

GATHER_S = 0.1  # each signal has the Shell draw again, on cores that the model wants
LEVEL_S = 0.1


async def relay_events(session: Session, controls: Controls) -> None:
    with controls.activity.watch() as feed:
        async for first in feed:
            waiting = range(feed.statistics().current_buffer_used)
            batch = [first, *(feed.receive_nowait() for _ in waiting)]
            session.announce_changes()  # first, so that a grant comes before its steps
            for kind, run in groupby(_ours(batch), type):
                events = list(run)
                if kind in (TextDelta, ThinkingDelta):
                    events = [kind("".join(event.text for event in events))]
                for event in events:
                    _signal(session, event)
            await anyio.sleep(GATHER_S)


def _ours(batch: list[Happening]) -> list[Any]:
    """Other people's calls are on the feed too."""
    general = Notice | ComputerStep
    return [h.event for h in batch if h.source == SOURCE or isinstance(h.event, general)]


def _signal(session: Session, event: object) -> None:
    match event:
        case Transcribed():
            session.Transcript(event.text, event.reopened)
        case TextDelta():
            session.Token(event.text)
        case ThinkingDelta():
            session.Thought(event.text)
        case ReplyEnded():
            session.Reply(event.text, event.outcome)
            if event.error:
                session.Error(str(event.error))
        case Failed():
            session.Error(str(event.error))
        case Notice(problem=True, secret=False):
            session.Error(event.text)
        case ComputerStep():
            session.ComputerStep(event)


async def relay_levels(session: Session, controls: Controls) -> None:
    """Only during a turn: an armed microphone tells nobody how loud the room is."""
    local = controls.local
    while True:
        await local.changes.wait_for(lambda: local.sign in ("hearing", "speaking"))
        sign = local.sign
        tell = session.SpeakingLevel if sign == "speaking" else session.ListeningLevel
        while local.sign == sign:
            heard, played = local.levels
            tell(played if sign == "speaking" else heard)
            await anyio.sleep(LEVEL_S)
        tell(0.0)
