"""What SIGTERM, a fork and the interpreter's exit do to the recipes that are running."""

from __future__ import annotations

import atexit
import os
import signal
import threading
import time
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from ._recipe import Recipe

LONGEST_STOP_AT_EXIT_SECONDS = 1.0

running: set[Recipe[Any]] = set()
_terminating = False


def _is_main_thread() -> bool:
    return threading.current_thread() is threading.main_thread()


def enter(recipe: Recipe[Any]) -> None:
    running.add(recipe)
    if _terminating:
        recipe.stop()
    if _is_main_thread() and signal.getsignal(signal.SIGTERM) == signal.SIG_DFL:
        signal.signal(signal.SIGTERM, _on_sigterm)


def leave(recipe: Recipe[Any]) -> None:
    """Call before anybody can see that it has ended, so that the main thread exits instead of going on."""
    running.discard(recipe)
    if _terminating and not running and signal.getsignal(signal.SIGTERM) is _on_sigterm:
        signal.pthread_kill(threading.main_thread().ident or 0, signal.SIGTERM)


def restore_sigterm() -> None:
    if not running and not _terminating and _is_main_thread() and signal.getsignal(signal.SIGTERM) is _on_sigterm:
        signal.signal(signal.SIGTERM, signal.SIG_DFL)


def _on_sigterm(number: int, _: object) -> None:
    """Lets the work drain first. leave() then sends the signal again."""
    global _terminating
    _terminating = True
    for recipe in tuple(running):
        recipe.stop()
    if not running:
        _terminating = False
        raise SystemExit(128 + number)


def _after_fork_in_child() -> None:
    global _terminating
    _terminating = False
    while running:
        running.pop()._disown()
    restore_sigterm()


def _at_exit() -> None:
    global _terminating
    _terminating = False
    deadline = time.monotonic() + LONGEST_STOP_AT_EXIT_SECONDS
    recipes = tuple(running)
    for recipe in recipes:
        recipe.stop()
    for recipe in recipes:
        recipe._read_until(deadline)  # Its own reader may be an event loop that has closed.


os.register_at_fork(after_in_child=_after_fork_in_child)
atexit.register(_at_exit)
