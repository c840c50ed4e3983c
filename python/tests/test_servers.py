"""On a real API server and a real Nomad, which the environment names."""

import collections
import json
import random
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest
from conftest import EXAMPLES, PYTHON, eventually
from test_processes import ask

import leasehold

SERVICE = """
import asyncio, sys, time, leasehold

async def relay(shard, term):
    while term.may_start(0.5):
        began = time.monotonic()
        await asyncio.sleep(0.02)
        if term.valid:
            print("work", shard, term.token, began, time.monotonic(), flush=True)
        await term.idle_for(0.1)

async def main():
    async with leasehold.aio.Shards("killed", 32, store=getattr(leasehold, sys.argv[1])(), lease_duration=4,
                                    renew_deadline=3, retry_period=0.5, rebalance_after=0.5) as shards:
        await shards.run(relay)

asyncio.run(main())
"""

Work = collections.namedtuple("Work", "shard token began ended")


def work_of(program, since=0.0):
    rows = (line.split() for line in tuple(program.lines) if line.startswith("work "))
    return [Work(int(a), int(b), float(c), float(d)) for _, a, b, c, d in rows if float(c) > since]


@pytest.mark.parametrize("store", ["kubernetes", "nomad"])
def test_a_sharded_asyncio_service_works_on_through_kills(launch, store):
    chance = random.Random(31)
    everyone = [launch(PYTHON, "-c", SERVICE, store) for _ in range(3)]
    alive = list(everyone)

    def all_shards_are_worked():
        since = time.monotonic()
        time.sleep(0.4)
        shares = [{work.shard for work in work_of(each, since)} for each in alive]
        return all(shares) and len(set().union(*shares)) == 32

    eventually(all_shards_are_worked)
    for number in (signal.SIGKILL, signal.SIGTERM, signal.SIGKILL):
        victim = alive.pop(chance.randrange(3))
        victim.signal(number)
        assert victim.wait() == (143 if number == signal.SIGTERM else -number)
        alive.append(launch(PYTHON, "-c", SERVICE, store))
        everyone.append(alive[-1])
        eventually(all_shards_are_worked)

    history = sorted((work for each in everyone for work in work_of(each)), key=lambda work: (work.shard, work.began))
    pairs = [(one, other) for one, other in zip(history, history[1:]) if one.shard == other.shard]
    assert all(one.ended <= other.began and one.token <= other.token for one, other in pairs)
    assert sum(one.token < other.token for one, other in pairs) >= 30
    assert not any("Traceback" in line for each in everyone for line in each.lines)


def test_a_call_that_holds_the_gil_for_30_s_loses_no_term(launch):
    program = launch(PYTHON, "-c", """if True:
        import ctypes, leasehold
        with leasehold.Elector("gil") as elector:
            for term in elector.terms():
                print("holding", flush=True)
                assert ctypes.PyDLL(None).sleep(30) == 0 and term.may_start(5)
                break
    """)
    program.expect("holding")
    assert program.wait() == 0, program.lines


def test_a_stores_options_reach_the_server():
    store = leasehold.kubernetes(labels={"app": "billing"}, annotations={"note": "a=b"}, record_events=True)
    with leasehold.Elector("labelled", store=store, identity="a") as elector:
        assert elector.wait_for_term()
        command = [Path(PYTHON).parent / "leasehold", "status", "--selector=app=billing", "--output=json"]
        assert [lease["holder"] for lease in json.loads(subprocess.check_output(command))["leases"]] == ["a"]


def test_trouble_with_the_server_is_logged_without_the_credential(caplog):
    with leasehold.Elector("refused", store=leasehold.kubernetes(token="not-a-token")) as elector:
        eventually(lambda: elector.trouble and caplog.text)
        assert not elector.leading and "not-a-token" not in elector.trouble + caplog.text


@pytest.mark.parametrize("example, work", [("billing.py", "sending invoices"), ("relay.py", "shard 255,")])
def test_an_example_hands_over_at_sigterm(launch, example, work):
    first = launch(PYTHON, EXAMPLES / example)
    first.expect(work)
    second = launch(PYTHON, EXAMPLES / example)
    first.signal(signal.SIGTERM)
    assert first.wait() == 143
    second.expect(work)
    second.signal(signal.SIGTERM)
    assert second.wait() == 143


def test_the_example_for_gunicorn_leads_in_its_worker(launch, tmp_path):
    server = launch(sys.executable, "-m", "gunicorn", "--preload", "--config", "python:web",
                    f"--bind=unix:{tmp_path}/s", "web:app", cwd=EXAMPLES)
    server.expect("Booting worker")
    eventually(lambda: ask(tmp_path / "s") == "leading")
    with leasehold.Observer("billing") as observer:
        assert observer.wait_for_leader()
    server.signal(signal.SIGTERM)
    assert server.wait() == 0
