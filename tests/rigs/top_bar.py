"""A running omni as its desktop's user meets it: the indicator, its menu, the panel and the bus."""

from contextlib import contextmanager

from dbus_fast import DBusError, Variant
from rigs.process import wait_until

NAME = "local.omni.Assistant"
INTERFACE = "io.qvac.Jarvis.Session"
EXTENSION = "hud@omni.local"
_MENU = (NAME, "/local/omni/Menu", "com.canonical.dbusmenu")


class TopBar:
    def __init__(self, gnome):
        self.gnome = gnome

    def __call__(self, method, *texts):
        signature = "s" * len(texts)
        return self.gnome.call(NAME, "/local/omni/Assistant", INTERFACE, method, signature, *texts)

    @property
    def state(self):
        try:
            return self("GetState")[0]
        except DBusError:
            return None

    def reaches(self, state):
        wait_until(lambda: self.state == state, 20)

    def names(self):
        return [widget.name for widget in self.gnome.widgets()]

    def choose(self, *labels):
        """Click the indicator, and then each of these in its menu."""
        self.gnome.click(self.gnome.find("omni: ", "label"))
        for label in labels:
            self.gnome.click(self.gnome.find(label, "label"))

    @contextmanager
    def panel(self):
        with self.gnome.pressing("Super"):
            self.gnome.press("j")
        self.gnome.find("Hold to talk")
        try:
            yield
        finally:
            # Until it has closed, the next Super+J would close it instead.
            wait_until(lambda: self.gnome.press("Escape") or "Hold to talk" not in self.names(), 20)

    def menu(self):
        """The menu as the Shell is given it on opening: each item's id and properties, by label."""
        self.gnome.call(*_MENU, "Event", "isvu", 0, "opened", Variant("i", 0), 0)
        pending, items = [self.gnome.call(*_MENU, "GetLayout", "iias", 0, -1, [])[1]], {}
        while pending:
            id, properties, children = pending.pop()
            items[properties["label"].value] = {"id": id} | {
                k: v.value for k, v in properties.items()
            }
            pending += [child.value for child in children]
        return items

    def item(self, start):
        """Wait for the item whose label starts so."""
        return wait_until(lambda: [i for k, i in self.menu().items() if k.startswith(start)], 20)[0]

    def trigger(self, start):
        """As a click does, but without the Shell's drawing."""
        self.gnome.call(
            *_MENU, "Event", "isvu", self.item(start)["id"], "clicked", Variant("i", 0), 0
        )
