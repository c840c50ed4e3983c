"""Calls the C API, which leasehold.h describes."""

from __future__ import annotations

import ctypes
import enum
import math
import os
import re
import weakref
from collections.abc import Callable, Iterable
from ctypes import POINTER, byref, c_char_p, c_double, c_int, c_int64, c_size_t, c_uint32, c_uint64, c_void_p
from datetime import timedelta
from typing import Any, NamedTuple, TypeAlias

Duration: TypeAlias = float | timedelta | str
"""Seconds, a timedelta, or text such as "1m30s"."""


class Error(Exception):
    """Its text gives the cause and the cure. `code` is a word for programs, such as "invalid_options"."""

    def __init__(self, message: str, code: str = "invalid_options") -> None:
        super().__init__(message)
        self.code = code


_path = os.path.join(os.path.dirname(__file__), "libleasehold_c.so.1")
_waiting = ctypes.CDLL(_path)
# Calls through this keep the GIL, since getting it back from a busy thread would take far longer than they do.
_brief = ctypes.PyDLL(_path)


def _bind(name: str, result: Any, *arguments: Any, library: ctypes.CDLL = _brief) -> Callable[..., Any]:
    function = library[f"leasehold_{name}"]
    function.restype, function.argtypes = result, arguments
    return function


_error_code = _bind("error_code", c_char_p, c_void_p)
_error_message = _bind("error_message", c_char_p, c_void_p)
_error_free = _bind("error_free", None, c_void_p)
_text_free = _bind("text_free", None, c_char_p)


def _decode(text: bytes) -> str:
    return text.decode(errors="backslashreplace")


def _error_at(address: int) -> Error:
    return Error(_decode(_error_message(address)), _decode(_error_code(address)))


def _fallible(name: str, *arguments: Any, library: ctypes.CDLL = _brief) -> Callable[..., None]:
    function = _bind(name, c_void_p, *arguments, library=library)

    def call(*given: object) -> None:
        if address := function(*given):
            error = _error_at(address)
            _error_free(address)
            raise error

    return call


class Handle(c_void_p):
    """Frees what it points to when it is collected, so that no thread can free it under another's call."""

    def owned(self, free: Callable[[int | None], None]) -> Handle:
        # Not at exit, when a daemon thread may still be at work.
        setattr(weakref.finalize(self, free, self.value), "atexit", False)
        return self


class EventType(enum.IntEnum):
    STARTED = 1
    STOPPING = 2
    STOPPED = 3
    LEADER = 4
    LOG = 5
    FINISHED = 6


class _RawEvent(ctypes.Structure):
    _fields_ = [
        ("type", c_int), ("index", c_uint32), ("token", c_uint64), ("term", c_void_p), ("tick", c_int64),
        ("reason", c_char_p), ("identity", c_char_p), ("value", c_char_p), ("level", c_char_p), ("message", c_char_p),
        ("error", c_void_p),
    ]


class Event(NamedTuple):
    type: int
    key: int
    token: int
    term: Handle
    tick: int
    reason: str
    level: str
    message: str
    error: Error | None


_version = _bind("version", c_char_p)
_store_open = _fallible("store_open", c_char_p, c_void_p, c_void_p, library=_waiting)
_store_close = _bind("store_close", None, c_void_p, library=_waiting)
_close = _bind("close", None, c_void_p, library=_waiting)
_next_event = _fallible("next_event", c_void_p, c_double, c_void_p)
_event_free = _bind("event_free", None, c_void_p)
_term_keep = _fallible("term_keep", c_void_p, c_void_p)
_term_free = _bind("term_free", None, c_void_p)
_shard_for = _fallible("shard_for", c_char_p, c_size_t, c_uint32, c_void_p)
_openers = {
    kind: _fallible(f"open_{kind}", c_void_p, c_char_p, *own, c_void_p, c_void_p, library=_waiting)
    for kind, own in (
        ("elector", ()), ("observer", ()), ("slots", (c_uint32,)), ("shards", (c_uint32,)), ("job", (c_char_p,)),
        ("schedule", (c_char_p,)),
    )
}

sandbox_do = _fallible("sandbox_do", c_void_p, c_char_p, c_char_p, c_void_p, library=_waiting)
descriptor: Callable[[Handle], int] = _bind("fd", c_int, c_void_p)
stop = _fallible("stop", c_void_p)
step_down = _fallible("step_down", c_void_p, c_char_p)
withdraw = _fallible("withdraw", c_void_p)
rejoin = _fallible("rejoin", c_void_p)
set_option = _fallible("set", c_void_p, c_char_p, c_char_p)
get = _fallible("get", c_void_p, c_char_p, c_void_p)
holder = _fallible("holder", c_void_p, c_uint32, c_void_p, c_void_p)
# With no declared types, which make a call half as slow again. ctypes assumes an int, and passes a Handle as a pointer.
term_valid: Callable[[Handle], int] = _brief["leasehold_term_valid"]
term_stopping: Callable[[Handle], int] = _bind("term_stopping", c_int, c_void_p)
term_remaining: Callable[[Handle], float] = _bind("term_remaining", c_double, c_void_p)
term_arm_watchdog = _fallible("term_arm_watchdog", c_void_p, c_double)
term_let_go = _fallible("term_let_go", c_void_p)
term_succeed = _fallible("term_succeed", c_void_p)
term_fail = _fallible("term_fail", c_void_p, c_char_p)


def version() -> str:
    return _decode(_version())


def text(name: str, value: object) -> bytes:
    """As the C API reads it."""
    if isinstance(value, (bool, int)):
        value = str(value).lower()
    if not isinstance(value, (str, bytes, os.PathLike)):
        raise Error(f"{name} is of the type {type(value).__name__}. Give a string.")
    encoded = os.fsencode(value)
    if b"\0" in encoded:
        raise Error(f"{name} has a null character, where it would be cut short. Leave that out.")
    return encoded


_UNITS = {"ns": 1e-9, "us": 1e-6, "ms": 1e-3, "s": 1, "m": 60, "h": 3600}
_PART = rf"(\d*\.?\d+)({'|'.join(_UNITS)})"


def seconds(name: str, value: Duration) -> float:
    if isinstance(value, timedelta):
        return value.total_seconds()
    if isinstance(value, (int, float)) and not math.isnan(value):
        return value
    if isinstance(value, str) and re.fullmatch(f"({_PART})+", value):
        return sum(float(number) * _UNITS[unit] for number, unit in re.findall(_PART, value))
    raise Error(f"{name} is {value!r}, which is not a duration. Give seconds, a timedelta, or text such as '1m30s'.")


def duration(name: str, value: Duration) -> str:
    return f"{seconds(name, value):.9f}s"


def uint32(name: str, number: int, end: int = 2**32) -> int:
    """ctypes would wrap it round."""
    if not isinstance(number, int) or not 0 <= number < end:
        raise Error(f"{name} is {number!r}. Give an int from 0 to {end - 1}.")
    return number


def _options(options: Iterable[tuple[str, object]]) -> object:
    words = [word for name, value in options if value is not None for word in (name.encode(), text(name, value))]
    return (c_char_p * (len(words) + 1))(*words)


def texts_from(function: Callable[..., None], *arguments: object, count: int = 1) -> list[str]:
    """Calls a function whose last `count` arguments are its results."""
    results = [c_char_p() for _ in range(count)]
    function(*arguments, *map(byref, results))
    decoded = [_decode(result.value or b"") for result in results]
    for result in results:
        _text_free(result)
    return decoded


def open_store(kind: str, options: Iterable[tuple[str, object]]) -> Handle:
    store = Handle()
    _store_open(kind.encode(), _options(options), byref(store))
    return store.owned(_store_close)


def open_recipe(kind: str, arguments: Iterable[object], options: Iterable[tuple[str, object]]) -> Handle:
    recipe = Handle()
    _openers[kind](*arguments, _options(options), byref(recipe))
    return recipe.owned(_close)


def next_event(recipe: Handle) -> Event | None:
    """Does not wait."""
    pointer = POINTER(_RawEvent)()
    _next_event(recipe, 0, byref(pointer))
    if not pointer:
        return None
    raw = pointer.contents
    term = Handle(raw.term).owned(_term_free) if raw.term else Handle()
    event = Event(raw.type, raw.index, raw.token, term, raw.tick, _decode(raw.reason), _decode(raw.level),
                  _decode(raw.message), _error_at(raw.error) if raw.error else None)
    _event_free(pointer)
    return event


def keep(term: Handle) -> Handle | None:
    kept = Handle()
    if term:
        _term_keep(term, byref(kept))
    return kept.owned(_term_free) if kept else None


def shard_for(key: bytes, count: int) -> int:
    shard = c_uint32()
    _shard_for(key, len(key), uint32("count", count), byref(shard))
    return shard.value
