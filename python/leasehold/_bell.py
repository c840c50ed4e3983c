"""Lets threads and event loops wait for the same change."""

from __future__ import annotations

import contextlib
import math
import queue
import threading
import time
from collections.abc import Callable
from typing import TypeVar

from ._native import Duration, seconds

Found = TypeVar("Found")


def seconds_to_wait(timeout: Duration | None) -> float:
    return math.inf if timeout is None else seconds("the time to wait", timeout)


class Bell:
    """It takes no lock, so neither a signal handler nor a forked child can find one held."""

    def __init__(self) -> None:
        self.listeners: set[Callable[[], None]] = set()

    def ring(self) -> None:
        for listener in tuple(self.listeners):
            listener()

    def wait_for(self, look: Callable[[], Found], timeout: Duration | None = None) -> Found:
        """Looks at once and after each ring. Returns the first result that is true, or else the last."""
        deadline = time.monotonic() + seconds_to_wait(timeout)
        rings: queue.SimpleQueue[None] = queue.SimpleQueue()

        def listener() -> None:
            rings.put(None)

        try:
            self.listeners.add(listener)
            while not (found := look()) and (left := deadline - time.monotonic()) > 0:
                # The kernel may give a signal to another thread, and then only a return from here runs its handler.
                longest = 0.5 if threading.current_thread() is threading.main_thread() else threading.TIMEOUT_MAX
                with contextlib.suppress(queue.Empty):
                    rings.get(timeout=min(left, longest))
            return found
        finally:
            self.listeners.discard(listener)
