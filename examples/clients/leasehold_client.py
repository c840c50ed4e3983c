"""A client for `leasehold elect --socket PATH`. Copy this file, or try it: python3 leasehold_client.py PATH"""

import contextlib
import json
import os
import queue
import select
import signal
import socket
import sys
import threading
import time
from collections.abc import Iterator
from dataclasses import dataclass, field
from types import FrameType
from typing import Any

RECONNECT_SECONDS = 0.2
# How often the socket is checked, which bounds the age of a line that is found there.
CHECK_SECONDS = 0.1
# How long a program with no SIGTERM handler may run on after its loop has ended.
EXIT_SECONDS = 2


@dataclass
class Term:
    """One spell of leading. Send its token with every write. In another process it has no time left."""

    token: int
    slot: int | None
    until_ns: int
    stopping: bool = False
    over: bool = False
    pid: int = field(default_factory=os.getpid)

    def remaining(self) -> float:
        """The seconds for which no other replica can lead. It reads the clock, so it is right after a pause."""
        # A long call into C keeps the reading thread from running.
        for connection in tuple(_connections):
            connection.read()
        if self.over or self.pid != os.getpid():
            return 0
        return max(0, self.until_ns - _boottime_ns()) / 1e9

    def may_start(self, seconds: float) -> bool:
        """Whether to start a piece of work that takes at most so long."""
        return self.remaining() > seconds and not self.stopping


def terms(path: str) -> Iterator[Term]:
    """Yields each term. The Lease is kept until the loop's body ends, so leave no work running after it.

    In the main thread, SIGTERM stops the term, and ends the loop after its body. Waits for the sidecar if it is not
    there. Raises ConnectionError if the sidecar has another client, or if its deadlines are of no use on this clock.
    """
    pid = os.getpid()
    with _Sigterm() as sigterm:
        while not sigterm.came:
            with contextlib.closing(_Connection(path)) as connection:
                sigterm.connection = connection
                while not sigterm.came and (term := connection.next_term()):
                    try:
                        yield term
                    except GeneratorExit:  # A break or an exception, which may have cut a batch short.
                        if sigterm.raised or _has_children():
                            connection.owes_drained = False
                        raise
                    finally:
                        term.over = True
                    if pid != os.getpid():  # A forked child cannot speak for its parent.
                        return
                    connection.say_drained()
            if not sigterm.came:
                time.sleep(RECONNECT_SECONDS)


def _boottime_ns() -> int:
    return time.clock_gettime_ns(time.CLOCK_BOOTTIME)


def _has_children() -> bool:
    try:
        os.waitid(os.P_ALL, 0, os.WEXITED | os.WNOHANG | os.WNOWAIT)
    except ChildProcessError:
        return False
    return True


class _Lag:
    """How far our clock is behind the sidecar's, as it can be in another time namespace."""

    def __init__(self) -> None:
        self._least = 0
        self._most = sys.maxsize

    def learn(self, sidecar_ns: int, earliest_ns: int, latest_ns: int) -> None:
        """The sidecar's clock showed the first time while ours was between the other two."""
        self._least = max(self._least, sidecar_ns - latest_ns)
        self._most = min(self._most, sidecar_ns - earliest_ns)

    def at_worst_ns(self) -> int:
        clocks_agree = self._least == 0 and self._most < 2 * CHECK_SECONDS * 1e9
        return 0 if clocks_agree else max(self._least, self._most)


class _Connection:
    """Reads on while the work runs, and keeps the newest Term up to date."""

    def __init__(self, path: str) -> None:
        self.owes_drained = False
        self._term = Term(0, None, 0)
        self._news: queue.SimpleQueue[Term | ConnectionError | None] = queue.SimpleQueue()
        self._lock = threading.RLock()
        self._partial = b""
        self._lag = _Lag()
        # When we last became ready for a term, and when we last found nothing to read.
        self._ready_ns = self._quiet_ns = _boottime_ns()
        self._open = False
        self._socket = socket.socket(socket.AF_UNIX)
        _connections.add(self)
        try:
            self._socket.connect(path)
        except OSError as error:
            self.close()
            if not isinstance(error, (FileNotFoundError, ConnectionRefusedError)):
                raise
            return
        self._socket.setblocking(False)
        self._open = True
        threading.Thread(target=self._keep_reading, args=(self._socket.fileno(),), daemon=True).start()

    def next_term(self) -> Term | None:
        item = self._news.get()
        if isinstance(item, ConnectionError):
            raise item
        return item

    def stop(self) -> None:
        self._term.stopping = True
        self._news.put(None)

    def say_drained(self) -> None:
        if self.owes_drained:
            self.owes_drained = False
            self._ready_ns = _boottime_ns()
            with contextlib.suppress(OSError):
                line = json.dumps({"request": "drained", "token": self._term.token}) + "\n"
                self._socket.sendall(line.encode(), socket.MSG_NOSIGNAL)

    def close(self) -> None:
        if self in _connections:
            with self._lock:
                self.read()  # A term that has only just arrived is given back too.
                self.say_drained()
                with contextlib.suppress(OSError):
                    self._socket.shutdown(socket.SHUT_RDWR)
                self.let_go()

    def let_go(self) -> None:
        """Closes this process's descriptor, and tells the sidecar nothing."""
        _connections.discard(self)
        self._open = False
        self._socket.close()
        self.stop()

    def read(self) -> None:
        """Takes in all that has arrived, without waiting."""
        with self._lock:
            while self._open:
                before_ns = _boottime_ns()
                try:
                    received = self._socket.recv(65536)
                except BlockingIOError:
                    self._quiet_ns = before_ns
                    return
                except ConnectionError:
                    received = b""
                *lines, self._partial = (self._partial + received).split(b"\n")
                for line in lines:
                    self._on_event(json.loads(line))
                if not received:  # The sidecar has gone, so the term will not be extended.
                    self._open = False
                    self.stop()

    def _keep_reading(self, descriptor: int) -> None:
        poller = select.poll()
        poller.register(descriptor, select.POLLIN)
        try:
            while self._open:
                poller.poll(CHECK_SECONDS * 1000)
                self.read()
        finally:
            self.stop()

    def _on_event(self, message: dict[str, Any]) -> None:
        if message["event"] == "started_leading":
            self._term = Term(message["token"], message.get("slot"), self._deadline_ns(message))
            self.owes_drained = True
            self._news.put(self._term if message["until_boottime_ns"] > self._ready_ns else ConnectionError(
                "this process's CLOCK_BOOTTIME is ahead of the sidecar's, so every term seems to be over. "
                "Run both in one time namespace."))
        elif message["event"] == "extended":
            self._term.until_ns = self._deadline_ns(message)
        elif message["event"] == "stopping":
            self._term.stopping = True
        elif message["event"] == "stopped_leading":
            self._term.over = True
        elif message["event"] == "refused":
            self._news.put(ConnectionError(message["detail"]))

    def _deadline_ns(self, message: dict[str, Any]) -> int:
        self._lag.learn(message.get("now_boottime_ns", 0), self._quiet_ns, _boottime_ns())
        return int(message["until_boottime_ns"]) - self._lag.at_worst_ns()


class _Sigterm:
    """Turns SIGTERM into a stop. Python would otherwise die in mid-batch, or as PID 1 ignore it."""

    def __init__(self) -> None:
        self.came = False
        # The program's own handler has raised an exception, as sys.exit() does.
        self.raised = False
        self.connection: _Connection | None = None
        self.previous = signal.getsignal(signal.SIGTERM)

    def __enter__(self) -> "_Sigterm":
        if self.previous not in (signal.SIG_IGN, None):
            with contextlib.suppress(ValueError):  # Only the main thread can handle signals.
                signal.signal(signal.SIGTERM, self)
        return self

    def __exit__(self, *_: object) -> None:
        if isinstance(handler := signal.getsignal(signal.SIGTERM), _Sigterm) and handler is self:
            with contextlib.suppress(ValueError):
                signal.signal(signal.SIGTERM, self.previous)
        if self.came and self.previous == signal.SIG_DFL:
            # Other threads, or the code after the loop, must not make the program outlive the signal.
            timer = threading.Timer(EXIT_SECONDS, os._exit, [128 + signal.SIGTERM])
            timer.daemon = True
            if threading.main_thread().is_alive():
                timer.start()

    def __call__(self, number: int, frame: FrameType | None) -> None:
        self.came = True
        if self.connection:
            self.connection.stop()
        if callable(self.previous):
            self.raised = True
            self.previous(number, frame)
            self.raised = False


def _after_fork() -> None:
    """A child must not keep its parent's socket open, and must still die of SIGTERM."""
    for connection in tuple(_connections):
        connection.let_go()
    while isinstance(handler := signal.getsignal(signal.SIGTERM), _Sigterm):
        signal.signal(signal.SIGTERM, handler.previous)


_connections: set[_Connection] = set()
os.register_at_fork(after_in_child=_after_fork)


def main() -> None:
    for term in terms(sys.argv[1]):
        while term.may_start(1.0):
            print(f"begin {term.token}", flush=True)
            time.sleep(0.2)  # Your work goes here.
            print(f"end {term.token}", flush=True)


if __name__ == "__main__":
    main()
