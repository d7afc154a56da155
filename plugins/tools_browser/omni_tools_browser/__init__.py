"""Use web pages in a real Chromium."""

import importlib
from typing import TYPE_CHECKING, Annotated, Any, Literal

import anyio.to_thread
from anyio.abc import TaskGroup
from omni_tools_web import AddressGuard, Network
from omni_tools_web import Settings as WebSettings

from omni_core import Register, hookimpl
from omni_core.contracts import (
    Component,
    Forgetter,
    Illustrated,
    Principal,
    Toolbox,
    ToolContext,
    tool,
)
from omni_tools_browser import examples
from omni_tools_browser.program import can_sandbox, find_chromium
from omni_tools_browser.settings import Settings

if TYPE_CHECKING:
    from omni_tools_browser.chromium import Chromium


class BrowserTools(Component, Toolbox, Forgetter):
    def __init__(
        self, settings: Settings, guard: AddressGuard | None, network: Network | None
    ) -> None:
        self._settings = settings
        self._guard = guard or AddressGuard(WebSettings(), network)
        self._chromium: Chromium | None = None

    async def start(self, tasks: TaskGroup) -> None:
        self._tasks = tasks

    async def stop(self) -> None:
        if self._chromium:
            await self._chromium.close()

    async def forget_conversation(self, principal: Principal, conversation: str) -> None:
        if self._chromium:
            await self._chromium.close_session(ToolContext(principal, conversation))

    async def check(self) -> str:
        sandbox = "" if can_sandbox() else ", without its sandbox because omni runs as root"
        return f"{find_chromium(self._settings)}{sandbox}"

    @tool(
        "computer_use",
        untrusted=True,
        sends=True,
        slow=True,
        timeout_s=120,
        examples=examples.BROWSING,
    )
    async def browser_interact(
        self,
        context: ToolContext,
        action: Literal["navigate", "snapshot", "click", "type", "scroll", "drag", "back", "close"],
        url: Annotated[str | None, "to navigate to"] = None,
        element_id: Annotated[str | None, "from the newest list of elements, such as e2"] = None,
        text: Annotated[str | None, "to type, or the option to choose"] = None,
        clear: bool = True,
        submit: bool = False,
        pixels: Annotated[int, range(-5000, 5001)] = 600,
        delta_x: Annotated[int, range(-2000, 2001)] = 0,
        delta_y: Annotated[int, range(-2000, 2001)] = 0,
        wait_ms: Annotated[int, range(10_001)] = 0,
    ) -> Illustrated | dict[str, Any]:
        """Use a web page in a browser: navigate first, then type into or click its elements."""
        # Playwright is slow to import, and most runs never browse.
        await anyio.to_thread.run_sync(importlib.import_module, "playwright.async_api")
        from omni_tools_browser.actions import Step
        from omni_tools_browser.chromium import Chromium
        from omni_tools_browser.interaction import interact

        if not self._chromium:
            self._chromium = Chromium(self._settings, self._guard, self._tasks)
            self._tasks.start_soon(self._chromium.close_when_idle)
        step = Step(action, url, element_id, text, clear, submit, pixels, delta_x, delta_y)
        return await interact(self._chromium, context, step, wait_ms / 1000)


@hookimpl
def register_tools(register: Register) -> None:
    register(BrowserTools)
