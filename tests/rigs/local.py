"""Fixtures for the local call, on a private sound server."""

from contextlib import asynccontextmanager

import anyio
import pytest
from omni_call_local.frontend import LocalCall
from rigs.pulse import PROGRAMS, Pulse

from omni_core.activity import Activity, Notice
from omni_core.tasks import task_group
from omni_core.testing import (
    LoudnessVoiceActivity,
    ScriptedLanguage,
    ScriptedSpeech,
    ScriptedTranscriber,
    scripted_runtime,
)


@pytest.fixture
def pulse(program, monkeypatch):
    for name in PROGRAMS:
        program(name)
    with Pulse() as pulse:
        for name, value in pulse.env.items():
            monkeypatch.setenv(name, value)
        yield pulse


class Local:
    """A running local call, and all that it has published."""

    def __init__(self, runtime):
        self.runtime = runtime
        runtime.frontends()
        self.frontend = runtime.get(LocalCall)
        self.activity = runtime.get(Activity)
        self.events = []
        self.times = {}  # of the newest event of each type

    @property
    def call(self):
        return self.frontend.call

    def all(self, kind):
        return [event for event in self.events if isinstance(event, kind)]

    def notices(self, about):
        words = {"microphone": "Listening", "loudspeaker": "Speaking"}
        starts = (words[about], f"There is no {about}")
        return [notice.text for notice in self.all(Notice) if notice.text.startswith(starts)]

    async def until(self, condition, seconds=30):
        deadline = anyio.current_time() + seconds
        while not (result := condition()):
            assert anyio.current_time() < deadline, f"not in {seconds} s: {self.events}"
            await anyio.sleep(0.02)
        return result

    async def follow(self, feed):
        async for happening in feed:
            self.events.append(happening.event)
            self.times[type(happening.event)] = anyio.current_time()


@pytest.fixture
def local_call(pulse, home):
    """Opens a call. Roles that are not given are scripted."""

    @asynccontextmanager
    async def run(*given, plugins=None, call=None, **settings):
        scripted = (
            ScriptedLanguage("Done."),
            ScriptedSpeech(),
            ScriptedTranscriber(),
            LoudnessVoiceActivity(),
        )
        local_settings = {"wake_up_s": 0} | settings
        tables = {"plugins": {"call_local": local_settings, **(plugins or {})}, "call": call or {}}
        runtime = scripted_runtime(home, *given, *scripted, tables=tables)
        local = Local(runtime)
        with local.activity.watch() as feed:
            async with task_group() as tasks:
                tasks.start_soon(local.follow, feed)
                async with runtime.running():
                    await anyio.sleep(0.05)
                    yield local
                tasks.cancel_scope.cancel()

    return run
