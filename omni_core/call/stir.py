"""The first sign of an interruption. Over an echo, the level rises well before the meter does."""

from collections import deque
from itertools import islice

from omni_core.contracts import Samples

RISE = 10.0  # in power, over the loudest recent sound that was no voice
FAINTEST = 10 ** (-50 / 10)  # mean power
MAYBE_SPEECH = 0.25
RECENT_FRAMES = 64  # so that typing or washing up is startling only once
ONSET_FRAMES = 8  # after which a sound that is no voice counts as the room's
HOLD_FRAMES = 4  # across the dip between two syllables


class Stir:
    def __init__(self) -> None:
        self.voice_like = False
        self._room: deque[float] = deque(maxlen=RECENT_FRAMES)  # newest first
        self._hold = 0

    @property
    def sudden(self) -> bool:
        return self._hold > 0

    def add(self, frame: Samples, speech: float) -> None:
        power = float(frame @ frame) / len(frame)
        usual = max(islice(self._room, ONSET_FRAMES, None), default=1.0)
        begun = self.sudden
        self._hold = HOLD_FRAMES if power > max(FAINTEST, RISE * usual) else max(0, self._hold - 1)
        self.voice_like = begun and self.sudden and (self.voice_like or speech >= MAYBE_SPEECH)
        if speech < MAYBE_SPEECH:
            self._room.appendleft(power)
