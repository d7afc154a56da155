"""The profile's [plugins.call_local] table."""

import attrs
from attrs.validators import ge, le


@attrs.frozen
class Settings:
    microphone: str = ""  # part of its name; empty follows the system's default
    loudspeaker: str = ""
    array: str = ""  # part of a microphone array's name; its first channel is the cleaned one
    buffer_s: float = attrs.field(default=0.04, validator=[ge(0.01), le(0.4)])  # the loudspeaker's
    lead_s: float = attrs.field(default=0.04, validator=[ge(0.01), le(1)])  # queued ahead of that
    wake_up_s: float = attrs.field(default=1.3, validator=[ge(0), le(10)])  # of silence on opening
