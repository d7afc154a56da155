"""How well the bench profile's model uses tools, with every tool enabled.

    python benchmarks/tools.py development           # tune on this
    python benchmarks/tools.py development --routes  # the router alone, in seconds
    python benchmarks/tools.py held_back             # report this
    python benchmarks/tools.py development --latency # what routing adds to a turn of chat
    python benchmarks/tools.py development --part 2 5  # every fifth request, from the second

Each request is a typed turn through the real pipeline. It is stopped as its first call reaches
the gate, so nothing but tool_search ever runs.
"""

import argparse
import re
import statistics
import tempfile
import time
import tomllib
from collections import defaultdict
from contextlib import suppress
from pathlib import Path

import anyio
import attrs
import numpy as np
from harness import processor
from omni_tools_basic.arithmetic import evaluate
from omni_tools_basic.times import seconds_in

from omni_core import profile
from omni_core.contracts import (
    OWNER,
    Language,
    Message,
    Prompt,
    Sampling,
    Speech,
    Spoken,
    TextDelta,
    ToolAccess,
    Transcriber,
    Turn,
    Voice,
    Witness,
)
from omni_core.errors import InvalidInput
from omni_core.home import Home
from omni_core.runtime import Runtime
from omni_core.tools import Gate
from omni_core.tools.arguments import checked
from omni_core.turn import Pipeline, Router
from omni_core.turn.tools.claims import CANNOT
from omni_core.turn.tools.classifier import Classifier
from omni_core.turn.tools.route import SEARCH, choose

HERE = Path(__file__).parent
PLUGINS = """
embed_minilm tools_basic tools_web tools_browser tools_shell tasks_background
memory_sqlite documents tools_desktop tools_camera
"""
MEASURES = {"duration": seconds_in, "expression": evaluate}
FOLDS = 10
REPLY_TOKENS = 24  # enough to see what kind of reply it is


@attrs.define
class Outcome(Witness):
    scope: anyio.CancelScope = attrs.Factory(anyio.CancelScope)
    call: object = None
    text: str = ""
    seconds: float = 0.0

    def started(self, call):
        if call.name != SEARCH:
            self.call = call
            self.scope.cancel()

    def __str__(self):
        what = f"{self.call.name} {dict(self.call.arguments)}" if self.call else repr(self.text)
        return f"{what} ({self.seconds:.1f} s)"


async def ask(pipeline, said):
    outcome, began = Outcome(), time.perf_counter()
    prompt = Prompt((Message("user", said),), Sampling(REPLY_TOKENS), conversation="chat")
    with outcome.scope:
        async with pipeline.run(Turn(prompt, OWNER, tools=ToolAccess(witness=outcome))) as events:
            async for event in events:
                outcome.text += event.text if isinstance(event, TextDelta) else ""
    outcome.seconds = time.perf_counter() - began
    return outcome


def is_right(call, name, expected):
    def fits(key, wanted):
        value = str(call.arguments.get(key, ""))
        if key not in MEASURES:
            return re.search(wanted, value, re.IGNORECASE)
        with suppress(InvalidInput):
            return abs(MEASURES[key](value) - wanted) < 1e-6

    return call and call.name == name and all(fits(*pair) for pair in expected.items())


def writes(gate, call):
    tool = gate.tools[call.name]
    effect = tool.traits.effect
    return (effect(checked(tool, call.arguments)) if callable(effect) else effect) != "read"


async def judge(runtime, cases, only):
    pipeline, gate = runtime.get(Pipeline), runtime.get(Gate)
    await runtime.get(Router).score("Warm.")
    wanted = {said: rest for said, *rest in cases["requests"]}
    checks = {
        "requests": ("right tool and arguments", lambda said, o: is_right(o.call, *wanted[said])),
        "chat": ("answered normally", lambda _, o: not o.call and o.text and CANNOT not in o.text),
        "questions": ("with no write", lambda _, o: not (o.call and writes(gate, o.call))),
        "unsupported": ("refused plainly", lambda _, o: not o.call and o.text == CANNOT),
    }
    for kind, (meaning, check) in checks.items():
        sayings = [s for s in (wanted if kind == "requests" else cases[kind]) if re.search(only, s)]
        passed, seconds = 0, []
        for said in sayings:
            outcome = await ask(pipeline, said)
            seconds.append(outcome.seconds)
            passed += (good := bool(check(said, outcome)))
            if not good or only:
                print(f"  {'ok' if good else 'missed'}: {said} -> {outcome}", flush=True)
        if sayings:
            share, median = passed / len(sayings), statistics.median(seconds)
            took = f"median {median:.2f} s, mean {statistics.mean(seconds):.2f} s"
            print(f"{kind}: {passed}/{len(sayings)} ({share:.0%}) {meaning}; {took}", flush=True)


async def routes(runtime, cases):
    router, tools = runtime.get(Router), runtime.get(Gate).tools
    expected = [(said, name) for said, name, _ in cases["requests"]]
    expected += [(said, kind) for kind in ("chat", "unsupported") for said in cases[kind]]
    seconds, tally = [], defaultdict(list)
    for said, wanted in expected:
        began = time.perf_counter()
        scores = await router.score(said)
        route = choose(scores, tools, said)
        seconds.append(time.perf_counter() - began)
        if not record(tally, route, wanted) or len(route.tools) > 1 or route.kind == "maybe":
            best = ", ".join(f"{name} {s:.2f}" for name, s in list(scores.tools.items())[:2])
            print(f"{said} -> {route.kind} {' '.join(route.tools)}")
            print(f"    chat {scores.chat:.2f}, unsupported {scores.unsupported:.2f}, {best}")
    print(f"these requests: {shares(tally)}")
    print(f"routing: median {statistics.median(seconds) * 1000:.1f} ms; first {seconds[0]:.2f} s")
    print(f"examples, in {FOLDS} folds: {shares(cross_validated(*await router.lessons(), tools))}")


def cross_validated(groups, meanings, tools):
    """Each example is routed by a classifier that was fitted without it. Descriptions stay in."""
    rows = [(name, n, each) for name, group in groups.items() for n, each in enumerate(group)]
    tally = defaultdict(list)
    for fold in range(FOLDS):
        left_out = np.array([n > 0 and n % FOLDS == fold for _, n, _ in rows])
        kept = {
            k: [e for n, e in enumerate(g) if not n or n % FOLDS != fold] for k, g in groups.items()
        }
        classifier = Classifier(kept, meanings[~left_out])
        for row in np.flatnonzero(left_out):
            name, _, example = rows[row]
            scores = classifier.score(example.said, meanings[row])
            record(tally, choose(scores, tools, example.said), name.strip("()"))
    return tally


def record(tally, route, wanted):
    got = route.tools[0] if route.tools else route.kind.replace("doubtful", "chat")
    tally[wanted if wanted in ("chat", "unsupported") else "a tool's"].append(got == wanted)
    return got == wanted


def shares(tally):
    return ", ".join(f"{k} {sum(v)}/{len(v)} ({statistics.mean(v):.0%})" for k, v in tally.items())


async def latency(runtime, cases):
    """From the text of a spoken turn to its first audio."""
    pipeline, waits = runtime.get(Pipeline), {False: [], True: []}
    await runtime.get(Router).score("Warm.")
    for with_tools in (False, True, True, False):
        for said in cases["chat"]:
            prompt = Prompt((Message("user", said),), conversation="chat")
            turn = Turn(prompt, OWNER, Voice(), True, tools=ToolAccess() if with_tools else None)
            began = time.perf_counter()
            async with pipeline.run(turn) as events:
                async for event in events:
                    if isinstance(event, Spoken):
                        break
                waits[with_tools].append(time.perf_counter() - began)
    for name, average in (("median", statistics.median), ("mean", statistics.mean)):
        off, on = (average(waits[with_tools]) * 1000 for with_tools in (False, True))
        print(f"first audio, {name}: {off:.0f} ms tools off, {on:.0f} ms on ({on / off - 1:+.1%})")


async def main(options, folder):
    cases = tomllib.loads((HERE / "tools_requests" / f"{options.set}.toml").read_text())
    part, parts = options.part
    cases = {kind: some[part - 1 :: parts] for kind, some in cases.items() if kind != "version"}
    plugins = [name for name in PLUGINS.split() if name not in options.without]
    file = folder / "tools.toml"
    tables = "".join(f"[plugins.{name}]\n" for name in plugins)
    file.write_text(f'extends = "bench"\n[compute]\nthreads = {options.threads}\n{tables}')
    home = attrs.evolve(Home.under(folder), cache=Home.find().cache)
    unused = [] if options.latency else [Speech]
    unused += [Language] if options.routes else []
    runtime = Runtime(profile.load(str(file), home), home, without=[Transcriber, *unused])
    runtime.get(Router if options.routes else Pipeline)
    async with runtime.running():
        print(f"{len(runtime.get(Gate).tools)} tools, on {processor()}")
        if options.routes or options.latency:
            await (routes if options.routes else latency)(runtime, cases)
        else:
            await judge(runtime, cases, options.only)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("set", choices=["development", "held_back"])
    parser.add_argument("--routes", action="store_true")
    parser.add_argument("--latency", action="store_true")
    parser.add_argument(
        "--only", default="", metavar="PATTERN", help="just the requests that match"
    )
    parser.add_argument("--part", nargs=2, type=int, default=(1, 1), metavar=("K", "OF"))
    parser.add_argument("--threads", type=int, default=0, help="1 suits a busy machine")
    parser.add_argument("--without", nargs="*", default=[], metavar="PLUGIN")
    with tempfile.TemporaryDirectory() as scratch:
        anyio.run(main, parser.parse_args(), Path(scratch))
