"""What `omni run` prints as things happen."""

import re
import sys
from collections.abc import Mapping

import anyio.to_thread
import attrs
from anyio.streams.memory import MemoryObjectReceiveStream

from omni_core.activity import Capturing, Happening, Notice
from omni_core.call import Calls, Failed, ReplyAudible, ReplyEnded, StateChanged, Transcribed
from omni_core.cli.confirming import describe
from omni_core.cli.terminal import show
from omni_core.contracts import OWNER, Confirmation, ToolFinished
from omni_core.control import Outbox, wire
from omni_core.control.microphone import SOURCE, local_call
from omni_core.errors import OmniError
from omni_core.escaping import escaped
from omni_core.tools import Settled

_RESTING = ("armed", "listening", "muted")  # the other states are plain from the lines around them
RECHECK_S = 1.0


@attrs.define
class Commentary:
    log_content: bool
    terminal: bool = attrs.Factory(lambda: sys.stdout.isatty())
    keys: bool = False  # a line typed at the terminal can answer a confirmation
    _state: str = ""
    _shown: str = ""  # the state that was last printed, while it holds
    _capturing: bool = True
    _asked: list[str] = attrs.Factory(list)  # the ids of confirmations, as they were numbered

    async def follow(self, feed: MemoryObjectReceiveStream[Happening]) -> None:
        async for happening in feed:
            if text := self.describe(happening):
                await _print(text)

    async def deliver(self, outbox: Outbox, calls: Calls | None) -> None:
        """Print the owner's announcements whenever there is no local call to speak them."""
        try:
            while self.terminal or self.log_content:
                await outbox.wait(OWNER.name)
                if (call := local_call(calls)) and call.options.tools and call.options.audible:
                    await anyio.sleep(RECHECK_S)
                    continue
                async with outbox.take(OWNER.name) as announcement:
                    if announcement:
                        await _print(f"[{announcement.source}] {_one_line(announcement.text)}")
        except OmniError as error:
            await _print(f"Problem: {error}")

    def answer_in(self, line: str) -> tuple[str, bool] | None:
        """The confirmation that a typed line answers, and how. A bare yes could miss its mark."""
        found = re.fullmatch(r"([yn]) ?([1-9][0-9]{0,8})", line.lower())
        if not found or int(found[2]) > len(self._asked):
            return None
        return self._asked[int(found[2]) - 1], found[1] == "y"

    def describe(self, happening: Happening) -> str | None:
        local = happening.source == SOURCE
        where = "" if local else f"[{happening.source}] "
        content = self.terminal or self.log_content
        match happening.event:
            case Notice(text, problem, secret) if self.terminal or not secret:
                return f"Problem: {text}" if problem else text
            case Confirmation() as request if happening.source == "tools":
                return self._confirmation(request)
            case Settled(name=name, verdict=verdict):
                return f"({escaped(name)}: {verdict})"
            case ToolFinished(call, ok) if content:
                return f"{where}      [{escaped(call.name)}: {'done' if ok else 'failed'}]"
            case StateChanged(state) if local and state in _RESTING:
                self._state = state
                return self._resting()
            case Capturing(capturing) if local:
                self._capturing = capturing
                return self._resting()
            case Transcribed(text=text) if content:
                return f"{where}you:  {_one_line(text)}"
            case ReplyAudible(timings):
                return f"{where}      {_latency(timings)}"
            case Failed(error) | ReplyEnded(error=error) if error:
                return f"{where}Problem: {error}"
            case ReplyEnded(text=text, outcome=outcome) if content and text:
                ending = "" if outcome == "completed" else f" ({outcome})"
                return f"{where}omni: {_one_line(text)}{ending}"
        return None

    def _resting(self) -> str | None:
        """With its microphone closed, a call is neither listening nor armed."""
        before = self._shown
        self._shown = self._state if self._capturing or self._state == "muted" else ""
        return f"({self._shown})" if self._shown not in ("", before) else None

    def _confirmation(self, request: Confirmation) -> str:
        if not self.terminal:
            return f"{escaped(request.name)} needs a yes. See `omni tools pending`."
        self._asked.append(request.id)
        number = len(self._asked)
        how = f"Type y{number} to allow it, or n{number}, and Enter."
        if not self.keys:
            how = f"`omni tools approve {request.id}` allows it."
        return f"{describe(wire.plain(request))}\n{how}"


async def _print(text: str) -> None:
    # In a thread, because a paused terminal or a full pipe must not stall the call.
    await anyio.to_thread.run_sync(show, text, abandon_on_cancel=True)


def _one_line(text: str) -> str:
    return " ".join(text.split())


def _latency(timings: Mapping[str, float]) -> str:
    stages = ", ".join(
        f"{stage.replace('_', ' ')} {seconds * 1000:.0f}"
        for stage, seconds in timings.items()
        if stage != "audible"
    )
    return f"answered in {timings['audible'] * 1000:.0f} ms ({stages})"
