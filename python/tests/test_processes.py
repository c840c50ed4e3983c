"""Signals, forks and exits, in real processes."""

import json
import os
import signal
import socket
import subprocess
import sys
from pathlib import Path

import pytest
from conftest import EXAMPLES, PYTHON, eventually

import leasehold


@pytest.fixture
def holder(tmp_path):
    def read(name="x"):
        command = [Path(PYTHON).parent / "leasehold", "status", "--backend=file", "--directory", tmp_path / "leases",
                   "--name", name, "--output=json"]
        return json.loads(subprocess.check_output(command))["leases"][0]["holder"]

    return read


BLOCKING_WAITS = [
    "Elector('x', store=store) as it:\n print('waiting'); list(it.terms())",
    "Elector('x', store=store) as it:\n print('waiting'); it.wait_for_term()",
    "Elector('y', store=store) as it:\n for term in it.terms(): print('waiting'); term.idle_for()",
    "Elector('y', store=store) as it:\n print('waiting'); time.sleep(600)",
    "Observer('y', store=store) as it:\n print('waiting'); it.wait_for_leader()",
    "Shards('y', 2, store=store) as it:\n it.run(lambda _, term: print('waiting') or term.idle_for())",
    "Job('x', 'k', store=store) as it:\n print('waiting'); it.run(print)",
    "Schedule('y', '24h', store=store) as it:\n print('waiting'); it.run(print)",
]


@pytest.mark.parametrize("number, code", [(signal.SIGINT, -signal.SIGINT), (signal.SIGTERM, 143)])
@pytest.mark.parametrize("wait", BLOCKING_WAITS)
def test_a_signal_interrupts_every_wait(script, tmp_path, wait, number, code):
    with leasehold.Elector("x", store=leasehold.files(tmp_path / "leases")) as leader:
        assert leader.wait_for_term()
        program = script(f"with leasehold.{wait}\nprint('went on')")
        program.expect("waiting")
        program.signal(number)
        assert program.wait() == code and "went on" not in program.lines


@pytest.mark.parametrize("code", [
    """
    with leasehold.Elector("x", store=store, identity="a") as elector:
        for term in elector.terms():
            print("working"); term.idle_for(); print("draining"); input(); print("drained")
    """,
    """
    async def work(term):
        print("working"); await term.idle_for(); print("draining"); await asyncio.to_thread(input); print("drained")
    async def main():
        async with leasehold.aio.Elector("x", store=store, identity="a") as elector:
            await elector.run(work)
    asyncio.run(main())
    """])
def test_sigterm_drains_and_then_releases(script, holder, code):
    program = script(code)
    program.expect("working")
    program.signal(signal.SIGTERM)
    program.expect("draining")
    program.signal(signal.SIGTERM)
    assert holder() == "a"
    program.tell()
    assert program.wait() == 143 and program.lines == ["working", "draining", "drained"]
    assert holder() == ""


def test_sigterm_ends_work_that_never_drains_with_no_release(script, holder):
    program = script("""
        with leasehold.Elector("x", store=store, identity="a", drain_timeout=0.2) as elector:
            for term in elector.terms():
                print("working"); time.sleep(600)
    """)
    program.expect("working")
    program.signal(signal.SIGTERM)
    assert program.wait() == 143 and holder() == "a"


def test_ctrl_c_releases_under_asyncio(script, holder):
    program = script("""
        async def work(term):
            print("working"); await term.idle_for()
        async def main():
            async with leasehold.aio.Elector("x", store=store) as elector:
                await elector.run(work)
        asyncio.run(main())
    """)
    program.expect("working")
    program.signal(signal.SIGINT)
    assert program.wait() == -signal.SIGINT and holder() == ""


def test_a_programs_own_handler_is_left_alone_and_ours_is_taken_away(script):
    program = script("""
        with leasehold.Elector("x", store=store):
            pass
        assert signal.getsignal(signal.SIGTERM) == signal.SIG_DFL
        signal.signal(signal.SIGTERM, lambda *_: elector.stop())
        with leasehold.Elector("x", store=store) as elector:
            elector.run(lambda term: print("working") or term.idle_for())
        print("went on")
    """)
    program.expect("working")
    program.signal(signal.SIGTERM)
    assert program.wait() == 0 and program.lines == ["working", "went on"]


@pytest.mark.parametrize("ending, code, left", [
    ("os.kill(os.getpid(), signal.SIGKILL)", -signal.SIGKILL, "a"),
    ("os._exit(3)", 3, "a"),
    ("pass", 0, ""),
    ("sys.exit(3)", 3, ""),
    ("work(lambda term: term.idle_for())", 0, ""),
    ("work(lambda term: time.sleep(600))", 0, "a"),
])
def test_an_exit_releases_only_if_the_work_has_ended(script, holder, ending, code, left):
    program = script(f"""
        elector = leasehold.Elector("x", store=store, identity="a").start()
        elector.wait_for_term()
        def work(body):
            began = threading.Event()
            threading.Thread(target=elector.run, args=[lambda term: began.set() or body(term)], daemon=True).start()
            began.wait()
        {ending}
    """)
    assert program.wait() == code and holder() == left
    assert not any("Traceback" in line or "Fatal" in line for line in program.lines)


def test_an_asyncio_recipe_whose_loop_has_closed_releases_at_exit(script, holder):
    program = script("""
        async def main():
            await (await leasehold.aio.Elector("x", store=store).start()).wait_for_term()
        asyncio.run(main())
    """)
    assert program.wait() == 0 and program.lines == [] and holder() == ""


def test_a_forked_child_that_runs_on_through_the_block_leaves_the_parent_leading(script):
    program = script("""
        with leasehold.Elector("x", store=store, identity="a") as elector:
            for term in elector.terms():
                if child := os.fork():
                    assert os.waitpid(child, 0)[1] == 0 and term.may_start(1) and elector.leader.identity == "a"
                    print("parent leads")
                    break
                assert not (term.valid or term.idle_for() or elector.leading or elector.wait_for_term())
                assert signal.getsignal(signal.SIGTERM) == signal.SIG_DFL
                with leasehold.Elector("y", store=store) as own:
                    assert own.wait_for_term()
    """)
    assert program.wait() == 0 and program.lines[-1] == "parent leads"
    assert any("before this process was forked" in line for line in program.lines)


@pytest.mark.parametrize("method", ["fork", "forkserver", "spawn"])
def test_under_multiprocessing_a_term_is_over_and_a_worker_can_elect(script, method):
    program = script(f"""
        def child(term):
            with leasehold.Elector("y", store=store) as own:
                return term.valid, term.token, own.wait_for_term() is not None
        if __name__ == "__main__":
            with leasehold.Elector("x", store=store) as elector:
                term = elector.wait_for_term()
                with multiprocessing.get_context({method!r}).Pool(2) as pool:
                    assert pool.map(child, [term] * 4) == [(False, term.token, True)] * 4
                assert term.may_start(1)
    """)
    assert program.wait() == 0, program.lines


def ask(path):
    with socket.socket(socket.AF_UNIX) as connection:
        connection.connect(os.fspath(path))
        connection.sendall(b"GET / HTTP/1.0\r\n\r\n")
        return connection.makefile().read().split("\n\n")[1].strip()


def test_under_gunicorn_with_preload_only_the_master_has_its_term(launch, tmp_path, holder):
    (tmp_path / "preloaded.py").write_text(f"""
import leasehold
elector = leasehold.Elector("x", store=leasehold.files({str(tmp_path / "leases")!r}), identity="a").start()
term = elector.wait_for_term()
def app(environ, start_response):
    start_response("200 OK", [])
    return [repr((term.valid, elector.leading, list(elector.terms()))).encode()]
""")
    server = launch(sys.executable, "-m", "gunicorn", "--preload", "--workers=2", "--max-requests=1", "--bind=unix:s",
                    "preloaded:app", cwd=tmp_path)
    server.expect("Booting worker")
    assert [ask(tmp_path / "s") for _ in range(4)] == ["(False, False, [])"] * 4
    assert holder() == "a"  # Although workers have exited.
    server.signal(signal.SIGTERM)
    assert server.wait() == 0 and holder() == ""


def test_the_example_of_a_job_and_a_schedule(launch, tmp_path):
    replicas = [launch(PYTHON, EXAMPLES / "reports.py", tmp_path) for _ in range(2)]
    eventually(lambda: sum(line.startswith("report for") for each in replicas for line in each.lines) >= 2)
    lines = [line for each in replicas for line in each.lines]
    assert lines.count("migrating") == 1 and len(set(lines)) == len(lines)
