"""Look through the cameras, when asked."""

from collections.abc import AsyncGenerator, AsyncIterator
from contextlib import aclosing, asynccontextmanager
from typing import Annotated, Any, Literal

import anyio

from omni_core import Register, hookimpl
from omni_core.contracts import (
    Cameras,
    Component,
    Illustrated,
    Image,
    Language,
    Observer,
    Toolbox,
    tool,
)
from omni_core.errors import Unsupported
from omni_tools_camera.bank import OFF, Bank
from omni_tools_camera.settings import Settings

LIVE_FPS = 8
GUIDANCE = "Answer from what the cameras show, briefly, and only about what was asked."


class CameraTools(Component, Toolbox, Cameras):
    def __init__(
        self, settings: Settings, language: Language | None, observer: Observer | None
    ) -> None:
        self._settings = settings
        self._language = language
        self._observer = observer
        self._bank = Bank(settings)

    async def stop(self) -> None:
        self._bank.allow(False)

    async def check(self) -> str:
        found = ", ".join(map(str, self._bank.paths())) or "no device"
        return f"{found}; {'allowed' if self.allowed else 'switched off'}"

    @property
    def allowed(self) -> bool:
        return self._bank.allowed

    def allow(self, allowed: bool) -> None:
        self._bank.allow(allowed)

    @asynccontextmanager
    async def live(self) -> AsyncIterator[AsyncIterator[Image]]:
        async def frames() -> AsyncGenerator[Image, None]:
            while self.allowed:
                yield await self._bank.snap()
                await anyio.sleep(1 / LIVE_FPS)

        async with self._bank.opened(), aclosing(frames()) as stream:
            yield stream

    @tool(
        "read",
        private=True,
        final=True,
        timeout_s=120,
        examples=(
            "what can you see right now",
            "look through the camera",
            "what am I holding",
            "take a look at this",
            "what colour is my shirt",
            "is anyone in the room",
            "how many fingers am I holding up",
            "describe what is in front of you",
            "watch what I am doing",
            "am I waving or clapping",
            "what is on my desk",
            "read the label that I am showing you",
            "how do I look",
            "check the webcam",
        ),
    )
    async def request_camera_view(
        self,
        mode: Annotated[Literal["still", "motion"], "motion, to see something move"] = "still",
    ) -> Illustrated:
        """Look through the cameras, to answer about what is physically here now."""
        if not self.allowed:
            raise Unsupported(OFF)
        sees = self._language and self._language.describe().sees
        observer = self._observer if self._observer and self._observer.sees and not sees else None
        if not (sees or observer):
            raise Unsupported("This profile's model cannot see, so the cameras were not opened.")
        count = self._settings.clip_frames if mode == "motion" else 1
        async with self._bank.opened():
            began, pictures = anyio.current_time(), []
            for number in range(count):
                await anyio.sleep_until(began + self._settings.clip_s * number / max(1, count - 1))
                pictures.append(await self._bank.snap())
            result: dict[str, Any] = {"mode": mode, "cameras": self._bank.working}
            if missing := self._bank.missing:
                result["unavailable"] = missing
        if mode == "motion":
            result["seconds"] = self._settings.clip_s
        if observer:
            result["visual_observation"] = await observer.sight(pictures)
        return Illustrated({**result, "next_action": GUIDANCE}, tuple(pictures))


@hookimpl
def register_tools(register: Register) -> None:
    register(CameraTools)
