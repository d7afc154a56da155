"""From the names of keys to keysyms, which X11 and the portal share."""

from omni_core.errors import InvalidInput

MODIFIERS = {"shift": 0xFFE1, "ctrl": 0xFFE3, "alt": 0xFFE9, "super": 0xFFEB}
NAMED = {
    **{"backspace": 0xFF08, "tab": 0xFF09, "enter": 0xFF0D, "escape": 0xFF1B, "delete": 0xFFFF},
    **{"home": 0xFF50, "left": 0xFF51, "up": 0xFF52, "right": 0xFF53, "down": 0xFF54},
    **{"pageup": 0xFF55, "pagedown": 0xFF56, "end": 0xFF57, "insert": 0xFF63, "menu": 0xFF67},
    **{f"f{number}": 0xFFBD + number for number in range(1, 13)},
    **{"space": ord(" "), "plus": ord("+"), "minus": ord("-")},
    **MODIFIERS,
}
_ALIASES = {
    **{"control": "ctrl", "return": "enter", "esc": "escape", "del": "delete"},
    **dict.fromkeys(("meta", "win", "windows"), "super"),
}


def chord(text: str) -> tuple[str, ...]:
    """Such as "Ctrl+Shift+S", as names in the order in which to press them."""
    text = text.strip()
    *held, last = (text[:-1] + "plus" if text == "+" or text.endswith("++") else text).split("+")
    names = tuple(map(_name, (*held, last)))
    last = names[-1]
    printable = len(last) == 1 and last.isascii() and last.isprintable()
    if not set(names[:-1]) <= MODIFIERS.keys() or not (last in NAMED or printable):
        raise InvalidInput(
            "key is one key, after any of ctrl, shift, alt and super: Enter, Escape, F5, ctrl+s. "
            "To write text, use the action type."
        )
    return tuple(dict.fromkeys(names))


def keysym(key: str) -> int:
    """Of a name, or of any character."""
    if len(key) > 1:
        return NAMED[key]
    return ord(key) if ord(key) < 0x100 else 0x1000000 + ord(key)


def _name(part: str) -> str:
    name = part.strip().lower()
    name = name.replace("_", "").replace(" ", "").removeprefix("arrow") if len(name) > 1 else name
    return _ALIASES.get(name, name)
