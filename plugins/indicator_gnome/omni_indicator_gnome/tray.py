"""The icon and label in the top bar: a StatusNotifierItem."""

from typing import Annotated

from dbus_fast import PropertyAccess
from dbus_fast.annotations import DBusBool, DBusObjectPath, DBusSignature, DBusStr
from dbus_fast.service import ServiceInterface, dbus_property, dbus_signal
from omni_call_local.frontend import Sign

PATH = "/local/omni/Tray"
MENU_PATH = "/local/omni/Menu"
LOOKS: dict[Sign, tuple[str, str]] = {
    "armed": ("armed", "microphone-sensitivity-low-symbolic"),
    "listening": ("listening", "audio-input-microphone-symbolic"),
    "hearing": ("hearing", "microphone-sensitivity-high-symbolic"),
    "thinking": ("thinking", "content-loading-symbolic"),
    "speaking": ("speaking", "audio-volume-high-symbolic"),
    "muted": ("muted", "microphone-sensitivity-muted-symbolic"),
    "closed": ("no microphone", "microphone-disabled-symbolic"),
}

readable = dbus_property(PropertyAccess.READ)


def label(sign: Sign) -> str:
    return f"omni: {LOOKS[sign][0]}"


class Tray(ServiceInterface):
    def __init__(self, sign: Sign) -> None:
        super().__init__("org.kde.StatusNotifierItem")
        self._sign: Sign = sign

    def show(self, sign: Sign) -> None:
        if sign != self._sign:
            self._sign = sign
            self.XAyatanaNewLabel()
            self.NewIcon()
            self.NewTitle()

    @readable
    def Id(self) -> DBusStr:
        return "omni"

    @readable
    def Category(self) -> DBusStr:
        return "ApplicationStatus"

    @readable
    def Status(self) -> DBusStr:
        return "Active"

    @readable
    def Title(self) -> DBusStr:
        return label(self._sign)

    @readable
    def XAyatanaLabel(self) -> DBusStr:
        return label(self._sign)

    @readable
    def XAyatanaLabelGuide(self) -> DBusStr:
        return label("listening")

    @readable
    def IconName(self) -> DBusStr:
        return LOOKS[self._sign][1]

    @readable
    def Menu(self) -> DBusObjectPath:
        return MENU_PATH

    @readable
    def ItemIsMenu(self) -> DBusBool:
        return True

    @dbus_signal()
    def XAyatanaNewLabel(self) -> Annotated[tuple[str, str], DBusSignature("ss")]:
        return label(self._sign), label("listening")

    @dbus_signal()
    def NewIcon(self) -> None: ...

    @dbus_signal()
    def NewTitle(self) -> None: ...
