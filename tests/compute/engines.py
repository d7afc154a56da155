"""An engine for real worker processes to run."""

import os
import signal
import time

from omni_core.compute import Interrupted, interrupt_requested
from omni_core.errors import InvalidInput, ModelError


class Engine:
    def __init__(self, broken_if=None):
        if broken_if and broken_if.exists():
            raise ModelError("The weights are gone.")
        self._notes = []

    def note(self, *words):
        print("Native libraries print.", flush=True)
        self._notes += words
        return self._notes

    def pid(self):
        return os.getpid()

    def variable(self, name):
        return os.environ.get(name)

    def refuse(self):
        raise InvalidInput("Not that.")

    def divide(self):
        return 1 / 0

    def die(self):
        os.kill(os.getpid(), signal.SIGKILL)

    def toil(self, begun):
        """The first time, this goes on until it is interrupted."""
        if begun.exists():
            return self.note("finished")
        begun.touch()
        while not interrupt_requested():
            time.sleep(0.005)
        self.note("interrupted")
        raise Interrupted

    def hang(self, begun):
        begun.touch()
        time.sleep(600)
