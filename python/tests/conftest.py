"""tests/package/python.sh runs these on a wheel, outside the checkout."""

import os
import queue
import signal
import subprocess
import sys
import textwrap
import threading
import time
from pathlib import Path

import pytest

from leasehold.testing import Sandbox

PATIENCE = 60
PYTHON = os.environ.get("FRESH_PYTHON", sys.executable)
EXAMPLES = Path(__file__).parents[2] / "examples/python"


def eventually(condition):
    """The limit only keeps a failing test from hanging."""
    deadline = time.monotonic() + PATIENCE
    while not (result := condition()):
        assert time.monotonic() < deadline, "it did not happen"
        time.sleep(0.005)
    return result


class Program:
    def __init__(self, command, **options):
        self.process = subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True,
            start_new_session=True, preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL), **options)
        self.lines = []
        self._unread = queue.SimpleQueue()
        self._reader = threading.Thread(target=self._read, daemon=True)
        self._reader.start()

    def _read(self):
        for line in self.process.stdout:
            self.lines.append(line.rstrip())
            self._unread.put(line.rstrip())
        self._unread.put(None)

    def expect(self, text):
        while (line := self._unread.get(timeout=PATIENCE)) is not None:
            if text in line:
                return line
        pytest.fail(f"it ended without {text!r}: {self.lines}")

    def tell(self):
        print(file=self.process.stdin, flush=True)

    def signal(self, number):
        self.process.send_signal(number)

    def wait(self):
        code = self.process.wait(PATIENCE)
        self._reader.join(PATIENCE)
        return code


@pytest.fixture
def launch():
    programs = []

    def start(*command, **options):
        programs.append(Program(command, **options))
        return programs[-1]

    yield start
    for program in programs:
        if program.process.poll() is None:
            os.killpg(program.process.pid, signal.SIGKILL)
        program.process.wait()


@pytest.fixture
def script(launch, tmp_path):
    """Runs Python in which `store` is a file store that the test shares."""
    def start(code):
        file = tmp_path / f"script{len(list(tmp_path.iterdir()))}.py"
        file.write_text("import asyncio, ctypes, multiprocessing, os, signal, sys, threading, time, leasehold\n"
                        f"store = leasehold.files({str(tmp_path / 'leases')!r})\n" + textwrap.dedent(code))
        return launch(PYTHON, "-u", file)

    return start


@pytest.fixture
def sandbox():
    return Sandbox()
