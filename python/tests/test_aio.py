import asyncio
import functools
import threading
import time

import pytest
from conftest import PATIENCE, eventually

import leasehold
from leasehold import aio


def in_a_loop(test):
    @functools.wraps(test)
    def run(*arguments, **keywords):
        asyncio.run(asyncio.wait_for(test(*arguments, **keywords), PATIENCE))

    return run


@in_a_loop
async def test_a_task_may_finish_at_a_stop_and_is_cancelled_at_a_loss(sandbox):
    seen, go_on = asyncio.Queue(), asyncio.Event()

    async def work(term):
        seen.put_nowait("started")
        try:
            await go_on.wait()
            seen.put_nowait("finished")
        except asyncio.CancelledError:
            seen.put_nowait("cancelled")
            raise

    async with aio.Elector("x", store=sandbox, identity="a") as elector:
        running = asyncio.create_task(elector.run(work))
        assert await seen.get() == "started"
        sandbox.expire("x")
        assert await seen.get() == "cancelled"
        sandbox.advance(20)
        assert await seen.get() == "started"
        running.cancel()
        await elector.term.idle_for()
        assert sandbox.holder("x") == "a"
        go_on.set()
        with pytest.raises(asyncio.CancelledError):
            await running
        assert seen.get_nowait() == "finished"
    assert sandbox.holder("x") == ""


@in_a_loop
async def test_a_task_that_ignores_a_stop_is_cancelled_and_the_lease_released(sandbox):
    async def work(term):
        elector.stop()
        await asyncio.Event().wait()

    async with aio.Elector("x", store=sandbox) as elector:
        await elector.run(work, cancel_after="10ms")
    assert sandbox.holder("x") == ""


@in_a_loop
async def test_a_break_leaves_no_guard_behind(sandbox):
    async with aio.Slots("x", 1, store=sandbox) as slots:
        sandbox.advance(3)
        terms = slots.terms()
        async for slot, term in terms:
            assert slot == 0 and await term.idle_for(0)
            break
    assert sandbox.holder("x-slot-0") == ""


@in_a_loop
async def test_what_an_electors_task_raises_comes_out_of_run(sandbox):
    async def work(term):
        raise OSError("no disk")

    async with aio.Elector("x", store=sandbox) as elector:
        with pytest.raises(OSError, match="no disk"):
            await elector.run(work)
    assert sandbox.holder("x") == ""


@in_a_loop
async def test_each_shard_has_a_task_on_one_member(sandbox):
    working = {}

    async def work(shard, term):
        assert working.setdefault(shard, term) is term
        await term.idle_for()
        del working[shard]

    async def settle(condition):
        while not condition():
            sandbox.advance(1)
            await asyncio.sleep(0.01)

    async with aio.Shards("x", 300, store=sandbox) as first:
        running = asyncio.create_task(first.run(work))
        await settle(lambda: len(working) == 300)
        async with aio.Shards("x", 300, store=sandbox) as second:
            also_running = asyncio.create_task(second.run(work))
            await settle(lambda: len(second.owned()) == 150 and working == first.owned() | second.owned())
        await also_running
        await settle(lambda: len(working) == 300)
        assert 'failures_total{group="x"} 0' in first.metrics()
    await running
    assert not working


@in_a_loop
async def test_a_job_and_a_schedule(sandbox):
    runs = asyncio.Queue()

    async def work(*arguments):
        runs.put_nowait(arguments)

    for expected in (True, False):
        async with aio.Job("job", "k", store=sandbox) as job:
            assert await job.run(work) is expected
    assert runs.qsize() == 1 and runs.get_nowait()
    async with aio.Schedule("schedule", 60, store=sandbox) as schedule:
        running = asyncio.create_task(schedule.run(work))
        await asyncio.to_thread(sandbox.advance, 150)
        assert [(await runs.get())[0].minute for _ in range(2)] == [1, 2]
    await running


@in_a_loop
async def test_an_observer_waits_for_a_leader(sandbox):
    async with aio.Observer("x", store=sandbox) as observer:
        assert await observer.wait_for_leader(0.001) is None
        change = asyncio.ensure_future(anext(observer.changes()))
        async with aio.Elector("x", store=sandbox, identity="a"):
            assert await change == ("a", "")


@in_a_loop
async def test_a_loop_that_hangs_gives_its_term_up_and_takes_none_until_it_runs(tmp_path, caplog):
    settings = dict(store=leasehold.files(tmp_path), lease_duration=2, renew_deadline=1.5, retry_period=0.1)
    async with aio.Elector("x", hung_after=0.5, **settings) as elector:
        async for term in elector.terms():
            with leasehold.Elector("x", **settings) as rival:
                assert rival.wait_for_term(PATIENCE) and not term.valid
            break
        with leasehold.Observer("x", store=settings["store"]) as observer:
            eventually(lambda: observer.leader is None)
            time.sleep(0.5)  # Five retry periods, in which it must not claim.
            assert observer.leader is None
        assert (await elector.wait_for_term()).token > term.token
    assert "the event loop has not run for 500ms" in caplog.text


@in_a_loop
async def test_a_replica_whose_loop_has_died_makes_way(sandbox, caplog):
    async def loop():
        async for _ in elector.terms():
            raise OSError("no disk")

    async with aio.Elector("x", store=sandbox) as elector:
        await asyncio.wait([asyncio.create_task(loop())])
        sandbox.advance(60)
        assert sandbox.holder("x") == "" and "no disk" in caplog.text


@pytest.mark.parametrize("cancel_after", [None, 0])
@in_a_loop
async def test_a_call_on_a_thread_holds_the_release_back(sandbox, cancel_after):
    began, go_on = threading.Event(), threading.Event()

    async def work(term):
        to_thread = asyncio.to_thread if cancel_after is None else term.to_thread
        await to_thread(lambda: began.set() or go_on.wait(PATIENCE))

    async with aio.Job("x", "k", store=sandbox, identity="a") as job:
        running = asyncio.create_task(job.run(work, cancel_after=cancel_after))
        await asyncio.to_thread(began.wait)
        job.stop()
        assert not await job.wait(0.3) and sandbox.holder("x") == "a"
        go_on.set()
        with pytest.raises(leasehold.Error, match="stopped before"):
            await running
    assert sandbox.holder("x") == ""


@in_a_loop
async def test_a_stray_cancellation_of_the_work_is_an_error(sandbox):
    async def work(term):
        raise asyncio.CancelledError

    async with aio.Elector("x", store=sandbox) as elector:
        with pytest.raises(leasehold.Error, match="ended by CancelledError"):
            await elector.run(work)


@in_a_loop
async def test_a_stray_cancellation_fails_only_its_own_tick(sandbox, caplog):
    ticks = []

    async def work(tick, term):
        ticks.append(tick.minute)
        raise asyncio.CancelledError

    async with aio.Schedule("x", 60, store=sandbox) as schedule:
        running = asyncio.create_task(schedule.run(work))
        await asyncio.to_thread(sandbox.advance, 150)
    await running
    assert ticks == [1, 2] and "ended by CancelledError" in caplog.text


@in_a_loop
async def test_a_tick_that_is_cancelled_with_every_other_task_has_not_failed(tmp_path, caplog):
    runs = asyncio.Queue()

    async def work(tick, term):
        runs.put_nowait((tick, asyncio.current_task()))
        await asyncio.Event().wait()

    async def first_tick():
        async with aio.Schedule("x", 0.1, missed="all", store=leasehold.files(tmp_path)) as schedule:
            running = asyncio.create_task(schedule.run(work))
            tick, working = await runs.get()
            for task in (working, running):  # As at the end of asyncio.run(), in the worse order.
                task.cancel()
            await asyncio.wait([running])
        return tick

    assert await first_tick() == await first_tick() and "has failed" not in caplog.text


@pytest.mark.parametrize("work, cure", [
    (lambda term: term.to_thread(asyncio.sleep, 0), "has not run"),
    (lambda term: None, "async def"),
])
@in_a_loop
async def test_work_of_the_wrong_form_is_not_recorded_as_done(sandbox, work, cure):
    async with aio.Job("x", "k", store=sandbox) as job:
        with pytest.raises(TypeError, match=cure):
            await job.run(work)
    async with aio.Job("x", "k", store=sandbox) as job:
        assert await job.run(lambda term: asyncio.sleep(0))


def test_a_recipe_goes_on_in_a_second_loop(tmp_path):
    elector = asyncio.run(aio.Elector("x", store=leasehold.files(tmp_path)).start())
    assert asyncio.run(elector.wait_for_term(PATIENCE))
    asyncio.run(elector.close())
