"""Show omni in GNOME's top bar, with a conversation panel."""

from omni_core import Register, hookimpl


@hookimpl
def register_frontends(register: Register) -> None:
    from omni_indicator_gnome.controls import Controls
    from omni_indicator_gnome.frontend import Indicator

    register(Controls)
    register(Indicator)
