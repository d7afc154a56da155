"""See and use the desktop, under a grant."""

from omni_core import Register, hookimpl
from omni_tools_desktop.toolbox import DesktopTools


@hookimpl
def register_tools(register: Register) -> None:
    register(DesktopTools)
