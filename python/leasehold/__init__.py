"""Leader election on Kubernetes, Nomad or local files. docs/python.md is the manual.

The classes here block. `leasehold.aio` has the same for asyncio, and `leasehold.testing` has a store for tests.
"""

from __future__ import annotations

import importlib
from types import ModuleType
from typing import TYPE_CHECKING

from ._blocking import Elector, Job, Observer, Schedule, Shards, Slots, Term
from ._kinds import Leader, shard_for
from ._native import Duration, Error, version
from ._stores import Store, files, kubernetes, nomad

__all__ = [
    "Duration", "Elector", "Error", "Job", "Leader", "Observer", "Schedule", "Shards", "Slots", "Store", "Term",
    "files", "kubernetes", "nomad", "shard_for",
]
__version__: str = version()

if TYPE_CHECKING:
    from . import aio as aio, testing as testing  # noqa: F401
else:
    def __getattr__(name: str) -> ModuleType:
        # On demand, since asyncio takes longer to import than all the rest.
        if name in ("aio", "testing"):
            return importlib.import_module(f"{__name__}.{name}")
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
