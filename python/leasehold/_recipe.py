"""Opens a recipe, and turns its events into terms. Waiting is left to the blocking and the asyncio form."""

from __future__ import annotations

import contextlib
import dataclasses
import logging
import math
import select
import threading
import time
import traceback
from collections.abc import Callable, Iterator
from dataclasses import KW_ONLY, dataclass
from typing import ClassVar, Generic, TypeVar

from . import _native, _process
from ._bell import Bell, Found
from ._native import Duration, Error, Event, EventType, Handle
from ._stores import Store, kubernetes
from ._term import BaseTerm, logger

AnyTerm = TypeVar("AnyTerm", bound=BaseTerm)

# So that thousands of shards which start together do not hold an event loop up.
EVENTS_AT_A_TIME = 200


class Feed(Generic[AnyTerm]):
    """The terms that one loop has not been given yet."""

    def __init__(self, terms: dict[int, AnyTerm]) -> None:
        self.waiting = dict(terms)

    def take(self) -> AnyTerm | None:
        return self.waiting.popitem()[1] if self.waiting else None


@dataclass(eq=False, repr=False)
class Recipe(Generic[AnyTerm]):
    name: str
    _: KW_ONLY
    store: Store | None = None
    lease_duration: Duration | None = None
    renew_deadline: Duration | None = None
    retry_period: Duration | None = None

    _kind: ClassVar[str]
    # Fields that the C API takes as arguments.
    _arguments: ClassVar[tuple[str, ...]] = ()
    _starts_runs: ClassVar[bool] = False
    _usual_hung_after: ClassVar[str | None] = None

    def __post_init__(self) -> None:
        self._opened: Handle | None = None
        self._stop_asked = False
        self._bell = Bell()
        self._reading = threading.RLock()
        self._terms: dict[int, AnyTerm] = {}
        self._feeds: set[Feed[AnyTerm]] = set()
        self._ending = ""
        self._failure: BaseException | None = None
        self._failure_was_raised = False
        self._is_inherited = False

    def __repr__(self) -> str:
        return f"<{type(self).__name__} {self.name!r}>"

    def stop(self) -> None:
        """Begins to leave for good, and returns at once. Safe from any thread, and from a signal handler."""
        self._stop_asked = True
        if self._opened:
            _native.stop(self._opened)

    @property
    def trouble(self) -> str:
        """What is going wrong with the store at present, or ""."""
        return self._get("trouble")

    @property
    def stuck(self) -> str:
        """Why only a restart would help, or "". For a liveness probe."""
        return self._get("stuck")

    def metrics(self) -> str:
        """In Prometheus' text format."""
        return self._get("metrics")

    @property
    def _handle(self) -> Handle:
        if self._opened is None:
            raise Error(f"{self!r} has not started. Use it in a `with` block, or call start(), with `await` under "
                        "asyncio.")
        return self._opened

    def _get(self, what: str) -> str:
        return _native.texts_from(_native.get, self._handle, what.encode())[0]

    def _term_type(self) -> type[AnyTerm]:
        raise NotImplementedError

    def _options(self) -> dict[str, object]:
        options: dict[str, object] = {}
        for field in dataclasses.fields(self):
            value = getattr(self, field.name)
            is_duration = "Duration" in str(field.type) and (value is not None or field.name in self._arguments)
            options[field.name] = _native.duration(field.name, value) if is_duration else value
        return options | {"log": "events", "log_level": "debug" if logger.isEnabledFor(logging.DEBUG) else "info"}

    def _open(self) -> None:
        if self._opened is not None:
            raise Error(f"{self!r} runs only once. Make another to run again.", "already_run")
        store = kubernetes() if self.store is None else self.store
        if not isinstance(store, Store):
            raise Error(f"store is {store!r}. Give leasehold.kubernetes(), leasehold.nomad() or leasehold.files(path).")
        self.store = store
        options = self._options()
        del options["store"]
        arguments = [
            _native.uint32(name, getattr(self, name)) if name == "count" else _native.text(name, options[name])
            for name in ("name", *self._arguments)
        ]
        rest = [each for each in options.items() if each[0] not in ("name", *self._arguments)]
        self._opened = _native.open_recipe(self._kind, [store._handle, *arguments], rest)
        self._most_time = float(self._get("renew_deadline"))
        _process.enter(self)
        if self._stop_asked:
            self.stop()

    def _settle(self) -> None:
        # A sandbox would stand still for a run that cannot begin before run() is called.
        if self.store is not None and not self._is_inherited and (self._ending or not self._starts_runs):
            self.store._settle()

    def _read_until(self, deadline: float = math.inf) -> None:
        poller = select.poll()
        poller.register(_native.descriptor(self._handle), select.POLLIN)
        while not self._ending and (left := deadline - time.monotonic()) > 0:
            poller.poll(None if left == math.inf else left * 1000)
            self._read_events()

    def _read_events(self) -> bool:
        """Does not wait. Returns whether there may be more."""
        with self._reading:
            try:
                for _ in range(EVENTS_AT_A_TIME):
                    if self._ending or (event := _native.next_event(self._handle)) is None:
                        return False
                    self._on_event(event)
                return True
            finally:
                self._bell.ring()

    def _on_event(self, event: Event) -> None:
        if event.type == EventType.STARTED:
            term = self._term_type()(event.term, event.token, event.key, event.tick, self._most_time)
            self._terms[event.key] = term
            if not self._starts_runs or self._stop_asked and not self._feeds:
                _native.term_let_go(event.term)  # Whoever works in it takes a guard of their own.
            for feed in tuple(self._feeds):
                feed.waiting[event.key] = term
            self._bell.ring()
        elif event.type in (EventType.STOPPING, EventType.STOPPED):
            term = self._terms.pop(event.key) if event.type == EventType.STOPPED else self._terms[event.key]
            _native.term_let_go(term._handle)
            term._bell.ring()
        elif event.type == EventType.LOG:
            try:
                logger.log(logging.getLevelName(event.level.upper()), "%s", event.message)
            except Exception:  # From a filter or a handler. The other events must still be read.
                traceback.print_exc()
        elif event.type == EventType.FINISHED:
            self._failure = self._failure or event.error
            try:
                _process.leave(self)
            finally:
                self._ending = event.reason
                while self._terms:
                    self._terms.popitem()[1]._bell.ring()

    def _disown(self) -> None:
        """In a forked child."""
        self._is_inherited = True
        self._ending = "stopped"
        self._reading = threading.RLock()
        self._bell = Bell()

    def _before_wait(self) -> None:
        if self._handle and self._is_inherited:
            logger.warning("%r was started before this process was forked, so it does nothing here. Start another "
                           "after the fork.", self)

    def _unless_ended(self, look: Callable[[], Found | None]) -> tuple[Found | None] | None:
        """For a wait that ends with what `look` finds, or with None once the recipe has ended."""
        if self._ending:
            return (None,)
        return None if (found := look()) is None else (found,)

    @contextlib.contextmanager
    def _feed(self) -> Iterator[Feed[AnyTerm]]:
        with self._reading:
            if self._failure_was_raised:
                raise Error(f"{self!r} has failed and stopped. Make another to run again.", "already_run")
            if self._starts_runs and self._feeds:
                raise Error(f"{self!r} is being run already, and its runs must not overlap. Call run() once.")
            feed = Feed(self._terms)
            self._feeds.add(feed)
        try:
            yield feed
        finally:
            with self._reading:
                self._feeds.discard(feed)
            self._drop_idle_runs()

    def _drop_idle_runs(self) -> None:
        """A run that nobody will perform must not hold a stop up."""
        with self._reading:
            for term in self._terms.values() if self._starts_runs and self._stop_asked and not self._feeds else ():
                _native.term_let_go(term._handle)

    def _raise_failure(self) -> None:
        if self._ending and self._failure is not None:
            self._failure_was_raised = True
            raise self._failure

    def _after_close(self, raises: bool) -> None:
        _process.restore_sigterm()
        self._settle()
        if raises and not self._failure_was_raised:
            self._raise_failure()
