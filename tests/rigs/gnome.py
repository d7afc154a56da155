"""A real GNOME Shell 48 with no display, on private buses, in the root that .ci/gnome-root builds.

Tests share one, as the fixture `gnome`, so each closes what it opens. Its methods block.
"""

import os
import shlex
import shutil
import signal
import subprocess
import tempfile
from contextlib import ExitStack, contextmanager, suppress
from functools import cached_property
from pathlib import Path

import anyio.from_thread
import attrs
from dbus_fast import DBusError, Message, MessageType, PropertyAccess, Variant
from dbus_fast.aio import MessageBus
from dbus_fast.service import ServiceInterface, dbus_property
from PIL import Image
from rigs.machines import write
from rigs.process import OMNI, wait_until

ROOT = Path("/var/cache/omni-tests/gnome")
WIDTH, HEIGHT = 1280, 800
TRAY = "ubuntu-appindicators@ubuntu.com"
KEYSYMS = {"Escape": 0xFF1B, "Return": 0xFF0D, "Tab": 0xFF09, "Super": 0xFFEB, "Control": 0xFFE3}

_SETTINGS = f"""
[org/gnome/shell]
enabled-extensions=['{TRAY}']
welcome-dialog-last-shown-version='999'
[org/gnome/desktop/interface]
toolkit-accessibility=true
enable-animations=false
enable-hot-corners=false
cursor-blink=false
[org/gnome/desktop/session]
idle-delay=uint32 0
[org/gnome/desktop/search-providers]
disable-external=true
[org/gnome/calculator]
refresh-interval=0
"""
_BROWSER = """[Desktop Entry]
Type=Application
Name=Browser
Exec=ln -sf %u FOLDER/visited
"""
_HOME = {
    ".config/glib-2.0/settings/keyfile": _SETTINGS,
    ".config/mimeapps.list": "".join(
        f"[{group}]\nx-scheme-handler/http=browser.desktop;\n"
        for group in ("Default Applications", "Added Associations")
    ),
    ".local/share/applications/browser.desktop": _BROWSER,
}
_BUS = ("org.freedesktop.DBus", "/org/freedesktop/DBus", "org.freedesktop.DBus")
_SHELL = ("org.gnome.Shell", "/org/gnome/Shell")
_SAVER = ("org.gnome.ScreenSaver", "/org/gnome/ScreenSaver", "org.gnome.ScreenSaver")
_REMOTE, _CAST = "org.gnome.Mutter.RemoteDesktop", "org.gnome.Mutter.ScreenCast"
_PROPERTIES = "org.freedesktop.DBus.Properties"
_ACCESSIBLE = "org.a11y.atspi.Accessible"
_STATES = {"checked": 4, "focused": 12, "showing": 25}  # their bits in AT-SPI
_LEFT_BUTTON = 272


@attrs.frozen
class Widget:
    """Something on screen, as a screen reader knows it."""

    name: str
    role: str
    states: frozenset[str]
    address: tuple[str, str]


class Gnome:
    """`with Gnome() as gnome:`. Only a process that has `gnome.env` can reach the session."""

    def __init__(self):
        self.folder = Path(tempfile.mkdtemp(prefix="gnome"))  # the same path inside and outside
        self.env = {
            "DBUS_SESSION_BUS_ADDRESS": f"unix:path={self.folder}/bus",
            "DBUS_SYSTEM_BUS_ADDRESS": f"unix:path={self.folder}/system-bus",
            "XDG_RUNTIME_DIR": str(self.folder),
            "XDG_DATA_HOME": f"{self.folder}/home/.local/share",
            "XDG_CURRENT_DESKTOP": "GNOME",
            "XDG_SESSION_TYPE": "wayland",
            "WAYLAND_DISPLAY": "wayland-0",
        }
        self.log = self.folder / "log"  # all that the session's programs print
        self._stack = ExitStack()
        self._stack.callback(shutil.rmtree, self.folder, ignore_errors=True)
        for name, text in _HOME.items():
            write(self.folder / "home" / name, text.replace("FOLDER", str(self.folder)))

    def __enter__(self):
        with self._stack as stack:
            self._portal = stack.enter_context(anyio.from_thread.start_blocking_portal())
            self._start()
            self._stack = stack.pop_all()
        return self

    def __exit__(self, *_):
        self._stack.close()

    def _start(self):
        for address in (self.env[f"DBUS_{bus}_BUS_ADDRESS"] for bus in ("SYSTEM", "SESSION")):
            self._keep("dbus-daemon", "--session", "--nofork", f"--address={address}")
            wait_until(Path(address.removeprefix("unix:path=")).exists)
        self._bus = self._connect(self.env["DBUS_SESSION_BUS_ADDRESS"])
        self._portal.call(
            _DisplayManager().serve, self._connect(self.env["DBUS_SYSTEM_BUS_ADDRESS"])
        )
        self._install_extension()
        self._keep("pipewire")
        wait_until((self.folder / "pipewire-0").exists)
        self._keep("wireplumber")
        monitor = f"--virtual-monitor={WIDTH}x{HEIGHT}"
        shell = self._keep("gnome-shell", "--headless", "--wayland", "--no-x11", monitor)

        def started():
            assert shell.poll() is None, self.log.read_text()
            return "GNOME Shell started" in self.log.read_text()

        wait_until(started, 120)
        overview = ("org.gnome.Shell", "OverviewActive", Variant("b", False))
        self.call(*_SHELL, _PROPERTIES, "Set", "ssv", *overview)
        wait_until(lambda: self.has_owner("org.kde.StatusNotifierWatcher"))

    def _install_extension(self):
        """As a user would, and first, since the Shell looks for extensions only as it starts."""
        gsettings = self.folder / "bin/gsettings"
        gsettings.parent.mkdir()
        gsettings.write_text(
            f'#!/bin/sh\nexec {shlex.join(map(str, self.command("gsettings")))} "$@"'
        )
        gsettings.chmod(0o755)
        env = os.environ | self.env | {"PATH": f"{gsettings.parent}:{os.environ['PATH']}"}
        subprocess.run([*OMNI, "gnome", "install"], env=env, check=True, stdout=subprocess.DEVNULL)

    @contextmanager
    def without_extension(self, uuid):
        extensions = (*_SHELL, "org.gnome.Shell.Extensions")
        self.call(*extensions, "DisableExtension", "s", uuid)
        try:
            yield
        finally:
            self.call(*extensions, "EnableExtension", "s", uuid)

    def command(self, *command, env=None):
        """The command line that runs one of the root's programs in the session."""
        variables = self.env | {
            "HOME": f"{self.folder}/home",
            "PATH": "/usr/bin",
            "LANG": "C.UTF-8",
            "GSETTINGS_BACKEND": "keyfile",
            "GSK_RENDERER": "cairo",
            "LIBGL_ALWAYS_SOFTWARE": "1",
        }
        return [
            *("bwrap", "--unshare-net", "--ro-bind", ROOT, "/", "--dev", "/dev", "--proc", "/proc"),
            *("--tmpfs", "/run", "--dir", "/run/systemd/seats", "--bind", "/tmp", "/tmp"),
            *("--bind", self.folder, self.folder, "--chdir", self.folder, "env", "-i"),
            *(f"{name}={value}" for name, value in (variables | (env or {})).items()),
            *command,
        ]

    def run(self, *command):
        """Run a program to its end, and return what it printed."""
        return subprocess.check_output(self.command(*command), text=True, timeout=60).strip()

    @contextmanager
    def launch(self, *command, env=None):
        """A program that lasts for the block."""
        with self.log.open("ab") as log:
            process = subprocess.Popen(
                self.command(*command, env=env),
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )
        try:
            yield process
        finally:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            process.wait()

    def call(self, name, path, interface, member, signature="", *body, bus=None):
        """Call a method on the session bus, and return the list of its results."""
        message = Message(name, path, interface, member, signature=signature, body=list(body))
        return self._portal.call(_call, bus or self._bus, message)

    def has_owner(self, name):
        return self.call(*_BUS, "NameHasOwner", "s", name)[0]

    @contextmanager
    def signals(self, interface):
        """A list that grows by the name and the arguments of each of an interface's signals."""
        seen, rule = [], f"type='signal',interface='{interface}'"

        def note(message):
            if message.message_type == MessageType.SIGNAL and message.interface == interface:
                seen.append((message.member, *message.body))

        self._portal.call(self._bus.add_message_handler, note)
        self.call(*_BUS, "AddMatch", "s", rule)
        try:
            yield seen
        finally:
            self.call(*_BUS, "RemoveMatch", "s", rule)
            self._portal.call(self._bus.remove_message_handler, note)

    @contextmanager
    def locked(self):
        """The Shell's own lock screen, for the block."""
        self.call(*_SAVER, "Lock")
        vars(self).pop("_seat", None)  # locking ends it
        try:
            wait_until(lambda: self.call(*_SAVER, "GetActive")[0])
            yield
        finally:
            self.call(*_SAVER, "SetActive", "b", False)
            wait_until(lambda: not self.call(*_SAVER, "GetActive")[0])
            wait_until(lambda: self.has_owner("org.kde.StatusNotifierWatcher"))

    def widgets(self, application="gnome-shell"):
        """What an application is showing. For GTK 4, all that it has."""
        return self._portal.call(_widgets, self._accessibility, application)

    def find(self, text, role=None, application="gnome-shell", seconds=20):
        """Wait for a widget that has this in its name. Of several, the shortest name wins."""

        def fitting():
            shown = self.widgets(application)
            return [w for w in shown if text in w.name and role in (None, w.role)]

        try:
            return min(wait_until(fitting, seconds), key=lambda widget: len(widget.name))
        except AssertionError:
            names = [widget.name for widget in self.widgets(application) if widget.name]
            raise AssertionError(f"{application} shows no {text!r} among {names}") from None

    def box(self, widget):
        """Left, top, width and height. On Wayland, only the Shell knows where its own are."""
        method = ("org.a11y.atspi.Component", "GetExtents", "u", 0)
        return self.call(*widget.address, *method, bus=self._accessibility)[0]

    @contextmanager
    def holding(self, widget):
        """The pointer's button, down on one of the Shell's widgets."""
        left, top, width, height = self.box(widget)
        self._input(
            "PointerMotionAbsolute", "sdd", self._seat[1], left + width / 2, top + height / 2
        )
        self._input("PointerButton", "ib", _LEFT_BUTTON, True)
        try:
            yield
        finally:
            self._input("PointerButton", "ib", _LEFT_BUTTON, False)

    def click(self, widget):
        with self.holding(widget):
            pass

    @contextmanager
    def pressing(self, key):
        """A character, or one of `KEYSYMS`, held down."""
        self._input("KeyboardKeysym", "ub", KEYSYMS.get(key) or ord(key), True)
        try:
            yield
        finally:
            self._input("KeyboardKeysym", "ub", KEYSYMS.get(key) or ord(key), False)

    def press(self, *keys):
        """One after another: `gnome.press(*"hello", "Return")`."""
        for key in keys:
            with self.pressing(key):
                pass

    def visited(self):
        """Wait for the address that the default browser is started with."""
        note = self.folder / "visited"
        address = wait_until(note.is_symlink) and os.readlink(note)  # noqa: PTH115 - not a path
        note.unlink()
        return address

    def screenshot(self):
        file = self.folder / "screenshot.png"
        pipeline = f"pipewiresrc path={self._seat[2]} num-buffers=1 ! videoconvert ! pngenc"
        self.run("gst-launch-1.0", "-q", *pipeline.split(), "!", "filesink", f"location={file}")
        with Image.open(file) as picture:
            return picture.convert("RGB")

    def _keep(self, *command):
        return self._stack.enter_context(self.launch(*command))

    def _connect(self, address):
        async def connect():
            return await MessageBus(address).connect()

        bus = self._portal.call(connect)
        self._stack.callback(self._portal.call, bus.disconnect)
        return bus

    @cached_property
    def _accessibility(self):
        return self._connect(
            *self.call("org.a11y.Bus", "/org/a11y/bus", "org.a11y.Bus", "GetAddress")
        )

    @cached_property
    def _seat(self):
        """Mutter's remote session, its stream and that stream's node."""
        (remote,) = self.call(_REMOTE, "/org/gnome/Mutter/RemoteDesktop", _REMOTE, "CreateSession")
        (id,) = self.call(
            _REMOTE, remote, _PROPERTIES, "Get", "ss", f"{_REMOTE}.Session", "SessionId"
        )
        options = ("a{sv}", {"remote-desktop-session-id": id})
        (cast,) = self.call(_CAST, "/org/gnome/Mutter/ScreenCast", _CAST, "CreateSession", *options)
        (stream,) = self.call(_CAST, cast, f"{_CAST}.Session", "RecordMonitor", "sa{sv}", "", {})
        with self.signals(f"{_CAST}.Stream") as added:
            self.call(_REMOTE, remote, f"{_REMOTE}.Session", "Start")
            wait_until(lambda: added)
        return remote, stream, added[0][1]

    def _input(self, event, *arguments):
        self.call(_REMOTE, self._seat[0], f"{_REMOTE}.Session", f"Notify{event}", *arguments)


class _DisplayManager(ServiceInterface):
    """The Shell has a lock screen only if GDM says what version it is."""

    def __init__(self):
        super().__init__("org.gnome.DisplayManager.Manager")

    @dbus_property(PropertyAccess.READ)
    def Version(self) -> "s":  # noqa: F821
        return "48.0"

    async def serve(self, bus):
        bus.export("/org/gnome/DisplayManager/Manager", self)
        await bus.request_name("org.gnome.DisplayManager")


async def _call(bus, message):
    with anyio.fail_after(60):
        reply = await bus.call(message)
    if reply.message_type == MessageType.ERROR:
        raise DBusError(reply.error_name, "".join(reply.body[:1]))
    return reply.body


async def _widgets(bus, application):
    async def ask(address, member):
        return (await _call(bus, Message(*address, _ACCESSIBLE, member)))[0]

    async def name_of(address):
        get = Message(*address, _PROPERTIES, "Get", signature="ss", body=[_ACCESSIBLE, "Name"])
        return (await _call(bus, get))[0].value

    async def visit(address):
        with suppress(DBusError):  # it went while it was being read
            bits, _ = await ask(address, "GetState")
            states = frozenset(state for state, bit in _STATES.items() if bits >> bit & 1)
            if "showing" in states or application != "gnome-shell":
                name, role = await name_of(address), await ask(address, "GetRoleName")
                found.append(Widget(name, role, states, tuple(address)))
                for child in await ask(address, "GetChildren"):
                    tasks.start_soon(visit, child)

    found = []
    registry = ("org.a11y.atspi.Registry", "/org/a11y/atspi/accessible/root")
    async with anyio.create_task_group() as tasks:
        for root in await ask(registry, "GetChildren"):
            with suppress(DBusError):
                if await name_of(root) == application:
                    for window in await ask(root, "GetChildren"):
                        tasks.start_soon(visit, window)
    return found
