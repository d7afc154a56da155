"""The XVF3000's control transfers. Each blocks, and raises `OSError` if it fails."""

import struct
from enum import IntEnum
from typing import Self

import usb.core
import usb.util

VENDOR, PRODUCT = 0x2886, 0x0018
TIMEOUT_MS = 500

_OUT, _IN = 0x40, 0xC0  # vendor requests, to the device
_RING, _BRIGHTNESS = 0x1C, 0x20
_READ_INTEGER = 0x80 | 0x40
_DIRECTION, _VOICE = (21, 0), (19, 32)  # a parameter's id and offset


class Pattern(IntEnum):
    TRACE = 0  # the firmware's own, which points at any sound
    LISTEN = 2
    SPEAK = 3
    THINK = 4


class Array:
    def __init__(self, device: usb.core.Device) -> None:
        self._device = device

    @classmethod
    def find(cls) -> Self | None:
        """Raises `usb.core.NoBackendError` without libusb."""
        device = usb.core.find(idVendor=VENDOR, idProduct=PRODUCT)
        return cls(device) if device else None

    def show(self, pattern: Pattern) -> None:
        self._device.ctrl_transfer(_OUT, 0, pattern, _RING, [0], TIMEOUT_MS)

    def dim_to(self, brightness: int) -> None:
        self._device.ctrl_transfer(_OUT, 0, _BRIGHTNESS, _RING, [brightness], TIMEOUT_MS)

    def direction(self) -> int:
        """In degrees, of the last sound."""
        return self._read(*_DIRECTION) % 360

    def hears_voice(self) -> bool:
        return bool(self._read(*_VOICE))

    def close(self) -> None:
        usb.util.dispose_resources(self._device)

    def _read(self, id: int, offset: int) -> int:
        answer = self._device.ctrl_transfer(_IN, 0, _READ_INTEGER | offset, id, 8, TIMEOUT_MS)
        if len(answer) != 8:
            raise OSError(f"it answered with {len(answer)} bytes, not 8")
        return int(struct.unpack("<ii", answer)[0])
