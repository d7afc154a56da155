"""The [plugins.tools_desktop] table."""

import attrs
from attrs.validators import ge, gt, le


@attrs.frozen
class Settings:
    max_minutes: float = attrs.field(default=60.0, validator=gt(0))  # of one grant
    max_steps: int = attrs.field(default=300, validator=ge(1))
    max_elements: int = attrs.field(default=60, validator=[ge(1), le(500)])  # in one result
    max_text_chars: int = attrs.field(default=1500, validator=[ge(0), le(20_000)])
    # Patterns for the applications in which every action asks.
    ask_in: tuple[str, ...] = (
        "gnome-control-center",
        "gnome-disks",
        "gnome-software",
        "seahorse",
        "*keepass*",
        "*term",
        "*terminal*",
    )
