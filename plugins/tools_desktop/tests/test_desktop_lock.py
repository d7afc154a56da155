"""Each desktop's lock, with the bus scripted."""

from contextlib import asynccontextmanager
from types import SimpleNamespace

import anyio
import pytest
from omni_tools_desktop import grant as grants
from omni_tools_desktop.errors import BusError
from omni_tools_desktop.settings import Settings
from omni_tools_desktop.view import Watcher

from omni_core.contracts import GrantEnded
from omni_core.tasks import task_group


@pytest.mark.parametrize("saver", ["org.gnome.Shell.ScreenShield", "org.mate.ScreenSaver"])
async def test_a_lock_ends_a_grant_though_no_step_is_taken(home, monkeypatch, saver):
    active, published = {saver: False}, []

    async def call(to, method, **how):
        if to[0] not in active:
            raise BusError("Nothing has that name.")
        return active[to[0]]

    @asynccontextmanager
    async def watching():
        accessibility = SimpleNamespace(bus=None)
        yield Watcher(SimpleNamespace(call=call), accessibility, display=SimpleNamespace())

    monkeypatch.setattr(grants, "watching", watching)
    monkeypatch.setattr(grants, "CHECK_S", 0.01)
    activity = SimpleNamespace(publish=lambda source, event: published.append(event))
    grant = grants.Grant(Settings(), home, activity, None, lambda: None)
    with anyio.fail_after(20):
        async with task_group() as tasks:
            await tasks.start(grant.hold, "owner", 600, 5)
            await anyio.sleep(0.05)
            assert grant.live
            active[saver] = True
    assert published[-1] == GrantEnded("locked")
