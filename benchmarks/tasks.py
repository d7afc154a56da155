"""Background tasks on a real model: do they get done, and do they hold up speech?

    python benchmarks/tasks.py files|form|delay [--profile bench] [--only NAME] [--verbose]

A task counts as done only if the file, or the form's server, says so, whatever the task claims.
"""

# ruff: noqa: ASYNC110
import argparse
import json
import statistics
import tempfile
import threading
import time
from contextlib import asynccontextmanager, contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import cycle, islice
from pathlib import Path
from urllib.parse import parse_qsl

import anyio
import attrs
from harness import processor
from omni_tasks_background.records import UNFINISHED, Task
from omni_tasks_background.store import Store
from omni_tasks_background.worker import Worker

from omni_core import profile
from omni_core.call import CallOptions, Calls
from omni_core.cli import bench
from omni_core.contracts import OWNER, Language, ToolCall, ToolContext
from omni_core.home import Home
from omni_core.runtime import Runtime
from omni_core.turn import Narrator

PATIENCE_S = 150
TYPED = ToolContext(OWNER, "benchmark")
PROFILE = """
extends = "{base}"
[compute]
threads = {threads}
[tools]  # nobody is here to approve
computer_use = "allow"
allow_tainted = ["workspace_file", "shell", "browser_interact"]
[plugins.api_http]
enabled = false
[plugins.embed_minilm]
[plugins.tasks_background]
[plugins.tools_shell]
"""
BROWSER = """
[plugins.tools_web]
allow_private = ["127.0.0.1"]
[plugins.tools_browser]
"""

# By name: the objective, the files before, and the words that each file must and must not have.
FILE_TASKS = {
    "create": (
        "Create a file called shopping.txt that lists milk, eggs and bread.",
        {},
        {"shopping.txt": (["milk", "eggs", "bread"], [])},
    ),
    "edit": (
        "In the file server.ini, replace 8000 with 9090.",
        {"server.ini": "host = example.org\nport = 8000\n"},
        {"server.ini": (["example.org", "9090"], ["8000"])},
    ),
    "carry": (
        "Read the file note.txt, then write the door code that it gives to a new file, code.txt.",
        {"note.txt": "Hello! The door code is 4821. See you on Friday.\n"},
        {"code.txt": (["4821"], []), "note.txt": (["friday"], [])},
    ),
    "folder": (
        "Make a folder called trip, then write pack the tent to the file trip/todo.txt.",
        {},
        {"trip/todo.txt": (["pack the tent"], [])},
    ),
    "command": (
        "Run the command: sort names.txt > sorted.txt",
        {"names.txt": "pear\napple\nfig\n"},
        {"sorted.txt": (["apple\nfig\npear"], [])},
    ),
}
# By name: the objective, the form's fields, and what its server must receive, once.
FORM_TASKS = {
    "one field": (
        "In the browser, go to {url} and type Lisbon into the City field, then click Send.",
        {"city": "Lisbon"},
    ),
    "two fields": (
        "In the browser, go to {url} and fill in the form with the name Ada and the email "
        "ada@example.org, then click Send.",
        {"name": "Ada", "email": "ada@example.org"},
    ),
    "three fields": (
        "Use the browser to book at {url} for the guest Omar, the day Monday and 4 seats. "
        "Press Send at the end.",
        {"guest": "Omar", "day": "Monday", "seats": "4"},
    ),
}
LONG_TASK = "Write a story of a thousand words about a lighthouse to the file story{}.txt."


@asynccontextmanager
async def assistant(options, more="", roles=()):
    """omni in this process, with a state folder of its own and the user's weights."""
    with tempfile.TemporaryDirectory() as folder:
        home = attrs.evolve(Home.find(), state=Path(folder, "state"))
        file = Path(folder, "tasks.toml")
        file.write_text(PROFILE.format(base=options.profile, threads=options.threads) + more)
        runtime = Runtime(profile.load(str(file), home), home)
        for role in (Worker, *roles):
            runtime.get(role)
        language = runtime.get(Language)
        language.generate = watched(language.generate, options.verbose)
        async with runtime.running():
            yield runtime


def watched(generate, verbose):
    async def watching(prompt):
        watching.busy += (background := prompt.conversation.startswith("task-"))
        try:
            async for delta in generate(prompt):
                if verbose and isinstance(delta, ToolCall):
                    print(delta.name, json.dumps(delta.arguments), flush=True)
                elif verbose:
                    print(
                        getattr(delta, "text", "\n" * bool(prompt.json_schema)), end="", flush=True
                    )
                yield delta
        finally:
            watching.busy -= background

    watching.busy = 0
    return watching


async def attempt(runtime, name, objective, achieved):
    store, task, began = runtime.get(Store), Task.new(objective, "", TYPED), time.monotonic()
    await store.add(task)
    with anyio.move_on_after(PATIENCE_S):
        while (task := await store.get(task.task_id)).status in UNFINISHED:
            await anyio.sleep(0.5)
    print(
        f"{name}: {'achieved' if achieved() else 'NOT achieved'}; {task.status} after "
        f"{task.round} steps and {time.monotonic() - began:.0f} s. {task.result or task.error}",
        flush=True,
    )
    await store.edit(task.task_id, Task.cancel)


def chosen(tasks, options):
    return [(name, *task) for name, task in tasks.items() if name in (options.only or tasks)]


async def files(options):
    async with assistant(options) as runtime:
        workspace = runtime.get(Home).state / "workspace"

        def has(name, wanted, unwanted):
            text = (workspace / name).read_text().lower() if (workspace / name).is_file() else ""
            return all(w in text for w in wanted) and not any(w in text for w in unwanted)

        for name, objective, before, after in chosen(FILE_TASKS, options):
            for file, text in before.items():
                (workspace / file).write_text(text)
            await attempt(
                runtime, name, objective, lambda after=after: all(has(f, *after[f]) for f in after)
            )


@contextmanager
def form_server(fields):
    received = []
    inputs = "".join(f"<p><label>{f.title()} <input name={f}></label>" for f in fields)

    class Form(BaseHTTPRequestHandler):
        def do_GET(self):
            self.page(f"<title>Form</title><form method=post>{inputs}<button>Send</button></form>")

        def do_POST(self):
            body = self.rfile.read(int(self.headers["Content-Length"])).decode()
            received.append(dict(parse_qsl(body)))
            self.page("<title>Thank you</title><p>Thank you. Your form has been received.")

        def page(self, html):
            self.send_response(200)
            self.send_header("Content-Type", "text/html")
            self.end_headers()
            self.wfile.write(html.encode())

        def log_message(self, *args):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Form) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}/", received
        server.shutdown()


async def form(options):
    async with assistant(options, BROWSER) as runtime:
        for name, objective, wanted in chosen(FORM_TASKS, options):
            with form_server(wanted) as (url, received):
                await attempt(
                    runtime,
                    name,
                    objective.format(url=url),
                    lambda: received == [wanted],  # noqa: B023
                )
                print(f"  The server received {json.dumps(received)}")


async def delay(options):
    """Each question is asked with no task and with one, each time as the first of a new call."""
    brief = "[assistant]\nmax_tokens = 6\n"  # only the first word is timed
    async with assistant(options, brief, (Calls, Narrator)) as runtime:
        store, generate = runtime.get(Store), runtime.get(Language).generate
        clips = [await bench.spoken_clip(runtime.get(Narrator), q) for q in bench.QUESTIONS]

        async def ask(clip, busy):
            async with runtime.get(Calls).open("bench", OWNER, CallOptions()) as call:
                await anyio.sleep(0.5)  # the call readies its prompt
                task = Task.new(LONG_TASK.format(time.time_ns()), "", TYPED)
                if busy:
                    await store.add(task)
                    while not generate.busy:
                        await anyio.sleep(0.01)
                took = (await bench.timed_turn(call, clip))["audible"]
                if busy:
                    assert (await store.edit(task.task_id, Task.cancel)).status == "cancelled"
                while generate.busy:
                    await anyio.sleep(0.01)
                return took * 1000

        await ask(clips[-1], busy=False)  # to warm up
        pairs = []
        for number, clip in enumerate(islice(cycle(clips), options.turns)):
            order = (False, True) if number % 2 else (True, False)
            took = {busy: await ask(clip, busy) for busy in order}
            pairs.append(took[True] - took[False])
            print(f"idle {took[False]:.0f} ms, with a task {took[True]:.0f} ms", flush=True)
        print(f"Added: median {statistics.median(pairs):.0f} ms, worst {max(pairs):.0f} ms")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("what", choices=["files", "form", "delay"])
    parser.add_argument("--profile", default="bench")
    parser.add_argument("--only", action="append", help="run only the task of this name")
    parser.add_argument("--turns", type=int, default=10)
    parser.add_argument("--threads", type=int, default=0, help="1 suits a busy machine")
    parser.add_argument("--verbose", action="store_true", help="show each call")
    options = parser.parse_args()
    print(processor())
    anyio.run(globals()[options.what], options)
