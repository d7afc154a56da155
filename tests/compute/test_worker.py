import anyio
import psutil
import pytest

from omni_core.compute import Lane, Scheduler, in_lane
from omni_core.errors import EngineError, InvalidInput, ModelError


async def test_errors_reach_the_caller_and_the_engine_keeps_its_state(computing, home):
    async with computing() as start:
        worker = await start()
        await worker.call("note", "kept")
        with pytest.raises(InvalidInput, match="Not that"):
            await worker.call("refuse")
        with pytest.raises(EngineError, match="divide failed: ZeroDivisionError"):
            await worker.call("divide")
        assert await worker.call("note") == ["kept"]
    assert "Native libraries print." in (home.state / "logs/test.log").read_text()


async def test_a_crash_costs_one_call(computing):
    async with computing() as start:
        worker = await start()
        with pytest.raises(EngineError, match=r"died \(SIGKILL\)"):
            await worker.call("die")
        assert not worker.ready
        assert await worker.call("note", "again") == ["again"]
        assert (worker.starts, worker.ready) == (2, True)


async def test_an_engine_that_no_longer_loads_says_why_and_recovers(
    computing, tmp_path, monkeypatch, eventually
):
    monkeypatch.setattr("omni_core.compute.worker.RETRY_S", 0.05)
    async with computing() as start:
        worker = await start("test", broken := tmp_path / "broken")
        broken.touch()
        await worker.unload()
        with pytest.raises(ModelError, match="weights are gone"):
            await worker.call("pid")
        assert not worker.ready
        broken.unlink()
        await eventually(lambda: worker.ready)
        assert await worker.call("note", "back") == ["back"]


async def test_cancelling_stops_the_step_and_the_next_call_gets_its_own_answer(
    computing, tmp_path, eventually
):
    async with computing() as start:
        worker = await start()
        async with anyio.create_task_group() as tasks:
            tasks.start_soon(worker.call, "toil", begun := tmp_path / "begun")
            await eventually(begun.exists)
            tasks.cancel_scope.cancel()
        assert await worker.call("note", "next") == ["interrupted", "next"]


async def test_a_step_that_gives_way_is_run_again_afterwards(computing, tmp_path, eventually):
    async with computing() as start:
        worker = await start()
        async with anyio.create_task_group() as tasks:
            tasks.start_soon(worker.call, "toil", begun := tmp_path / "begun")
            await eventually(begun.exists)
            with in_lane(Lane.LIVE):
                await worker.call("note", "live")
        assert await worker.call("note") == ["interrupted", "live", "finished"]


async def test_unloading_waits_for_the_job_and_the_next_call_reloads(computing):
    async with computing() as start:
        worker = await start()
        async with anyio.create_task_group() as tasks:
            with worker.held():
                tasks.start_soon(worker.unload)
                await worker.call("note", "one")
                assert await worker.call("note", "two") == ["one", "two"]
                pid = await worker.call("pid")
        assert not psutil.pid_exists(pid)
        assert (worker.ready, worker.loaded) == (True, False)
        assert await worker.call("note") == []


async def test_a_job_shut_out_by_a_live_turn_cannot_keep_that_turn_waiting(computing, monkeypatch):
    monkeypatch.setattr("omni_core.compute.worker.STALL_S", 0.05)

    async def shut_out():
        with pytest.raises(EngineError, match="try again"):
            await worker.call("pid")

    async with computing(scheduler := Scheduler()) as start, anyio.create_task_group() as tasks:
        worker = await start()
        with scheduler.reserve(Lane.LIVE):
            tasks.start_soon(shut_out)
            await anyio.wait_all_tasks_blocked()
            await worker.unload()
            assert not worker.loaded


@pytest.mark.parametrize("unloaded", [False, True])
async def test_stopping_ends_the_process_and_refuses_calls(computing, unloaded):
    async with computing() as start:
        worker = await start()
        pid = await worker.call("pid")
        if unloaded:
            await worker.unload()
    assert not psutil.pid_exists(pid)
    with pytest.raises(EngineError, match="has stopped"):
        await worker.call("pid")


async def test_an_engine_that_will_not_stop_is_replaced(
    computing, tmp_path, monkeypatch, eventually
):
    monkeypatch.setattr("omni_core.compute.link.STUCK_S", 0.05)
    async with computing() as start:
        worker = await start()
        async with anyio.create_task_group() as tasks:
            tasks.start_soon(worker.call, "hang", begun := tmp_path / "begun")
            await eventually(begun.exists)
            tasks.cancel_scope.cancel()
        await eventually(lambda: worker.starts == 2)
        assert await worker.call("note", "next") == ["next"]
