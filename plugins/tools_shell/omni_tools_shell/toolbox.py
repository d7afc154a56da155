"""The tools themselves."""

import logging
import os
import threading
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Annotated, Any, Literal

import anyio.to_thread
import attrs
from anyio.abc import TaskGroup

from omni_core.contracts import Component, Effect, Tool, Toolbox, ToolContext, Untrusted, tool
from omni_core.errors import InvalidInput, OmniError, Unsupported
from omni_core.home import Home
from omni_core.profile import Profile
from omni_core.tools import Gate, marked_tools
from omni_tools_shell import examples, files, process, sandbox
from omni_tools_shell.workspace import Workspace

log = logging.getLogger(__name__)

Intent = Literal["inspect", "mutate_filesystem", "mutate_runtime", "verify"]
Text = Annotated[str, range(65_537)]
FilePath = Annotated[str, range(1025)]
LOOKING = ("inspect", "verify")
MAX_TIMEOUT_S = 900


@attrs.frozen
class Settings:
    workspace: Path | None = None  # by default, a folder among omni's state
    unrestricted: bool = False  # commands run as the user does, with no sandbox


def _file_effect(arguments: Mapping[str, Any]) -> Effect:
    return "read" if arguments["action"] in ("list", "read") else "write"


def _command_effect(arguments: Mapping[str, Any]) -> Effect:
    return "read" if arguments["intent"] in LOOKING else "write"


class ShellTools(Component, Toolbox):
    def __init__(self, settings: Settings, home: Home, profile: Profile, gate: Gate) -> None:
        root = (settings.workspace or home.state / "workspace").resolve()
        private = (Path.home(), home.config, home.state, profile.path)
        if any(path.resolve().is_relative_to(root) for path in private):
            raise profile.error(
                ("plugins", "tools_shell", "workspace"),
                "it holds your home folder, this profile or omni's own files. Choose a folder of "
                "its own.",
            )
        self.workspace = Workspace(root)
        self._unrestricted = settings.unrestricted
        self._gate = gate
        self._fault: str | None = None
        self._writing = threading.Lock()

    async def start(self, tasks: TaskGroup) -> None:
        if fault := await self._prepare():
            log.warning("No sandbox (%s), so every shell command needs your approval.", fault)

    async def check(self) -> str:
        if fault := await self._prepare():
            raise OmniError(
                f"There is no sandbox ({fault}), so every command needs your approval. On Linux, "
                "install the bubblewrap package, and allow it to make user namespaces."
            )
        return f"{'unrestricted' if self._unrestricted else 'sandboxed'}, in {self.workspace.root}"

    def more_tools(self) -> Sequence[Tool]:
        """How far the shell is trusted depends on what confines it."""
        (shell,) = marked_tools(_Shell(self))
        if self.sandboxed:
            return [shell]
        traits = attrs.evolve(
            shell.traits, effect="dangerous", sends=True, always_confirm=not self._unrestricted
        )
        return [attrs.evolve(shell, traits=traits)]

    @property
    def sandboxed(self) -> bool:
        return not (self._unrestricted or self._fault)

    @property
    def environment(self) -> Mapping[str, str]:
        if not self._unrestricted:
            return sandbox.ENVIRONMENT
        return {name: value for name, value in os.environ.items() if name != "OMNI_TOKEN"}

    def admit(self, name: str, context: ToolContext) -> None:
        """Any token may use a read-class tool, but these files are the owner's."""
        ruling = self._gate.settings.ruling(self._gate.tools[name], "write", context)
        if "administer" not in context.principal.scopes and ruling.rule == "deny":
            raise Unsupported(f"The workspace is private, and the owner has not granted {name}.")

    @tool(_file_effect, examples=examples.FILES)
    def workspace_file(
        self,
        context: ToolContext,
        action: Literal["list", "read", "mkdir", "write", "replace"],
        path: Annotated[FilePath, "the name of the file or folder"],
        content: Annotated[Text, "for write"] | None = None,
        old_text: Annotated[Text, "for replace"] | None = None,
        new_text: Annotated[Text, "for replace"] | None = None,
        expected_occurrences: Annotated[int, range(1, 1001)] = 1,
        expected_sha256: str | None = None,
        max_chars: Annotated[int, range(1, 65_537)] = 12_000,
        offset_chars: Annotated[int, range(2**24)] = 0,
        depth: Annotated[int, range(1, 6)] = 2,
    ) -> Mapping[str, Any] | Untrusted:
        """List a folder, read a file, make a folder, write a file, or replace text in a file."""
        self.admit("workspace_file", context)
        workspace, place = self.workspace, self.workspace.locate(path)
        asked = {"action": action, "path": str(place)}
        if action == "list":
            return Untrusted(asked | files.listing(workspace, place, depth))
        if action == "read":
            return Untrusted(asked | files.read(workspace, place, offset_chars, max_chars))
        with self._writing:
            if action == "mkdir":
                return asked | files.mkdir(workspace, place)
            if action == "write" and content is not None:
                data = content.encode()
            elif action == "replace" and old_text and new_text is not None:
                old, new = old_text.encode(), new_text.encode()
                data = files.replaced(workspace.read(place), old, new, expected_occurrences)
            else:
                raise InvalidInput("write needs content, and replace needs old_text and new_text.")
            return asked | files.write(workspace, place, data, expected_sha256)

    @tool("read", untrusted=True, examples=examples.SEARCH)
    def file_search(
        self,
        context: ToolContext,
        query: Annotated[str, range(1, 201)],
        path: FilePath = ".",
        max_results: Annotated[int, range(1, 51)] = 10,
    ) -> Mapping[str, Any]:
        """Find files whose name or text has these words."""
        self.admit("file_search", context)
        top = self.workspace.locate(path)
        return {"query": query} | files.search(self.workspace, top, query, max_results)

    async def _prepare(self) -> str | None:
        self.workspace.root.mkdir(mode=0o700, parents=True, exist_ok=True)
        self._fault = None if self._unrestricted else await sandbox.fault(self.workspace.root)
        return self._fault


@attrs.frozen
class _Shell:
    _tools: ShellTools

    @tool(
        _command_effect,
        untrusted=True,
        slow=True,
        timeout_s=MAX_TIMEOUT_S + 10,
        examples=examples.SHELL,
    )
    async def shell(
        self,
        context: ToolContext,
        command: Annotated[str, range(1, 30_001)],
        cwd: FilePath = ".",
        timeout_seconds: Annotated[int, range(1, MAX_TIMEOUT_S + 1)] = 120,
        stdin: Text | None = None,
        intent: Intent = "mutate_filesystem",
        mutation_paths: Annotated[list[FilePath], range(33)] | None = None,
    ) -> Mapping[str, Any]:
        """Run a Bash command in the workspace. With intent inspect or verify, only look."""
        tools, workspace = self._tools, self._tools.workspace
        tools.admit("shell", context)
        if "\0" in command:
            raise InvalidInput("A command cannot hold a NUL character.")
        watched = mutation_paths or []
        before = await anyio.to_thread.run_sync(self._stamps, watched)
        # At the lowest priority, so that speech keeps the processor.
        words, start = ["nice", "-n", "19", "bash", "-c", "--", command], workspace.root
        if tools.sandboxed:
            words[:0] = sandbox.wrapper(start, workspace.locate(cwd), intent not in LOOKING)
        elif "\0" in cwd or not (start := start / cwd).is_dir():
            raise InvalidInput("cwd is not a folder.")
        given = (stdin or "").encode()
        ended = await process.run(words, start, tools.environment, given, timeout_seconds)
        result: dict[str, Any] = {
            "command": command,
            "cwd": cwd,
            "exit_code": ended.exit_code,
            "timed_out": ended.exit_code is None,
            "stdout": ended.stdout.text,
            "stderr": ended.stderr.text,
            "stdout_truncated": ended.stdout.truncated,
            "stderr_truncated": ended.stderr.truncated,
        }
        if watched:
            after = await anyio.to_thread.run_sync(self._stamps, watched)
            result["effect_receipt"] = {"changed": [p for p in after if after[p] != before[p]]}
        if ended.exit_code is None:
            result |= {"error": "timeout", "message": "It ran out of time, and was killed."}
            result["uncertain"] = not (tools.sandboxed and intent in LOOKING)
        elif ended.exit_code:
            result |= {"error": "command_failed", "message": f"It exited with {ended.exit_code}."}
        return result

    def _stamps(self, paths: Sequence[str]) -> dict[str, object]:
        workspace = self._tools.workspace
        found = {path: workspace.status(workspace.locate(path)) for path in paths}
        return {path: s and (s.st_ino, s.st_size, s.st_ctime_ns) for path, s in found.items()}
