"""Tools that only look: the clock, a calculator, the machine and the user's whereabouts."""

import platform
import re
from datetime import datetime
from pathlib import Path
from typing import Annotated, Any

import attrs
import psutil
from anyio.to_thread import run_sync

from omni_core.contracts import GIB, Launcher, Toolbox, ToolContext, tool
from omni_core.errors import Unsupported
from omni_tools_basic import examples
from omni_tools_basic.arithmetic import evaluate
from omni_tools_basic.times import clock_words

_ELSEWHEN = re.compile(
    r"\b(?:until|till|since|ago|tomorrow|yesterday|next|last|zone|from now)\b|(?<!re )\bin \w", re.I
)


@attrs.frozen
class Settings:
    location: str = ""  # such as "Leeds, England"; omni never looks it up


class Facts(Toolbox):
    def __init__(self, settings: Settings, launcher: Launcher | None) -> None:
        self._settings = settings
        self._launcher = launcher

    @tool("read", examples=examples.TIME)
    def get_current_time(self, context: ToolContext) -> dict[str, Any]:
        """The date and time now."""
        now = datetime.now().astimezone()
        result = {
            "date": now.date().isoformat(),
            "time": now.time().isoformat("seconds"),
            "weekday": f"{now:%A}",
            "utc_offset": now.isoformat()[-6:],
            "timezone": now.tzname(),
        }
        asked = "".join(context.evidence[-1:]).lower()
        if _ELSEWHEN.search(asked):
            return result  # there is some working out to do, which is left to the model
        clock, day = clock_words(now), f"{now:%A, %B} {now.day}, {now.year}"
        wants_clock, wants_day = "time" in asked, bool(re.search("date|day|month|year", asked))
        both = f"{clock} on {day}"
        say = both if wants_clock == wants_day else clock if wants_clock else day
        return result | {"say": f"It's {say}."}

    @tool("read", examples=examples.ARITHMETIC)
    def safe_math_eval(
        self, expression: Annotated[str, "in Python; 5% of 40 is 5 / 100 * 40", range(1, 501)]
    ) -> dict[str, Any]:
        """Calculate an arithmetic expression."""
        result = evaluate(expression)
        said = (
            f"{result:,}" if isinstance(result, int) and abs(result) < 1e21 else f"{result:,.10g}"
        )
        return {
            "expression": expression,
            "result": result,
            "engine": "bounded_ast",
            "say": f"That's {said}.",
        }

    @tool("read", examples=examples.MACHINE)
    async def get_system_snapshot(self) -> dict[str, Any]:
        """This computer's processor, memory, disk, battery and GPU."""
        snapshot = await run_sync(_snapshot)
        if self._launcher:
            gpu = await self._launcher.detect()
            snapshot["gpu"] = {"name": gpu.name, "total_gib": _gib(gpu.total_bytes)}
        return snapshot

    @tool("read", examples=examples.LOCATION)
    def get_user_location(self, context: ToolContext) -> dict[str, Any]:
        """Roughly where the user is."""
        if shared := context.client.get("location"):
            return dict(shared)
        if self._settings.location and "administer" in context.principal.scopes:
            return {
                "place": self._settings.location,
                "say": f"You're in {self._settings.location}.",
            }
        raise Unsupported("Your location has not been shared. It is a setting of tools_basic.")


def _gib(size: int) -> float:
    return round(size / GIB, 1)


def _snapshot() -> dict[str, Any]:
    """Nothing here names the machine, its addresses or what it is running."""
    memory, disk = psutil.virtual_memory(), psutil.disk_usage(str(Path.home().anchor))
    network = psutil.net_io_counters()
    battery = psutil.sensors_battery()
    return {
        "platform": f"{platform.system()} {platform.machine()}",
        "cpu": {"cores": psutil.cpu_count(), "busy_percent": psutil.cpu_percent(0.1)},
        "ram": {"total_gib": _gib(memory.total), "free_gib": _gib(memory.available)},
        "disk": {"total_gib": _gib(disk.total), "free_gib": _gib(disk.free)},
        "network": network
        and {"sent_gib": _gib(network.bytes_sent), "received_gib": _gib(network.bytes_recv)},
        "battery": {"percent": round(battery.percent), "plugged_in": battery.power_plugged}
        if battery
        else "none",
    }
