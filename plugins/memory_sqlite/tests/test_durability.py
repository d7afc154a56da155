"""An acknowledged fact outlasts `kill -9` and a full disk."""

import os
import random
import signal
import subprocess
import sys
import time

import anyio
import pytest
from omni_memory_sqlite.store import Store

# It forks a writer for each line that it is sent, since starting Python is the slow part.
WRITER = """
import itertools, os, resource, signal, sys, anyio, jsonschema
import omni_memory_sqlite
from omni_core.home import Home
from omni_core.testing import running_tools

async def write():
    async with running_tools(Home.find(), tables={"plugins": {"memory_sqlite": {}}}) as tools:
        for number in itertools.count():
            name = f"fact{os.getpid()}x{number}"
            receipt = await tools.call("memory_write", value=f"{name} " + "padding " * 300)
            print(os.getpid(), name if receipt.ok else receipt.result["message"], flush=True)
            if not receipt.ok:
                return

for line in sys.stdin:
    if not (child := os.fork()):
        if limit := int(line):
            signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
            resource.setrlimit(resource.RLIMIT_FSIZE, (limit, limit))
        anyio.run(write)
        os._exit(0)
    os.waitpid(child, 0)
    print("0 ended", flush=True)
"""


@pytest.fixture
def writer(home):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True, "bufsize": 1}
    with subprocess.Popen([sys.executable, "-c", WRITER], **pipes) as process:

        def run(limit=0):
            """Yields the writer's pid with each thing that it says."""
            process.stdin.write(f"{limit}\n")
            for line in iter(process.stdout.readline, "0 ended\n"):
                pid, said = line.strip().split(" ", 1)
                yield int(pid), said

        yield run


def recallable(home, names):
    async def search():
        store = Store(home, None)
        return [name for name in names if await store.search("fact", "owner", name, 1)]

    return anyio.run(search)


def test_no_acknowledged_fact_is_lost_to_a_kill_at_any_moment(home, writer):
    acknowledged, chance = [], random.Random(1)
    for _ in range(12):
        for count, (pid, name) in enumerate(writer()):
            acknowledged.append(name)
            if count == 1:
                time.sleep(chance.uniform(0, 0.02))
                os.kill(pid, signal.SIGKILL)
    assert len(acknowledged) >= 24
    assert recallable(home, acknowledged) == acknowledged


def test_with_no_room_to_write_a_fact_is_refused_and_the_rest_are_kept(home, writer):
    *acknowledged, refusal = (said for _, said in writer(limit=200_000))
    assert "disk" in refusal
    assert len(acknowledged) > 3
    assert recallable(home, acknowledged) == acknowledged
    assert len(anyio.run(Store(home, None).newest, None)) == len(acknowledged)
