"""Follows the application's work in a recipe's terms: what holds a release back, and what its end means."""

from __future__ import annotations

import contextlib
import threading
from collections.abc import Iterator
from dataclasses import dataclass

from . import _native
from ._native import Error, Handle
from ._recipe import AnyTerm, Recipe
from ._term import BaseTerm, logger


@dataclass(eq=False)
class Body:
    """The work of one term, while it runs."""

    term: BaseTerm
    owner: object
    """Its task, or else its thread."""
    thread: threading.Thread
    guard: Handle | None = None


class WorkingRecipe(Recipe[AnyTerm]):
    def __post_init__(self) -> None:
        super().__post_init__()
        self._bodies: set[Body] = set()
        self._workers: set[object] = set()
        # The two reasons to take no term.
        self._is_withdrawn = self._lacks_worker = False

    @contextlib.contextmanager
    def _loop_body(self, term: AnyTerm, owner: object) -> Iterator[bool]:
        """Holds the release back. Gives False if it is too late for that, and so for the work."""
        body = Body(term, owner, threading.current_thread())
        try:
            self._bodies.add(body)
            body.guard = _native.keep(term._handle)
            yield body.guard is not None
            if not (term.stopping or self._starts_runs or self._stop_asked):
                logger.info("the work of %r has returned, and is not started again until the next term", self)
        finally:
            self._end_body(body)

    def _end_body(self, body: Body) -> None:
        if body.guard is not None:
            _native.term_let_go(body.guard)
        self._bodies.discard(body)

    def _leave_loops_of(self, owner: object) -> None:
        """They are over, even if something still refers to their iterators."""
        for body in tuple(self._bodies):
            if body.owner == owner:
                self._end_body(body)

    def _is_working(self, owner: object) -> bool:
        return any(body.owner == owner for body in tuple(self._bodies))

    def _worker_came(self, owner: object) -> bool:
        """A loop, a thread or a task has begun to take the terms. Returns False if it has done so before."""
        is_new = owner not in self._workers
        self._workers.add(owner)
        if self._lacks_worker:
            self._lacks_worker = False
            self._apply_withdrawal()
        return is_new

    def _was_last_worker(self, owner: object) -> bool:
        """It has ended."""
        self._workers.discard(owner)
        return self._opened is not None and not (self._workers or self._ending or self._stop_asked)

    def _make_way(self, dead_owner: object, error: BaseException | None = None) -> None:
        logger.warning("the loop over the terms of %r has ended, so it withdraws until another begins", self,
                       exc_info=error)
        self._leave_loops_of(dead_owner)
        self._lacks_worker = True
        self._apply_withdrawal()

    def _apply_withdrawal(self) -> None:
        (_native.withdraw if self._is_withdrawn or self._lacks_worker else _native.rejoin)(self._handle)

    @contextlib.contextmanager
    def _attempt(self, term: AnyTerm, owner: object) -> Iterator[bool]:
        """Goes round the work that run() does in one term. The guard goes first, since a report ends a run."""
        try:
            with self._loop_body(term, owner) as kept:
                yield kept
        except Exception as error:
            self._work_failed(term, error)
        except BaseException as error:
            # Such as a cancellation, or sys.exit() on a shard's thread. The term must not go on with no work.
            if not term.stopping:
                self._work_was_interrupted(term, error)
            raise
        else:
            self._work_returned(term)

    def _work_returned(self, term: AnyTerm) -> None:
        pass

    def _ended_by(self, error: BaseException) -> Error:
        return Error(f"the work of {self!r} was ended by {type(error).__name__}.", "stopped")

    def _work_was_interrupted(self, term: AnyTerm, error: BaseException) -> None:
        self._failure = self._failure or self._ended_by(error)
        self._failure_was_raised = True
        self.stop()
        _native.term_let_go(term._handle)

    def _work_failed(self, term: AnyTerm, error: Exception) -> None:
        self._failure = self._failure or error
        self.stop()
