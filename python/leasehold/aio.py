"""The recipes for asyncio. Each runs on the event loop that starts it, and gives its terms up if that hangs."""

from __future__ import annotations

import asyncio
import contextlib
import math
from collections.abc import AsyncIterator, Awaitable, Callable
from datetime import datetime
from typing import TypeVar

from . import _kinds, _native
from ._bell import Bell, Found
from ._kinds import Leader
from ._native import Event, Handle
from ._recipe import Recipe
from ._stores import LONG_CLOSE_SECONDS
from ._term import RENEWAL_POLL_SECONDS, BaseTerm

__all__ = ["Elector", "Job", "Observer", "Schedule", "Shards", "Slots", "Term"]

_Self = TypeVar("_Self", bound="_Async")

_FINISH_WITHIN_SECONDS = 5.0


def _on_this_loop(callback: Callable[[], object]) -> Callable[[], None]:
    loop = asyncio.get_running_loop()

    def listener() -> None:
        with contextlib.suppress(RuntimeError):  # The loop has closed.
            loop.call_soon_threadsafe(callback)

    return listener


async def _wait_for(bell: Bell, look: Callable[[], Found], timeout: float | None = None) -> Found:
    """As Bell.wait_for()."""
    loop = asyncio.get_running_loop()
    rung, over = asyncio.Event(), asyncio.Event()

    def time_is_up() -> None:
        over.set()
        rung.set()

    listener = _on_this_loop(rung.set)
    timer = None if timeout is None or timeout == math.inf else loop.call_later(timeout, time_is_up)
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

    async def idle_for(self, seconds: float | None = None) -> bool:
        """Waits between two pieces of work, and returns whether another may start. A stop or a loss ends the wait."""
        return not await _wait_for(self._bell, lambda: self.stopping, seconds)

    async def _may_resume(self) -> bool:
        needed = self._take_lack()
        while needed is not None and await self.idle_for(RENEWAL_POLL_SECONDS):
            if self.remaining > needed:
                return True
        return False


class _Supervisor:
    """Cancels a term's task, once: when the term is lost, or `finish_within` after a stop has begun."""

    def __init__(self, task: asyncio.Task[None], term: Term, guard: Handle, finish_within: float) -> None:
        self._task, self._term, self._guard, self._finish_within = task, term, guard, finish_within
        self._timer: asyncio.TimerHandle | None = None
        self._is_over = False
        self._listener = _on_this_loop(self._look)
        term._bell.listeners.add(self._listener)
        task.add_done_callback(self._on_done)
        self._look()

    def _look(self) -> None:
        if not self._term.valid:
            self._cancel()
        elif self._term.stopping and self._timer is None and not self._is_over:
            self._timer = self._task.get_loop().call_later(self._finish_within, self._cancel)

    def _cancel(self) -> None:
        if not self._is_over:
            self._is_over = True
            self._task.cancel()

    def _on_done(self, _: object) -> None:
        self._is_over = True
        self._term._bell.listeners.discard(self._listener)
        if self._timer is not None:
            self._timer.cancel()
        _native.term_let_go(self._guard)  # A task that is cancelled before it starts runs none of its code.


class _Async(Recipe[Term]):
    _usual_hung_after = "15s"

    async def start(self: _Self) -> _Self:
        """For where an `async with` block does not fit. Raises Error for bad settings."""
        loop = asyncio.get_running_loop()
        self._open()
        descriptor = _native.descriptor(self._handle)

        def read() -> None:
            try:
                self._read_events()
            finally:
                if self._ending:
                    loop.remove_reader(descriptor)

        loop.add_reader(descriptor, read)
        self._settle()
        return self

    async def close(self) -> None:
        """Stops, and waits for the drain and the release. From inside the work, it only stops."""
        await self._close(raises=True)

    async def wait(self, timeout: float | None = None) -> bool:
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
            while not await _wait_for(self._bell, lambda: self._ending, LONG_CLOSE_SECONDS):
                self.store._hurry()
            self._after_close(raises)

    def _make_term(self, event: Event) -> Term:
        return Term(event.term, event.token, event.key, event.tick)

    async def _wait_for(self, look: Callable[[], Found | None], timeout: float | None = None) -> Found | None:
        """None at the time-out, or once the recipe has ended."""
        self._before_wait()
        found = await _wait_for(self._bell, lambda: self._unless_ended(look), timeout)
        self._raise_failure()
        return found[0] if found else None

    async def _each_term(self, shape: Callable[[Term], Found]) -> AsyncIterator[Found]:
        with self._feed() as feed:
            while taken := await self._wait_for(feed.take):
                term, guard = taken
                with self._loop_body(guard, asyncio.current_task()):
                    yield shape(term)
                    while await term._may_resume():
                        yield shape(term)

    async def _perform(self, work: Callable[[Term], Awaitable[object]], term: Term, guard: Handle) -> None:
        with self._attempt(term, guard, asyncio.current_task()):
            await work(term)
            while await term._may_resume():
                await work(term)

    async def _run(self, work: Callable[[Term], Awaitable[object]], finish_within: float) -> None:
        tasks: set[asyncio.Task[None]] = set()
        with self._feed() as feed:
            try:
                while taken := await self._wait_for(feed.take):
                    task = asyncio.create_task(self._perform(work, *taken))
                    _Supervisor(task, *taken, finish_within)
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
                  finish_within: float = _FINISH_WITHIN_SECONDS) -> None:
        """Runs `work` as a task in each term, until the elector stops. What it raises stops the elector.

        The task is cancelled when its term is lost, or `finish_within` seconds after a stop has begun.
        """
        await self._run(work, finish_within)

    async def wait_for_term(self, timeout: float | None = None) -> Term | None:
        """A term in which work may start. None after `timeout`, or once the elector has ended."""
        return await self._wait_for(lambda: self._usable(0), timeout)


class Observer(_kinds.Observer[Term], _Async):
    """Follows who holds the Lease `name`. It never writes."""

    async def wait_for_leader(self, timeout: float | None = None) -> Leader | None:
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
                  finish_within: float = _FINISH_WITHIN_SECONDS) -> None:
        """As Elector.run(), with each term's slot."""
        await self._run(lambda term: work(term._key, term), finish_within)


class Shards(_kinds.Shards[Term], _Async):
    """Joins the group `name`, which shares out `count` shards so that each has at most one owner."""

    async def run(self, work: Callable[[int, Term], Awaitable[object]], *,
                  finish_within: float = _FINISH_WITHIN_SECONDS) -> None:
        """As Elector.run(), with a task for each shard. What one raises is logged, and its shard is given up."""
        await self._run(lambda term: work(term._key, term), finish_within)

    async def wait_for_term(self, shard: int, timeout: float | None = None) -> Term | None:
        """A term on that shard in which work may start. None after `timeout`, or once this member has ended."""
        self.owner(shard)  # Which raises if there is no such shard.
        return await self._wait_for(lambda: self._usable(shard), timeout)


class Job(_kinds.Job[Term], _Async):
    """Has the job for `key` done once, although every replica starts it."""

    async def run(self, work: Callable[[Term], Awaitable[object]]) -> bool:
        """Waits until the job is done. Returns True if `work` did it.

        Work that is told to stop is cancelled, and does not count. What it raises is raised here, unrecorded.
        """
        await self._run(work, 0)
        return self._was_done_here()


class Schedule(_kinds.Schedule[Term], _Async):
    """Has one replica run each tick: each multiple of `period` since 1970 in UTC, plus `offset`."""

    async def run(self, work: Callable[[datetime, Term], Awaitable[object]]) -> None:
        """Runs `work` as a task for each tick that falls to this replica, until it stops.

        Work that is told to stop is cancelled. What it raises is logged, and the tick counts as done.
        """
        await self._run(lambda term: work(self._tick_of(term), term), 0)
