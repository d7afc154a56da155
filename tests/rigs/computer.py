"""Computer use on a real GNOME Shell: under Wayland, as rigs.gnome gives it, or under X11."""

import os
import shlex
import shutil
import subprocess
from contextlib import asynccontextmanager
from unittest import mock

import anyio
import anyio.to_thread
import attrs
from rigs.gnome import HEIGHT, ROOT, WIDTH, Gnome
from rigs.process import wait_until

from omni_core.contracts import OWNER, Desktop
from omni_core.testing import ToolCaller, running_tools

PORTAL = "xdg-desktop-portal-gnome"


class GnomeOnX11(Gnome):
    """It has no lock screen, and no input of its own for a test to use."""

    def _start(self):
        screen = ("-screen", "0", f"{WIDTH}x{HEIGHT}x24")
        server = subprocess.Popen(
            ["Xvfb", "-displayfd", "1", "-nolisten", "tcp", *screen], stdout=subprocess.PIPE
        )
        self._stack.enter_context(server)
        self._stack.callback(server.terminate)
        del self.env["WAYLAND_DISPLAY"]
        self.env |= {"XDG_SESSION_TYPE": "x11", "DISPLAY": f":{int(server.stdout.readline())}"}
        for bus in ("SYSTEM", "SESSION"):
            address = self.env[f"DBUS_{bus}_BUS_ADDRESS"]
            self._keep("dbus-daemon", "--session", "--nofork", f"--address={address}")
            wait_until((self.folder / address.rpartition("/")[2]).exists)
        self._bus = self._connect(self.env["DBUS_SESSION_BUS_ADDRESS"])
        self._keep("gnome-shell", "--x11", "--sm-disable")
        wait_until(lambda: "GNOME Shell started" in self.log.read_text(), 120)


@attrs.define
class Computer:
    gnome: Gnome
    tools: ToolCaller
    desktop: Desktop

    async def take(self, **terms):
        """Take a grant, and say yes to the desktop's own dialog as the user would."""

        def asking():
            return any(widget.name == "Share" for widget in self.gnome.widgets(PORTAL))

        async def share():
            while not await anyio.to_thread.run_sync(asking):  # noqa: ASYNC110
                await anyio.sleep(0.1)
            await self.press("Allow Remote Interaction", "switch", PORTAL)
            await self.press("Share", "button", PORTAL)

        async with anyio.create_task_group() as tasks:
            tasks.start_soon(share)
            receipt = await self.desktop.take(OWNER, confirmer=self.tools.confirmer, **terms)
            tasks.cancel_scope.cancel()
        assert receipt.ok, receipt.result
        self.tools.confirmer.asked.clear()

    async def press(self, name, role, application):
        """As the user would, and not through omni."""

        def act():
            gnome, action = self.gnome, "org.a11y.atspi.Action"
            for widget in gnome.widgets(application):
                ask = {"bus": gnome._accessibility}
                fits = (widget.name, widget.role) == (name, role)
                if fits and gnome.call(*widget.address, action, "GetActions", **ask)[0]:
                    gnome.call(*widget.address, action, "DoAction", "i", 0, **ask)

        await anyio.to_thread.run_sync(act)

    async def leave_overview(self):
        if (await self.do("snapshot"))["application"] == "gnome-shell":
            await self.do("key", key="Escape")

    def elsewhere(self, conversation="other"):
        """What is seen through this does not count as seen here."""
        return attrs.evolve(self, tools=self.tools.within(conversation=conversation))

    async def call(self, action, **arguments):
        return await self.tools.call("gui_interact", action=action, **arguments)

    async def do(self, action, **arguments):
        receipt = await self.call(action, **arguments)
        assert receipt.ok, receipt.result
        return receipt.result

    async def refusal(self, action, **arguments):
        return (await self.call(action, **arguments)).result.get("error")

    async def until(self, fits):
        """The first snapshot that fits."""
        deadline = anyio.current_time() + 30
        while anyio.current_time() < deadline:
            if fits(seen := await self.do("snapshot")):
                return seen
            await anyio.sleep(0.1)
        raise AssertionError(f"the screen still shows {seen}")

    @asynccontextmanager
    async def showing(self, window, *command, env=None):
        with self.gnome.launch(*command, env=env):
            yield await self.until(lambda seen: window in seen["window"] and seen["elements"])


@asynccontextmanager
async def computer_use(home, gnome, *given, tables=None):
    """omni's desktop tools, in this process, with the session's own GStreamer and launcher."""
    programs, applications = gnome.folder / "bin", gnome.folder / "share/applications"
    for folder in (programs, applications):
        folder.mkdir(parents=True, exist_ok=True)
    for name in ("gst-launch-1.0", "gio"):
        line = shlex.join(map(str, gnome.command(name)))
        (programs / name).write_text(f'#!/bin/sh\nexec {line} "$@"\n')
        (programs / name).chmod(0o700)
    shutil.copy(ROOT / "usr/share/applications/org.gnome.Calculator.desktop", applications)
    env = {name: value for name, value in os.environ.items() if "DISPLAY" not in name} | gnome.env
    env |= {"PATH": f"{programs}:{env['PATH']}", "XDG_DATA_DIRS": str(applications.parent)}
    tables = {"plugins": {"tools_desktop": {}}} if tables is None else tables
    with mock.patch.dict(os.environ, env, clear=True):
        async with running_tools(home, *given, tables=tables) as tools:
            yield Computer(gnome, tools, tools.runtime.get(Desktop))
