"""The real `omni` command on a terminal of its own."""

import os
import select
import subprocess
import sys
from contextlib import contextmanager

from rigs import process

# Makes the terminal on standard input the process's own, as a shell would have.
TAKE_TERMINAL = (
    "import os, runpy; os.login_tty(os.dup(0)); runpy.run_module('omni_core', None, '__main__')"
)


@contextmanager
def on_a_terminal(home, *arguments):
    """A command, or else `omni run`, with functions to type at it and to wait for its output."""
    ours, theirs = os.openpty()
    unread = bytearray()

    def expect(text):
        while text.encode() not in unread:
            assert select.select([ours], [], [], 60)[0], f"no {text!r} in {unread.decode()}"
            unread.extend(os.read(ours, 4096))
        read = unread[: unread.index(text.encode()) + len(text)]
        del unread[: len(read)]
        return read.decode(errors="replace")

    command = [sys.executable, "-c", TAKE_TERMINAL, *(arguments or ["run"])]
    streams = dict.fromkeys(("stdin", "stdout", "stderr"), theirs)
    with subprocess.Popen(command, env=process.environment(home), **streams) as run:
        try:
            yield lambda keys: os.write(ours, keys), expect
            if not arguments:
                os.write(ours, b"\x03")
            assert run.wait(30) == 0
        finally:
            run.kill()
            os.close(ours)
            os.close(theirs)
