"""What a call tells its frontend, in order. An `id` is that of an entry in the conversation."""

from collections.abc import Mapping
from typing import Literal, TypeAlias

import attrs

from omni_core.contracts import Done, Samples, TextDelta, ThinkingDelta, ToolCall, ToolEvent
from omni_core.errors import OmniError

State: TypeAlias = Literal["armed", "listening", "thinking", "speaking", "muted"]
Outcome: TypeAlias = Literal["completed", "interrupted", "reopened", "cancelled", "failed"]
Reason: TypeAlias = Literal["no_words", "backchannel", "echo", "someone_else", "command", "woke"]


@attrs.frozen
class StateChanged:
    state: State


@attrs.frozen
class SpeechStarted:
    """Over a reply, this waits until the speech is known to be an interruption."""

    id: str
    at_s: float  # of audio heard since the call began


@attrs.frozen
class SpeechStopped:
    """Follows each `SpeechStarted`, and is followed by `Transcribed`, `Ignored` or `Failed`."""

    id: str
    at_s: float


@attrs.frozen
class Transcribed:
    id: str
    text: str
    reopened: bool = False  # these words go on from the last, and share one entry with them


@attrs.frozen
class Ignored:
    """A sound that was not a turn. Nothing entered history."""

    id: str
    reason: Reason
    sound: str = ""  # what was heard in place of words, if the recogniser can tell; untrusted


@attrs.frozen
class ReplyStarted:
    """Deltas, tool calls and `Playing` follow, and then always one `ReplyEnded`.

    A write that had begun when the reply was cut off has its `ToolFinished` later.
    """

    id: str


@attrs.frozen(eq=False)
class Playing:
    """Audio at `SPEAKING_RATE` to queue now. The call paces, ducks and pauses it."""

    samples: Samples


@attrs.frozen
class ReplyAudible:
    """Seconds from the end of speech to each stage; "audible" is the whole wait."""

    timings: Mapping[str, float]


@attrs.frozen
class ReplyEnded:
    id: str
    outcome: Outcome
    text: str  # what was heard of it, and so what history keeps
    done: Done | None = None  # None when it was cut off while being written
    error: OmniError | None = None


@attrs.frozen
class Failed:
    """Speech could not be dealt with. The call goes on."""

    error: OmniError


CallEvent: TypeAlias = (
    StateChanged
    | SpeechStarted
    | SpeechStopped
    | Transcribed
    | Ignored
    | ReplyStarted
    | TextDelta
    | ThinkingDelta
    | ToolCall
    | ToolEvent
    | Playing
    | ReplyAudible
    | ReplyEnded
    | Failed
)
