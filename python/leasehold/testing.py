"""A cluster in memory, on a clock that the test moves."""

from __future__ import annotations

import contextlib
import threading
import time
from collections.abc import Iterator
from typing import Any

from . import _native, _process
from ._native import Duration
from ._stores import Store
from ._work import Body, WorkingRecipe

__all__ = ["Sandbox"]


class Sandbox(Store):
    """A store for tests, on which the real recipes run. A rival is just another recipe on the same sandbox.

    Its time moves only in advance() and expire(). When a method here returns, or a recipe has started or closed, every
    term and leader is up to date. The work still runs in real time, and so does Term.idle_for().
    """

    # So that a test need not wait for a thread to reach run() before it moves the time.
    _waits_for_runs = True

    def __init__(self) -> None:
        super().__init__("sandbox")

    def advance(self, duration: Duration = 0) -> None:
        """Lets every recipe do all that it would in that time.

        Time stands still, for up to a second, for each run of a job or a schedule and for work that drains on another
        thread.
        """
        left = _native.seconds("the time to advance", duration)
        awaited: set[Body] = set()
        self._do("advance", "0s")
        self._await_drains(awaited)
        while left > 0:
            step = min(left, 1) if any(recipe._workers for recipe in self._recipes()) else left
            self._do("advance", _native.duration("the time to advance", step))
            self._await_drains(awaited)
            left -= step

    def skip(self, duration: Duration) -> None:
        """Moves the time of day alone, which begins at midnight on 1 January 2030. A schedule sees it at a renewal."""
        self._do("skip", _native.duration("the time to skip", duration))

    def expire(self, name: str) -> None:
        """Cuts off whoever holds that Lease, those slots or those shards, until their terms are lost."""
        self._do("expire", name)

    def crash(self, identity: str) -> None:
        """Ends that replica's recipes at once, with no release."""
        self._do("crash", identity)

    def holder(self, name: str) -> str:
        """The identity that the Lease names, or ""."""
        return self._do("holder", name)

    def outage(self) -> contextlib.AbstractContextManager[None]:
        """Takes the store away from all replicas during a `with` block."""
        return self._fault("outage", "")

    def partition(self, identity: str) -> contextlib.AbstractContextManager[None]:
        """The same, for one replica."""
        return self._fault("partition", identity)

    @contextlib.contextmanager
    def _fault(self, kind: str, identity: str) -> Iterator[None]:
        self._do(f"begin_{kind}", identity)
        try:
            yield
        finally:
            self._do(f"end_{kind}", identity)

    def _recipes(self) -> list[WorkingRecipe[Any]]:
        running = tuple(_process.running)
        return [recipe for recipe in running if isinstance(recipe, WorkingRecipe) and recipe.store is self]

    def _do(self, action: str, argument: str) -> str:
        text = _native.text(f"the argument of {action}", argument)
        (answer,) = _native.texts_from(_native.sandbox_do, self._handle, action.encode(), text)
        for recipe in self._recipes():
            while recipe._read_events():
                pass
        return answer

    def _await_drains(self, awaited: set[Body]) -> None:
        deadline = time.monotonic() + 1
        for recipe in self._recipes():
            for body in tuple(recipe._bodies):
                if body.term.stopping and body.thread != threading.current_thread():
                    while body in recipe._bodies and body not in awaited and time.monotonic() < deadline:
                        time.sleep(0.001)
                    awaited.add(body)
                    self._do("advance", "0s")

    def _hurry(self) -> None:
        self.advance("10m")

    def _settle(self) -> None:
        self.advance()
