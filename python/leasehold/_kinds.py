"""Each kind of recipe, with its options and all that it does without waiting. docs/c.md explains the options."""

from __future__ import annotations

import contextlib
import math
from dataclasses import KW_ONLY, dataclass
from datetime import datetime, timedelta, timezone
from typing import Literal, NamedTuple

from . import _native
from ._native import Duration, Error
from ._recipe import AnyTerm
from ._stores import File
from ._term import BaseTerm, logger
from ._work import WorkingRecipe


class Leader(NamedTuple):
    """Who holds a Lease, a slot or a shard. It can be out of date, so never act as the holder on it."""

    identity: str
    value: str
    """What it publishes, such as its address."""


def shard_for(key: str | bytes, count: int) -> int:
    """The shard that a key belongs to. Text is taken as UTF-8. The mapping never changes."""
    if not isinstance(key, (str, bytes)):
        raise Error(f"the key is of the type {type(key).__name__}. Give text or bytes, as str(key) does.")
    return _native.shard_for(key.encode() if isinstance(key, str) else key, count)


def _holder(handle: _native.Handle, index: int = 0) -> Leader | None:
    identity, value = _native.texts_from(_native.holder, handle, _native.uint32("the index", index), count=2)
    return Leader(identity, value) if identity else None


def _unless_just_stopped() -> contextlib.suppress:
    """The reader lets go of a run that is stopping, which then cannot be reported."""
    return contextlib.suppress(Error)


def _fail(term: BaseTerm, error: Exception) -> None:
    # Its text could be anything, and the Lease's Events would show it.
    with _unless_just_stopped():
        _native.term_fail(term._handle, type(error).__name__.encode())


@dataclass(eq=False, repr=False)
class Observer(WorkingRecipe[AnyTerm]):
    _kind = "observer"

    @property
    def leader(self) -> Leader | None:
        """None until the first answer, and while nobody leads."""
        return _holder(self._handle)

    def _leader_unless(self, known: Leader | None) -> tuple[Leader | None] | None:
        return None if (leader := self.leader) == known else (leader,)


@dataclass(eq=False, repr=False, kw_only=True)
class Holder(WorkingRecipe[AnyTerm]):
    identity: str = ""
    """By default the host's name and a random suffix, which this shows once the recipe has started."""
    value: str | None = None
    drain_timeout: Duration | None = None
    start_withdrawn: bool | None = None
    ride_out: Duration | None = None
    peer_address: str | None = None
    witness_directory: File | None = None
    hung_after: Duration | None = None

    def withdraw(self) -> None:
        """Says that this replica is unfit: its terms drain, and it takes no more until rejoin()."""
        self._is_withdrawn = True
        self._apply_withdrawal()

    def rejoin(self) -> None:
        """Takes terms again."""
        self._is_withdrawn = False
        self._apply_withdrawal()

    def _options(self) -> dict[str, object]:
        options = super()._options() | {"identity": self.identity or None}
        if self._lacks_worker:
            options["start_withdrawn"] = True
        if self.hung_after in (None, math.inf):
            options["hung_after"] = self._usual_hung_after if self.hung_after is None else None
        return options

    def _open(self) -> None:
        self._is_withdrawn = bool(self.start_withdrawn)
        super()._open()
        self.identity = self._get("identity")

    def _valid_terms(self) -> dict[int, AnyTerm]:
        return {key: term for key, term in self._terms.copy().items() if term.valid}

    def _usable(self, key: int) -> AnyTerm | None:
        term = self._terms.get(key)
        return term if term is not None and not term.stopping else None


class Publisher(Holder[AnyTerm]):
    def publish(self, value: str) -> None:
        """Replaces `value`, which the others then see."""
        _native.set_option(self._handle, b"value", _native.text("value", value))
        self.value = value


@dataclass(eq=False, repr=False, kw_only=True)
class Campaigner(Publisher[AnyTerm]):
    priority: int | None = None
    after_loss: Literal["campaign_again", "end_run"] | None = None
    without_coordination: Literal["wait", "fall_back"] | None = None

    @property
    def leader(self) -> Leader | None:
        """Who leads, perhaps this replica."""
        return _holder(self._handle)

    def step_down(self, heir: str = "") -> None:
        """Drains and releases, but campaigns on. `heir` is the identity that should lead next."""
        _native.step_down(self._handle, _native.text("heir", heir))

    def set_priority(self, priority: int) -> None:
        """The leader makes way for a strictly higher one."""
        _native.set_option(self._handle, b"priority", _native.text("priority", priority))
        self.priority = priority


@dataclass(eq=False, repr=False)
class Elector(Campaigner[AnyTerm]):
    _kind = "elector"

    @property
    def term(self) -> AnyTerm | None:
        """The term that is valid at this instant, if any. Only work under its keep() holds the release back."""
        return self._valid_terms().get(0)

    @property
    def leading(self) -> bool:
        """Whether there is a valid term."""
        return self.term is not None


@dataclass(eq=False, repr=False)
class Slots(Holder[AnyTerm]):
    count: int
    _: KW_ONLY
    after_loss: Literal["campaign_again", "end_run"] | None = None

    _kind = "slots"
    _arguments = ("count",)

    @property
    def slot(self) -> tuple[int, AnyTerm] | None:
        """The slot on which this replica has a valid term, with that term."""
        return next(iter(self._valid_terms().items()), None)

    def holder(self, slot: int) -> Leader | None:
        """Who has that slot, perhaps this replica."""
        return _holder(self._handle, slot)

    def step_down(self) -> None:
        """Drains and releases, and then waits for a slot again."""
        _native.step_down(self._handle, None)


@dataclass(eq=False, repr=False)
class Shards(Publisher[AnyTerm]):
    count: int
    _: KW_ONLY
    rebalance_after: Duration | None = None
    observe_only: bool | None = None

    _kind = "shards"
    _arguments = ("count",)

    def shard_for(self, key: str | bytes) -> int:
        """The shard that a key belongs to."""
        return shard_for(key, self.count)

    def term(self, shard: int) -> AnyTerm | None:
        """This member's term on that shard, if it has one that is valid."""
        self._check_shard(shard)
        term = self._terms.get(shard)
        return term if term is not None and term.valid else None

    def owned(self) -> dict[int, AnyTerm]:
        """Every shard on which this member has a valid term."""
        return self._valid_terms()

    def owner(self, shard: int) -> Leader | None:
        """Whom the group gives that shard to, perhaps this member."""
        return _holder(self._handle, shard)

    def give_up(self, shard: int, why: str = "give_up()") -> None:
        """Says that the shard's work fails here, so that it goes to another member. `why` is for the log."""
        if term := self.term(shard):
            _native.term_fail(term._handle, _native.text("why", why))

    def _check_shard(self, shard: int) -> None:
        _native.uint32("the shard", shard, self.count)

    def _work_failed(self, term: AnyTerm, error: Exception) -> None:
        logger.error("the work of shard %d of %r has failed", term._key, self.name, exc_info=error)
        _fail(term, error)

    def _work_was_interrupted(self, term: AnyTerm, error: BaseException) -> None:
        self.give_up(term._key, type(error).__name__)


class Runner(Campaigner[AnyTerm]):
    _starts_runs = True

    def _open(self) -> None:
        # Until run(), it would only keep the others from the work.
        self._lacks_worker = self._opened is None and not getattr(self.store, "_waits_for_runs", False)
        super()._open()

    def _work_returned(self, term: AnyTerm) -> None:
        # Whether work that was told to stop had finished cannot be known.
        if not term.stopping:
            with _unless_just_stopped():
                _native.term_succeed(term._handle)

    def _work_failed(self, term: AnyTerm, error: Exception) -> None:
        if term.stopping:
            logger.warning("a run of %r has failed after it was told to stop", self.name, exc_info=error)
        else:
            self._run_failed(error)
            _fail(term, error)

    def _run_failed(self, error: Exception) -> None:
        logger.error("a run of %r has failed", self.name, exc_info=error)


@dataclass(eq=False, repr=False)
class Job(Runner[AnyTerm]):
    key: str

    _kind = "job"
    _arguments = ("key",)

    def _run_failed(self, error: Exception) -> None:
        self._failure = error

    def _was_done_here(self) -> bool:
        if self._ending not in ("done_here", "done_elsewhere"):
            raise Error(f"{self!r} was stopped before the job was done.", "stopped")
        return self._ending == "done_here"


@dataclass(eq=False, repr=False)
class Schedule(Runner[AnyTerm]):
    period: Duration
    _: KW_ONLY
    offset: Duration | None = None
    missed: Literal["latest", "all", "none"] | None = None
    max_run: Duration | None = None
    finish_within: Duration | None = None

    _kind = "schedule"
    _arguments = ("period",)

    @staticmethod
    def _tick_of(term: BaseTerm) -> datetime:
        return datetime.fromtimestamp(0, timezone.utc) + timedelta(microseconds=term._tick)
