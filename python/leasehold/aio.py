"""The recipes for asyncio. Each runs on the event loop that starts it, and gives its terms up if that hangs."""

from __future__ import annotations

import asyncio
import contextlib
import contextvars
import inspect
import math
from collections.abc import AsyncIterator, Awaitable, Callable
from datetime import datetime
from typing import ParamSpec, TypeVar

from . import _kinds, _native
from ._bell import Bell, Found, seconds_to_wait
from ._kinds import Leader
from ._native import Duration
from ._stores import LONG_CLOSE_SECONDS
from ._term import RENEWAL_POLL_SECONDS, BaseTerm
from ._work import WorkingRecipe

__all__ = ["Elector", "Job", "Observer", "Schedule", "Shards", "Slots", "Term"]

_Self = TypeVar("_Self", bound="_Async")
_Arguments = ParamSpec("_Arguments")


def _on_this_loop(callback: Callable[[], object]) -> Callable[[], None]:
    loop = asyncio.get_running_loop()

    def listener() -> None:
        with contextlib.suppress(RuntimeError):  # The loop has closed.
            loop.call_soon_threadsafe(callback)

    return listener


async def _wait_for(bell: Bell, look: Callable[[], Found], timeout: Duration | None = None) -> Found:
    """As Bell.wait_for()."""
    loop = asyncio.get_running_loop()
    rung, over = asyncio.Event(), asyncio.Event()

    def time_is_up() -> None:
        over.set()
        rung.set()

    listener = _on_this_loop(rung.set)
    seconds = seconds_to_wait(timeout)
    timer = None if seconds == math.inf else loop.call_later(seconds, time_is_up)
    try:
        bell.listeners.add(listener)
        while not (found := look()) and not over.is_set():
            await rung.wait()
            rung.clear()
        return found
    finally:
        bell.listeners.discard(listener)
        if timer is not None:
            timer.cancel()


class Term(BaseTerm):
    """One spell of leadership, of owning a slot or a shard, or of running a job. Safe from any thread."""

    async def idle_for(self, duration: Duration | None = None) -> bool:
        """Waits between two pieces of work, and returns whether another may start. A stop or a loss ends the wait."""
        return not await _wait_for(self._bell, lambda: self.stopping, duration)

    async def to_thread(self, function: Callable[_Arguments, Found], /, *arguments: _Arguments.args,
                        **keywords: _Arguments.kwargs) -> Found:
        """As asyncio.to_thread(), but a cancellation waits for the call to return, and so does the release."""
        context = contextvars.copy_context()

        def call() -> Found:
            found = context.run(function, *arguments, **keywords)
            if inspect.iscoroutine(found):
                found.close()
                raise TypeError("the function gave a coroutine, so it has not run. Await it without to_thread().")
            return found

        # A future, since asyncio.run() cancels every task when it ends.
        result = asyncio.get_running_loop().run_in_executor(None, call)
        cancellation = None
        while not result.done():
            try:
                await asyncio.wait([result])
            except asyncio.CancelledError as error:
                cancellation = error
        if cancellation is not None:
            raise cancellation from result.exception()
        return result.result()

    async def _may_resume(self) -> bool:
        needed = self._take_lack()
        while needed is not None and await self.idle_for(RENEWAL_POLL_SECONDS):
            if self.remaining > needed:
                return True
        return False


class _Supervisor:
    """Cancels a term's task, once: when the term is over, or `cancel_after` seconds after a stop has begun."""

    def __init__(self, task: asyncio.Task[None], term: Term, cancel_after: float) -> None:
        self._task, self._term, self._cancel_after = task, term, cancel_after
        self._stop_began = math.inf
        self._timer: asyncio.TimerHandle | None = None
        self._is_over = False
        self._listener = _on_this_loop(self._look)
        term._bell.listeners.add(self._listener)
        task.add_done_callback(self._on_done)
        self._look()

    def _look(self) -> None:
        if self._is_over or not self._term.stopping:
            return
        loop = self._task.get_loop()
        self._stop_began = min(self._stop_began, loop.time())
        left = self._stop_began + self._cancel_after - loop.time()
        if self._timer is not None:
            self._timer.cancel()
        if left > 0 and self._term.valid:
            self._timer = loop.call_later(min(left, 0.1), self._look)  # No event tells of the end of a run's term.
        else:
            self._is_over = True
            self._task.cancel()

    def _on_done(self, _: object) -> None:
        self._is_over = True
        self._term._bell.listeners.discard(self._listener)
        if self._timer is not None:
            self._timer.cancel()


class _Async(WorkingRecipe[Term]):
    _usual_hung_after = "15s"
    _loop: asyncio.AbstractEventLoop | None = None

    async def start(self: _Self) -> _Self:
        """For where an `async with` block does not fit. Raises Error for bad settings."""
        self._open()
        self._read_on_this_loop()
        self._settle()
        return self

    async def close(self) -> None:
        """Stops, and waits for the drain and the release. From inside the work, it only stops."""
        await self._close(raises=True)

    async def wait(self, timeout: Duration | None = None) -> bool:
        """Waits for the recipe to end, and returns whether it has. It does not begin a stop."""
        await self._wait_for(lambda: None, timeout)
        return bool(self._ending)

    async def __aenter__(self: _Self) -> _Self:
        return await self.start()

    async def __aexit__(self, kind: type[BaseException] | None, *_: object) -> None:
        self._leave_loops_of(asyncio.current_task())
        await self._close(raises=kind is None)

    async def _close(self, raises: bool) -> None:
        self.stop()
        if self._opened and self.store and not self._is_working(asyncio.current_task()):
            self._drop_idle_runs()
            self._read_on_this_loop()
            while not await _wait_for(self._bell, lambda: self._ending, LONG_CLOSE_SECONDS):
                self.store._hurry()
            self._after_close(raises)

    def _read_on_this_loop(self) -> None:
        """Unless another does so still."""
        if self._ending or self._loop is not None and not self._loop.is_closed():
            return
        descriptor = _native.descriptor(self._handle)
        loop = self._loop = asyncio.get_running_loop()

        def read() -> None:
            try:
                self._read_events()
            finally:
                if self._ending:
                    loop.remove_reader(descriptor)

        loop.add_reader(descriptor, read)

    def _on_worker_done(self, task: asyncio.Task[object]) -> None:
        # A task that has returned may have handed its term on.
        if self._was_last_worker(task) and (task.cancelled() or task.exception()):
            self._make_way(task, None if task.cancelled() else task.exception())

    def _term_type(self) -> type[Term]:
        return Term

    async def _wait_for(self, look: Callable[[], Found | None], timeout: Duration | None = None) -> Found | None:
        """None at the time-out, or once the recipe has ended."""
        self._before_wait()
        self._read_on_this_loop()
        found = await _wait_for(self._bell, lambda: self._unless_ended(look), timeout)
        self._raise_failure()
        return found[0] if found else None

    async def _each_term(self, shape: Callable[[Term], Found]) -> AsyncIterator[Found]:
        with self._feed() as feed:
            if (task := asyncio.current_task()) and self._worker_came(task):
                task.add_done_callback(self._on_worker_done)
            while term := await self._wait_for(feed.take):
                with self._loop_body(term, asyncio.current_task()) as goes_on:
                    while goes_on:
                        yield shape(term)
                        goes_on = await term._may_resume()

    async def _perform(self, work: Callable[[Term], Awaitable[object]], term: Term) -> None:
        with self._attempt(term, asyncio.current_task()) as goes_on:
            while goes_on:
                await self._call(work, term)
                goes_on = await term._may_resume()

    async def _call(self, work: Callable[[Term], Awaitable[object]], term: Term) -> None:
        if not inspect.isawaitable(result := work(term)):
            raise TypeError("the work gave nothing to await, so it does not count as done. Write it with `async def`, "
                            "and make blocking calls with `await term.to_thread()`.")
        try:
            await result
        except asyncio.CancelledError as error:
            await asyncio.sleep(0)  # If run() has been cancelled too, it now stops the recipe.
            if term.stopping or self._stop_asked:
                raise
            raise self._ended_by(error) from error  # As when it awaits a task that it has cancelled.

    async def _run(self, work: Callable[[Term], Awaitable[object]], cancel_after: Duration | None) -> None:
        seconds = seconds_to_wait(cancel_after)
        tasks: set[asyncio.Task[None]] = set()
        with self._feed() as feed:
            try:
                self._worker_came(asyncio.current_task())
                while term := await self._wait_for(feed.take):
                    task = asyncio.create_task(self._perform(work, term))
                    _Supervisor(task, term, seconds)
                    tasks.add(task)
                    task.add_done_callback(tasks.discard)
            finally:
                self.stop()  # Or it would hold terms in which nobody works.
                if tasks:
                    await asyncio.wait(tasks)


class Elector(_kinds.Elector[Term], _Async):
    """Campaigns for the Lease `name`, so that one replica leads."""

    def terms(self) -> AsyncIterator[Term]:
        """Yields each term, until the elector stops. The release waits for the body, which is never cancelled."""
        return self._each_term(lambda term: term)

    async def run(self, work: Callable[[Term], Awaitable[object]], *,
                  cancel_after: Duration | None = None) -> None:
        """Runs `work` as a task in each term, until the elector stops. What it raises stops the elector.

        The task is cancelled when its term is lost, or if it is given, `cancel_after` after a stop has begun.
        """
        await self._run(work, cancel_after)

    async def wait_for_term(self, timeout: Duration | None = None) -> Term | None:
        """A term in which work may start. None after `timeout`, or once the elector has ended."""
        return await self._wait_for(lambda: self._usable(0), timeout)


class Observer(_kinds.Observer[Term], _Async):
    """Follows who holds the Lease `name`. It never writes."""

    async def wait_for_leader(self, timeout: Duration | None = None) -> Leader | None:
        """None after `timeout`, or once the observer has ended."""
        return await self._wait_for(lambda: self.leader, timeout)

    async def changes(self) -> AsyncIterator[Leader | None]:
        """Yields the leader whenever it, or what it publishes, has changed. None stands for nobody."""
        known = None
        while change := await self._wait_for(lambda: self._leader_unless(known)):
            known = change[0]
            yield known


class Slots(_kinds.Slots[Term], _Async):
    """Takes one of `count` slots, so that at most that many replicas work at a time."""

    def terms(self) -> AsyncIterator[tuple[int, Term]]:
        """As Elector.terms(), with each term's slot."""
        return self._each_term(lambda term: (term._key, term))

    async def run(self, work: Callable[[int, Term], Awaitable[object]], *,
                  cancel_after: Duration | None = None) -> None:
        """As Elector.run(), with each term's slot."""
        await self._run(lambda term: work(term._key, term), cancel_after)


class Shards(_kinds.Shards[Term], _Async):
    """Joins the group `name`, which shares out `count` shards so that each has at most one owner."""

    async def run(self, work: Callable[[int, Term], Awaitable[object]], *,
                  cancel_after: Duration | None = None) -> None:
        """As Elector.run(), with a task for each shard. What one raises is logged, and its shard is given up."""
        await self._run(lambda term: work(term._key, term), cancel_after)

    async def wait_for_term(self, shard: int, timeout: Duration | None = None) -> Term | None:
        """A term on that shard in which work may start. None after `timeout`, or once this member has ended."""
        self._check_shard(shard)
        return await self._wait_for(lambda: self._usable(shard), timeout)


class Job(_kinds.Job[Term], _Async):
    """Has the job for `key` done once, although every replica starts it."""

    async def run(self, work: Callable[[Term], Awaitable[object]], *, cancel_after: Duration | None = None) -> bool:
        """Waits until the job is done. Returns True if `work` did it.

        Work that returns after it was told to stop does not count. What it raises is raised here, unrecorded.
        """
        await self._run(work, cancel_after)
        return self._was_done_here()


class Schedule(_kinds.Schedule[Term], _Async):
    """Has one replica run each tick: each multiple of `period` since 1970 in UTC, plus `offset`."""

    async def run(self, work: Callable[[datetime, Term], Awaitable[object]], *,
                  cancel_after: Duration | None = None) -> None:
        """Runs `work` as a task for each tick that falls to this replica, until it stops.

        What it raises is logged, and the tick counts as done.
        """
        await self._run(lambda term: work(self._tick_of(term), term), cancel_after)
