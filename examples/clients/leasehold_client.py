"""A client for `leasehold elect --socket PATH`. Copy this file, or try it: python3 leasehold_client.py PATH"""

import contextlib
import json
import os
import queue
import signal
import socket
import sys
import threading
import time
from collections.abc import Iterator
from dataclasses import dataclass, field

RECONNECT_SECONDS = 0.2


@dataclass
class Term:
    """One spell of leading. Send its token with every write."""

    token: int
    slot: int | None
    until_ns: int
    stopping: bool = False
    over: bool = False
    pid: int = field(default_factory=os.getpid)

    def remaining(self) -> float:
        """The seconds for which no other replica can lead. It reads the clock, so it is right after a pause."""
        if self.over or self.pid != os.getpid():
            return 0
        return max(0, self.until_ns - time.clock_gettime_ns(time.CLOCK_BOOTTIME)) / 1e9

    def may_start(self, seconds: float) -> bool:
        """Whether to start a piece of work that takes at most so long."""
        return not self.stopping and self.remaining() > seconds


def terms(path: str) -> Iterator[Term]:
    """Yields each term. The Lease is kept until the loop's body ends, so leave no work running after it.

    Waits for the sidecar if it is not there. Raises ConnectionError if the sidecar has another client.
    """
    while True:
        with socket.socket(socket.AF_UNIX) as connection:
            if _connect(connection, path):
                yield from _terms_on(connection)
        time.sleep(RECONNECT_SECONDS)


def _connect(connection: socket.socket, path: str) -> bool:
    try:
        connection.connect(path)
    except (FileNotFoundError, ConnectionRefusedError):
        return False
    return True


def _terms_on(connection: socket.socket) -> Iterator[Term]:
    news: queue.SimpleQueue[Term | ConnectionError | None] = queue.SimpleQueue()
    threading.Thread(target=_read, args=(connection, news), daemon=True).start()
    pid = os.getpid()
    try:
        while isinstance(item := news.get(), Term):
            try:
                yield item
            finally:
                item.over = True
            with contextlib.suppress(ConnectionError):
                connection.sendall(json.dumps({"request": "drained", "token": item.token}).encode() + b"\n")
        if item is not None:
            raise item
    finally:
        if pid == os.getpid():  # A forked child must leave its parent connected.
            connection.shutdown(socket.SHUT_RDWR)


def _read(connection: socket.socket, news: queue.SimpleQueue[Term | ConnectionError | None]) -> None:
    term = Term(0, None, 0)
    with contextlib.suppress(OSError, ValueError), connection.makefile("rb") as lines:
        for message in map(json.loads, lines):
            if message["event"] == "started_leading":
                term = Term(message["token"], message.get("slot"), message["until_boottime_ns"])
                news.put(term)
            elif message["event"] == "extended":
                term.until_ns = message["until_boottime_ns"]
            elif message["event"] == "stopping":
                term.stopping = True
            elif message["event"] == "stopped_leading":
                term.over = True
            elif message["event"] == "refused":
                news.put(ConnectionError(message["detail"]))
    term.stopping = True  # The sidecar has gone, so the term will not be extended.
    news.put(None)


def main() -> None:
    # Exiting closes the socket, which hands the Lease over. As PID 1, Python would ignore SIGTERM.
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())
    for term in terms(sys.argv[1]):
        while term.may_start(1.0):
            print(f"begin {term.token}", flush=True)
            time.sleep(0.2)  # Your work goes here.
            print(f"end {term.token}", flush=True)


if __name__ == "__main__":
    main()
