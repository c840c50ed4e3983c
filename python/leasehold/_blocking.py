"""The recipes for a program with threads. Each has one of its own, which reads its events."""

from __future__ import annotations

import contextlib
import contextvars
import inspect
import os
import threading
import weakref
from collections.abc import Callable, Iterator
from datetime import datetime
from typing import TypeVar

from . import _kinds
from ._bell import Found
from ._kinds import Leader
from ._native import Duration
from ._stores import LONG_CLOSE_SECONDS
from ._term import RENEWAL_POLL_SECONDS, BaseTerm
from ._work import WorkingRecipe

Self = TypeVar("Self", bound="Blocking")

_this_thread = threading.local()


class _Life:
    """Is collected when its thread ends."""


class _Terms(Iterator[Found]):
    """Gives its generator away to a `for`, so that leaving the loop closes that, even if this has a name."""

    def __init__(self, begin: Callable[[], Iterator[Found]]) -> None:
        self._begin = begin
        self._begun: Iterator[Found] | None = None

    def __iter__(self) -> Iterator[Found]:
        begun, self._begun = self._begun, None
        return begun or self._begin()

    def __next__(self) -> Found:
        self._begun = iter(self)
        return next(self._begun)


class Term(BaseTerm):
    """One spell of leadership, of owning a slot or a shard, or of running a job. Safe from any thread."""

    def idle_for(self, duration: Duration | None = None) -> bool:
        """Waits between two pieces of work, and returns whether another may start. A stop or a loss ends the wait."""
        return not self._bell.wait_for(lambda: self.stopping, duration)

    def _may_resume(self) -> bool:
        needed = self._take_lack()
        while needed is not None and self.idle_for(RENEWAL_POLL_SECONDS):
            if self.remaining > needed:
                return True
        return False


class Blocking(WorkingRecipe[Term]):
    _thread_of_block: threading.Thread | None = None

    def start(self: Self) -> Self:
        """For where a `with` block does not fit. Raises Error for bad settings."""
        self._open()
        threading.Thread(target=self._read_until, name=f"leasehold {self.name}", daemon=True).start()
        self._settle()
        return self

    def close(self) -> None:
        """Stops, and waits for the drain and the release. From inside the work, it only stops."""
        self._close(raises=True)

    def wait(self, timeout: Duration | None = None) -> bool:
        """Waits for the recipe to end, and returns whether it has. It does not begin a stop."""
        self._wait_for(lambda: None, timeout)
        return bool(self._ending)

    def __enter__(self: Self) -> Self:
        self._thread_of_block = threading.current_thread()
        return self.start()

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        self._leave_loops_of(threading.current_thread())
        self._close(raises=kind is None)

    def _close(self, raises: bool) -> None:
        self.stop()
        if self._opened and self.store and not self._is_working(threading.current_thread()):
            self._drop_idle_runs()
            while not self._bell.wait_for(lambda: self._ending, LONG_CLOSE_SECONDS):
                self.store._hurry()
            self._after_close(raises)

    def _term_type(self) -> type[Term]:
        return Term

    def _wait_for(self, look: Callable[[], Found | None], timeout: Duration | None = None) -> Found | None:
        """None at the time-out, or once the recipe has ended."""
        self._before_wait()
        found = self._bell.wait_for(lambda: self._unless_ended(look), timeout)
        self._raise_failure()
        return found[0] if found else None

    @contextlib.contextmanager
    def _watched_loop(self) -> Iterator[None]:
        """Makes way once the loop or its thread has ended, since a pool would hide an exception.

        An iterator cannot tell that from a `break`. So the threads are spared on which an exception ends the recipe.
        """
        thread, home, loop = threading.current_thread(), os.getpid(), object()
        if thread in (threading.main_thread(), self._thread_of_block):
            self._worker_came(thread)
            yield
            return

        def ended() -> None:
            if os.getpid() == home and self._was_last_worker(loop):
                self._make_way(thread)

        self._worker_came(loop)
        end_once = weakref.finalize(vars(_this_thread).setdefault("life", _Life()), ended)
        setattr(end_once, "atexit", False)
        try:
            yield
        finally:
            end_once()

    def _each_term(self, shape: Callable[[Term], Found]) -> Iterator[Found]:
        with self._feed() as feed, self._watched_loop():
            while term := self._wait_for(feed.take):
                with self._loop_body(term, threading.current_thread()) as goes_on:
                    while goes_on:
                        yield shape(term)
                        goes_on = term._may_resume()

    def _perform(self, work: Callable[[Term], object], term: Term) -> None:
        with self._attempt(term, threading.current_thread()) as goes_on:
            while goes_on:
                result = work(term)
                if inspect.iscoroutine(result) or inspect.isgenerator(result) or inspect.isasyncgen(result):
                    raise TypeError(f"the work gave a {type(result).__name__}, so it has not run. Give a plain "
                                    "function, or use leasehold.aio.")
                goes_on = term._may_resume()

    def _launch(self, work: Callable[[Term], object], term: Term) -> None:
        self._perform(work, term)

    def _run(self, work: Callable[[Term], object]) -> None:
        with self._feed() as feed:
            try:
                self._worker_came(threading.current_thread())
                while term := self._wait_for(feed.take):
                    self._launch(work, term)
            finally:
                self.stop()  # Or it would hold terms in which nobody works.


class Elector(_kinds.Elector[Term], Blocking):
    """Campaigns for the Lease `name`, so that one replica leads."""

    def terms(self) -> Iterator[Term]:
        """Yields each term, until the elector stops. The Lease is not released during the loop's body."""
        return _Terms(lambda: self._each_term(lambda term: term))

    def run(self, work: Callable[[Term], object]) -> None:
        """Calls `work` on this thread in each term, until the elector stops. What it raises stops the elector."""
        self._run(work)

    def wait_for_term(self, timeout: Duration | None = None) -> Term | None:
        """A term in which work may start. None after `timeout`, or once the elector has ended."""
        return self._wait_for(lambda: self._usable(0), timeout)


class Observer(_kinds.Observer[Term], Blocking):
    """Follows who holds the Lease `name`. It never writes."""

    def wait_for_leader(self, timeout: Duration | None = None) -> Leader | None:
        """None after `timeout`, or once the observer has ended."""
        return self._wait_for(lambda: self.leader, timeout)

    def changes(self) -> Iterator[Leader | None]:
        """Yields the leader whenever it, or what it publishes, has changed. None stands for nobody."""
        known = None
        while change := self._wait_for(lambda: self._leader_unless(known)):
            known = change[0]
            yield known


class Slots(_kinds.Slots[Term], Blocking):
    """Takes one of `count` slots, so that at most that many replicas work at a time."""

    def terms(self) -> Iterator[tuple[int, Term]]:
        """As Elector.terms(), with each term's slot."""
        return _Terms(lambda: self._each_term(lambda term: (term._key, term)))

    def run(self, work: Callable[[int, Term], object]) -> None:
        """As Elector.run(), with each term's slot."""
        self._run(lambda term: work(term._key, term))


class Shards(_kinds.Shards[Term], Blocking):
    """Joins the group `name`, which shares out `count` shards so that each has at most one owner."""

    def run(self, work: Callable[[int, Term], object]) -> None:
        """Calls `work` on a thread of its own in each term on each shard, until this member stops.

        What it raises is logged, and its shard goes to another member.
        """
        self._run(lambda term: work(term._key, term))

    def wait_for_term(self, shard: int, timeout: Duration | None = None) -> Term | None:
        """A term on that shard in which work may start. None after `timeout`, or once this member has ended."""
        self._check_shard(shard)
        return self._wait_for(lambda: self._usable(shard), timeout)

    def _launch(self, work: Callable[[Term], object], term: Term) -> None:
        name = f"leasehold {self.name} {term._key}"
        call = self._perform, work, term
        try:
            threading.Thread(target=contextvars.copy_context().run, args=call, name=name, daemon=True).start()
        except RuntimeError as error:
            self._work_failed(term, error)


class Job(_kinds.Job[Term], Blocking):
    """Has the job for `key` done once, although every replica starts it."""

    def run(self, work: Callable[[Term], object]) -> bool:
        """Waits until the job is done. Returns True if `work` did it, on this thread.

        Work that returns after it was told to stop does not count. What it raises is raised here, unrecorded.
        """
        self._run(work)
        return self._was_done_here()


class Schedule(_kinds.Schedule[Term], Blocking):
    """Has one replica run each tick: each multiple of `period` since 1970 in UTC, plus `offset`."""

    def run(self, work: Callable[[datetime, Term], object]) -> None:
        """Calls `work` on this thread for each tick that falls to this replica, until it stops.

        What it raises is logged, and the tick counts as done.
        """
        self._run(lambda term: work(self._tick_of(term), term))
