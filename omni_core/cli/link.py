"""`omni link`."""

import sys
from typing import Annotated

import typer

from omni_core.cli.loop import run_until_signal
from omni_core.cli.options import ProfileOption
from omni_core.cli.runtimes import socket_for
from omni_core.cli.terminal import show
from omni_core.control.links import Page, terminal_qr


def link(page: Annotated[Page, typer.Argument()] = "portal", profile: ProfileOption = None) -> None:
    """Those to the portal and the centre hold the owner's token. `shared` may only converse."""
    url = run_until_signal(socket_for(profile).request, "links.open", {"page": page})["url"]
    if page == "shared" and sys.stdout.isatty():
        show(terminal_qr(url))
    show(url)
