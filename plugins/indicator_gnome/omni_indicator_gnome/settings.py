"""The profile's [plugins.indicator_gnome] table."""

from pathlib import Path

import attrs
from attrs.validators import ge

import omni_core


@attrs.frozen
class Settings:
    update_checks: bool = False  # each is a `git fetch`
    update_every_hours: float = attrs.field(default=6.0, validator=ge(0.1))
    checkout: str = str(Path(omni_core.__file__).parents[1])  # the clone that omni runs from
