"""What a term is in both forms."""

from __future__ import annotations

import contextlib
import logging
import math
from typing import Any

from . import _native
from ._bell import Bell
from ._native import Duration, Error

logger = logging.getLogger("leasehold")

RENEWAL_POLL_SECONDS = 0.02


class _Keep:
    def __init__(self, term: _native.Handle) -> None:
        self._term = term
        self._guard: _native.Handle | None = None

    def __enter__(self) -> bool:
        self._guard = _native.keep(self._term)
        return self._guard is not None

    def __exit__(self, *_: object) -> None:
        if self._guard is not None:
            _native.term_let_go(self._guard)

    def __bool__(self) -> bool:
        raise TypeError("keep() does nothing by itself. Write `with term.keep() as kept:`, and test `kept`.")


class BaseTerm:
    """One spell of leadership, of owning a slot or a shard, or of running a job. Safe from any thread."""

    def __init__(self, handle: _native.Handle, token: int, key: int = 0, tick: int = 0, most_time: float = 0) -> None:
        self.token = token
        """A fencing token, higher than that of every earlier term. Send it with each write."""
        self._handle = handle
        self._key = key
        self._tick = tick
        self._most_time = most_time
        self._bell = Bell()
        # What may_start() last refused, if that was only for want of time.
        self._lacked: float | None = None

    @property
    def valid(self) -> bool:
        """Whether the term lasts at this instant, by the clock. Once false, it stays false."""
        return _native.term_valid(self._handle) != 0

    @property
    def remaining(self) -> float:
        """The seconds for which the term is certain to last. Use it as the work's time-out."""
        return _native.term_remaining(self._handle)

    @property
    def stopping(self) -> bool:
        """Whether no more work may start, since a stop has begun or the term is over."""
        return _native.term_stopping(self._handle) != 0

    def may_start(self, duration: Duration) -> bool:
        """Whether to start a piece of work that takes at most so long. If not, return.

        If only a renewal was late, the work is started again in the same term.
        """
        seconds = _native.seconds("the time for may_start()", duration)
        if self.stopping:
            return False
        has_time = self.remaining > seconds
        self._lacked = None if has_time else seconds
        return has_time

    def keep(self) -> contextlib.AbstractContextManager[bool]:
        """Holds the release back during a `with` block. It gives False if the term is stopping: start no work then."""
        return _Keep(self._handle)

    def arm_watchdog(self, timeout: Duration) -> None:
        """Ends the term unless this is called again within so long. Call it whenever the work makes progress."""
        if self._handle:
            _native.term_arm_watchdog(self._handle, _native.seconds("timeout", timeout))

    def disarm_watchdog(self) -> None:
        """For while the work is idle."""
        self.arm_watchdog(math.inf)

    def __repr__(self) -> str:
        return f"<Term {self.token}, {'over' if not self.valid else 'stopping' if self.stopping else 'valid'}>"

    def __reduce__(self) -> tuple[Any, ...]:
        # In another process it is over, as it is after a fork.
        return _term_that_is_over, (type(self), self.token)

    def __copy__(self) -> BaseTerm:
        return self

    def __deepcopy__(self, _: object) -> BaseTerm:
        return self

    def _take_lack(self) -> float | None:
        """Call when the work has returned. If that was for want of time, this is how much it needs to start again."""
        lacked, self._lacked = self._lacked, None
        if lacked is None or self.stopping:
            return None
        if lacked >= self._most_time:
            raise Error(f"may_start({lacked:g}) can never be true, since a term is certain for at most renew_deadline, "
                        f"which is {self._most_time:g} s. Ask for less and split the work, or raise the timings.")
        logger.warning("the work has paused, since may_start(%g) found only %.3g s left. It starts again once a "
                       "renewal gives enough. If the store is well, ask for less than renew_deadline minus "
                       "retry_period.", lacked, self.remaining)
        return lacked


def _term_that_is_over(kind: type[BaseTerm], token: int) -> BaseTerm:
    return kind(_native.Handle(), token)
