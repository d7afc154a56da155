"""A ReSpeaker array: its ring shows the state, and it tells where a voice is."""

from omni_core import Register, hookimpl


@hookimpl
def register_comprehension(register: Register) -> None:
    from omni_respeaker.bearing import Bearing

    register(Bearing)


@hookimpl
def register_frontends(register: Register) -> None:
    from omni_respeaker.frontend import ReSpeaker

    register(ReSpeaker)
