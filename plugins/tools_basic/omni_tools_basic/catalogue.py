"""Tools about tools: what omni can do, and the way to a tool that was not offered."""

from typing import Annotated, Any

from omni_core.contracts import Language, Speech, Toolbox, ToolContext, Transcriber, tool
from omni_core.runtime import Runtime
from omni_core.tools import Gate
from omni_core.turn import Router
from omni_tools_basic import examples
from omni_tools_basic.wording import listed

MOST_FOUND = 3
LEAST_SCORE = 0.15

_ABILITIES = {
    "get_current_time": "tell the time",
    "safe_math_eval": "do arithmetic",
    "set_timer": "set timers and reminders",
    "task_list": "keep notes and lists",
    "web_search": "search the web",
    "browser_interact": "use a browser",
    "workspace_file": "work with files",
    "shell": "run commands",
    "background_task": "take on longer jobs in the background",
}


class Catalogue(Toolbox):
    def __init__(
        self, gate: Gate, router: Router, runtime: Runtime, language: Language | None
    ) -> None:
        self._gate = gate
        self._router = router
        self._runtime = runtime
        self._language = language

    @tool("read", examples=examples.ABILITIES)
    def get_portal_capabilities(self, context: ToolContext) -> dict[str, Any]:
        """What this assistant can do."""
        names = [each.name for each in self._gate.offered(context)]
        hears, speaks = self._runtime.provides(Transcriber), self._runtime.provides(Speech)
        sees = bool(self._language and self._language.describe().sees)
        tasks = ["answer questions", *(said for name, said in _ABILITIES.items() if name in names)]
        return {
            "input": ["text", *["audio"] * hears, *["image", "video"] * sees],
            "output": ["text", *["speech"] * speaks],
            "tasks": tasks,
            "safe_tools": names,
            "memory_scope": "principal",
            "web_access": "web_fetch" in names,
            "say": f"I can {listed(tasks)}.",
        }

    @tool("read", examples=("Find a tool for this job.", "Search your tools for one that fits."))
    async def tool_search(
        self, context: ToolContext, query: Annotated[str, "what it should do", range(1, 501)]
    ) -> dict[str, Any]:
        """Find another tool, when none of these fits."""
        offered = {each.name: each for each in self._gate.offered(context)}
        scores = await self._router.score(query)
        ranked = [name for name, score in scores.tools.items() if score >= LEAST_SCORE]
        named = [name for name in offered if name in query.lower().replace(" ", "_")]
        fitting = dict.fromkeys([*named, *ranked[:1], *scores.described, *ranked])
        found = [name for name in fitting if name in offered and name != "tool_search"][:MOST_FOUND]
        return {
            "available_tools": found,
            "suggested_tools": found,
            "results": [{"name": name, "description": offered[name].description} for name in found],
            "allowlisted_only": context.allowed is not None,
            "next_action": "Call one of these." if found else "Tell the user that you cannot.",
        }
