"""What the menu, the bus and spoken shortcuts can do to the local call."""

import logging
from collections.abc import Awaitable, Callable

import anyio
import attrs
from anyio.abc import TaskGroup
from omni_call_local.frontend import SOURCE, LocalCall

from omni_core.activity import Activity, Notice
from omni_core.call import Call, Transcribed
from omni_core.contracts import (
    Cameras,
    Component,
    Confirmation,
    Confirmer,
    Desktop,
    Message,
    ToolAccess,
)
from omni_core.errors import InvalidInput, OmniError, TooLarge
from omni_core.turn import Entry, Pipeline

log = logging.getLogger(__name__)

MAX_CHARS = 4000  # of a typed question, or of words to say
Work = Callable[[], Awaitable[object]]


class OnScreen(Confirmer):
    """Leaves the answer to the notification, which every confirmation gets."""

    async def confirm(self, request: Confirmation) -> bool:
        await anyio.sleep_forever()
        return False


class Controls(Component):
    def __init__(
        self,
        local: LocalCall,
        pipeline: Pipeline,
        activity: Activity,
        desktop: Desktop | None,
        cameras: Cameras | None,
    ) -> None:
        self.local = local
        self.pipeline = pipeline
        self.activity = activity
        self.desktop = desktop
        self.cameras = cameras
        self.changes = local.changes
        self.locked = False
        self._muted_before_lock = False
        self._errands: set[anyio.CancelScope] = set()

    async def start(self, tasks: TaskGroup) -> None:
        self._tasks = tasks

    @property
    def call(self) -> Call:
        return self.local.call

    @property
    def muted(self) -> bool:
        return self.call.state == "muted"

    @property
    def tools(self) -> bool:
        return bool(self.call.options.tools and self.call.options.tools.allowed is None)

    @property
    def reasoning(self) -> bool:
        return self.call.options.prompt.think

    @property
    def cameras_allowed(self) -> bool:
        return bool(self.cameras and self.cameras.allowed)

    def mute(self, muted: bool) -> None:
        self.require_unlocked()
        self.call.mute(muted)

    def use_tools(self, used: bool) -> None:
        """With none, and not without access: timers and tasks would otherwise go unannounced."""
        self.configure(tools=ToolAccess(None if used else frozenset()))

    def reason(self, reasons: bool) -> None:
        self.configure(prompt=attrs.evolve(self.call.options.prompt, think=reasons))

    def allow_cameras(self, allowed: bool) -> None:
        if self.cameras:
            self.cameras.allow(allowed)
        self.changes.notify()

    def configure(self, **options: object) -> None:
        self.call.options = attrs.evolve(self.call.options, **options)  # type: ignore[arg-type]
        self.changes.notify()

    def ask(self, text: str, message: Message | None = None) -> Entry:
        """Reply to typed words. A `message` stands for them, and is answered without tools."""
        options = self.call.options
        access = options.tools and attrs.evolve(options.tools, confirmer=OnScreen())
        self.call.cancel()
        entry = self.call.conversation.add(message or self.pipeline.user_message(text, access))
        self.activity.publish(SOURCE, Transcribed(entry.id, text))
        self.call.respond(attrs.evolve(options, tools=None if message else access))
        return entry

    def cancel(self, reason: str = "released") -> None:
        """Stop all that the user has set going here, apart from background tasks."""
        self.call.cancel()
        self.call.discard_speech()
        for errand in self._errands:
            errand.cancel()
        if self.desktop:
            self.desktop.revoke(reason)

    def go_private(self) -> None:
        self.cancel("privacy")
        self.call.mute()
        self.allow_cameras(False)

    def lock(self, locked: bool) -> None:
        """Unlocking puts the microphone back as it was, but asleep if it has a wake phrase."""
        if locked == self.locked:
            return
        self.locked = locked
        if locked:
            self._muted_before_lock = self.muted
            self.cancel("locked")
            if self.call.options.mode == "wake":
                self.call.sleep()
        self.call.mute(locked or self._muted_before_lock)
        self.changes.notify()

    def require_unlocked(self) -> None:
        if self.locked:
            raise InvalidInput("The screen is locked.")

    def attempt(self, work: Work, *, errand: bool = False) -> None:
        """Do it meanwhile, and tell the user if it fails. `cancel` ends an `errand`."""
        scope = anyio.CancelScope()
        if errand:
            self._errands.add(scope)

        async def run() -> None:
            try:
                with scope:
                    await work()
            except (OmniError, OSError) as error:
                self.complain(str(error))
            except Exception as error:  # a fault costs one click, and not the conversation
                log.exception("An action from the desktop failed.")
                self.complain(f"That failed with {type(error).__name__}; see the log.")
            finally:
                self._errands.discard(scope)
                self.changes.notify()

        self._tasks.start_soon(run)

    def complain(self, text: str) -> None:
        self.activity.publish("desktop", Notice(text, problem=True))


def checked(text: str) -> str:
    if len(text) > MAX_CHARS:
        raise TooLarge(f"That is over {MAX_CHARS:,} characters. Shorten it, or use `omni ask`.")
    if not text.strip():
        raise InvalidInput("There are no words in that.")
    return text.strip()
