"""The screen and the cameras, as frontends use them. What either shows is untrusted."""

from collections.abc import AsyncIterator
from contextlib import AbstractAsyncContextManager
from typing import Literal, Protocol

import attrs

from omni_core.contracts.gate import Confirmer, Receipt
from omni_core.contracts.media import Image
from omni_core.contracts.turn import Principal


@attrs.frozen
class Box:
    """In logical pixels."""

    x: int
    y: int
    width: int
    height: int


@attrs.frozen
class ComputerGrant:
    """Leave to see and use the desktop. It is on the activity feed when it is taken."""

    principal: str
    expires_at: float  # seconds since the epoch
    steps_left: int


@attrs.frozen
class GrantEnded:
    """Follows each `ComputerGrant` on the activity feed."""

    reason: str  # "released", "expired", "spent", "replaced", or what `revoke` was given


@attrs.frozen
class ComputerStep:
    """On the activity feed as "aiming" before an action, and again with what came of it.

    A refusal may come with no "aiming" before it. What was typed is never included.
    """

    action: str  # click, type, key, hotkey, scroll, drag or open
    target: str  # such as 'button "7"'; an application wrote it, so show it as plain text
    box: Box | None  # None if it has no place, as with a key or a D-Bus action
    result: Literal["aiming", "changed", "unchanged", "refused"]
    in_window: bool = False  # `box` is from the focused window's corner, and not the screen's
    message: str = ""  # why it was refused
    steps_left: int = 0


class Desktop(Protocol):
    """Each method that returns a `Receipt` is a call through the gate, which may refuse it."""

    @property
    def grant(self) -> ComputerGrant | None: ...

    async def take(
        self,
        principal: Principal,
        *,
        minutes: int | None = None,
        steps: int | None = None,
        confirmer: Confirmer | None = None,
    ) -> Receipt:
        """Ask for a grant, and wait for a clicked or typed yes. None is the default."""

    def revoke(self, reason: str = "released") -> None:
        """End the grant, if there is one, and stop any action in progress."""

    async def dictate(self, principal: Principal, text: str) -> Receipt:
        """Type the user's own words into the focused text field. It needs no grant."""

    async def look(self, principal: Principal) -> Receipt:
        """Look once, because the user has asked for that in so many words. It needs no grant.

        The result has `application`, `window` and `text`. `images` has the screen, where the
        desktop gives it.
        """


class Cameras(Protocol):
    @property
    def allowed(self) -> bool:
        """Whether the owner has opted in. No camera is opened otherwise."""

    def allow(self, allowed: bool) -> None:
        """The owner's switch, until omni stops. Turning it off ends any live view."""

    def live(self) -> AbstractAsyncContextManager[AsyncIterator[Image]]:
        """JPEGs of every camera side by side, a few a second, for as long as the block lasts.

        Entering raises an `OmniError` if cameras are not allowed, or none works.
        """
