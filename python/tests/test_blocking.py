import copy
import logging
import pickle
import queue
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime, timedelta, timezone
from itertools import islice

import pytest
from conftest import PATIENCE, eventually

import leasehold


def test_the_loops_body_holds_the_release_back(sandbox):
    with leasehold.Elector("x", store=sandbox, identity="a") as elector:
        for term in elector.terms():
            elector.stop()
            sandbox.advance(12)
            assert term.valid and term.stopping and not term.may_start(0) and not term.idle_for()
            assert sandbox.holder("x") == "a"
    assert sandbox.holder("x") == "" and not term.valid


def test_leaving_the_block_releases_although_the_iterator_lives(sandbox):
    with pytest.raises(KeyError), leasehold.Elector("x", store=sandbox) as elector:
        terms = elector.terms()
        assert next(terms).valid
        raise KeyError
    assert sandbox.holder("x") == ""


def test_close_inside_the_body_does_not_release_under_it(sandbox):
    with leasehold.Elector("x", store=sandbox, identity="a") as elector:
        for _ in elector.terms():
            elector.close()
            assert sandbox.holder("x") == "a"
    assert sandbox.holder("x") == ""


def test_work_that_returns_for_a_late_renewal_is_started_again(sandbox, caplog):
    with leasehold.Elector("x", store=sandbox) as elector:
        terms = elector.terms()
        term = next(terms)
        with sandbox.outage():
            sandbox.advance(7)
            assert term.valid and not term.may_start(4)
        sandbox.advance(2)
        assert next(terms) is term and term.may_start(4)
    assert "may_start(4)" in caplog.text


def test_a_job_that_returns_for_want_of_time_is_not_done(sandbox):
    with leasehold.Job("x", "k", store=sandbox) as job:
        def work(term):
            assert not term.may_start("1m")

        with pytest.raises(leasehold.Error, match="can never be true.* 10 s"):
            job.run(work)
    with leasehold.Job("x", "k", store=sandbox) as job, pytest.raises(leasehold.Error, match="stopped before"):
        job.run(lambda term: job.stop() or term.idle_for())
    with leasehold.Job("x", "k", store=sandbox) as job:
        assert job.run(lambda term: None)


def test_a_rival_takes_over_and_an_observer_sees_it(sandbox):
    with leasehold.Elector("x", store=sandbox, identity="a", value="here") as first, \
            leasehold.Observer("x", store=sandbox) as observer:
        changes = observer.changes()
        assert next(changes) == ("a", "here") == first.leader
        with leasehold.Elector("x", store=sandbox, identity="b", priority=1) as rival:
            sandbox.advance(20)
            assert rival.leading and not first.leading and first.wait_for_term(0) is None
            assert next(changes) == ("b", "")
            rival.publish("there")
            sandbox.advance()
            assert observer.wait_for_leader() == ("b", "there")
        sandbox.advance(5)
        assert first.leading
        first.withdraw()
        sandbox.advance()
        assert next(changes) is None


def test_a_loss_can_end_the_elector_with_an_error(sandbox):
    with pytest.raises(leasehold.Error) as raised:
        with leasehold.Elector("x", store=sandbox, after_loss="end_run"):
            sandbox.expire("x")
    assert raised.value.code == "leadership_lost"


def test_a_watchdog_ends_the_term(sandbox):
    with leasehold.Elector("x", store=sandbox) as elector:
        term = elector.term
        term.arm_watchdog(1)
        term.disarm_watchdog()
        sandbox.advance(2)
        assert term.valid
        term.arm_watchdog(1)
        sandbox.advance(2)
        assert not term.valid


def test_a_crashed_replica_releases_nothing(sandbox):
    with leasehold.Elector("x", store=sandbox, identity="a") as elector:
        sandbox.crash("a")
        assert elector.wait(0) and not elector.leading and sandbox.holder("x") == "a"


def test_a_term_is_over_in_another_process_but_not_in_a_copy(sandbox):
    with leasehold.Elector("x", store=sandbox) as elector:
        sent = pickle.loads(pickle.dumps(elector.term))
        with sent.keep() as kept:
            assert sent.token == elector.term.token and not (sent.valid or kept or sent.idle_for())
        assert copy.deepcopy(elector.term).valid


def test_what_the_work_raises_stops_slots(sandbox):
    with leasehold.Slots("x", 2, store=sandbox, identity="a") as slots:
        sandbox.advance(3)
        slot, term = slots.slot
        assert slots.holder(slot).identity == "a" and slots.holder(1 - slot) is None
        assert next(slots.terms()) == (slot, term)
        with pytest.raises(ZeroDivisionError):
            slots.run(lambda slot, term: 1 / 0)
        assert slots.slot is None


def test_a_shard_whose_work_raises_goes_to_another_member(sandbox, caplog):
    def work(shard, term):
        if shard == broken:
            raise OSError("no disk")
        term.idle_for()

    with ThreadPoolExecutor() as pool, leasehold.Shards("x", 4, store=sandbox, identity="a") as first, \
            leasehold.Shards("x", count=4, store=sandbox, identity="b") as second:
        sandbox.advance(60)
        assert len(first.owned()) == len(second.owned()) == 2
        broken = min(first.owned())
        running = pool.submit(first.run, work)
        assert second.wait_for_term(broken, PATIENCE) is second.term(broken)
        sandbox.advance()
        assert first.owner(broken).identity == "b"
    running.result()
    assert "no disk" in caplog.text


def test_a_job_is_done_once_and_a_failure_is_not_recorded(sandbox):
    def not_run(term):
        yield

    with leasehold.Job("x", "k", store=sandbox) as job, pytest.raises(ZeroDivisionError):
        job.run(lambda term: 1 / 0)
    with leasehold.Job("x", "k", store=sandbox) as job, pytest.raises(TypeError, match="leasehold.aio"):
        job.run(not_run)
    with leasehold.Job("x", "k", store=sandbox) as job:
        assert job.run(lambda term: None) is True
    with leasehold.Job("x", "k", store=sandbox) as job:
        assert job.run(pytest.fail) is False


def test_an_interrupted_run_is_left_to_the_next_leader(sandbox):
    def interrupt(term):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt), leasehold.Job("x", "k", store=sandbox) as job:
        job.run(interrupt)
    with leasehold.Job("x", "k", store=sandbox) as job:
        assert job.run(lambda term: None)


def test_a_schedule_runs_each_tick_although_one_fails(sandbox, caplog):
    ticks = queue.SimpleQueue()

    def work(tick, term):
        ticks.put(tick)
        raise OSError("no disk")

    with ThreadPoolExecutor() as pool, leasehold.Schedule("x", timedelta(minutes=1), store=sandbox) as schedule:
        pool.submit(schedule.run, work)
        for minute in (1, 2, 3):
            sandbox.advance("1m")
            assert ticks.get(timeout=PATIENCE) == datetime(2030, 1, 1, 0, minute, tzinfo=timezone.utc)
            eventually(lambda: caplog.text.count("OSError: no disk") == minute)


def test_a_schedule_that_is_never_run_closes_at_once(sandbox):
    with leasehold.Schedule("x", 1, store=sandbox):
        sandbox.advance(1)
    assert sandbox.holder("x") == ""


def test_the_log_goes_to_logging(sandbox, caplog):
    caplog.set_level(logging.INFO, "leasehold")
    with leasehold.Elector("x", store=sandbox, identity="100%s"):
        sandbox.expire("x")
    said = [(record.levelname, record.getMessage()) for record in caplog.records]
    assert any(level == "INFO" and "started leading" in text and "100%s" in text for level, text in said)
    assert any(level == "WARNING" and "deadline_passed" in text for level, text in said)


def test_a_logging_filter_that_raises_does_not_stop_the_events(sandbox, caplog, monkeypatch):
    caplog.set_level(logging.INFO, "leasehold")
    monkeypatch.setattr(logging.getLogger("leasehold"), "filters", [lambda record: 1 / 0])
    with leasehold.Elector("x", store=sandbox) as elector:
        assert elector.leading


def test_a_job_cannot_be_run_twice_at_once(sandbox):
    def work(term):
        with pytest.raises(leasehold.Error, match="run\\(\\) once"):
            job.run(pytest.fail)

    with leasehold.Job("x", "k", store=sandbox) as job:
        assert job.run(work)


def test_a_close_in_an_outage_does_not_hang(sandbox, monkeypatch):
    monkeypatch.setattr("leasehold._blocking.LONG_CLOSE_SECONDS", 0.01)
    elector = leasehold.Elector("x", store=sandbox).start()
    with sandbox.outage():
        elector.close()
    assert elector.wait(0)


def test_a_replica_whose_loop_has_died_makes_way_until_another_begins(sandbox, caplog):
    with leasehold.Elector("x", store=sandbox) as elector:
        terms = elector.terms()
        worker = threading.Thread(target=next, args=(terms,))
        worker.start()
        worker.join()
        eventually(lambda: "withdraws until another begins" in caplog.text)
        eventually(lambda: sandbox.advance(60) or not elector.leading)
        assert sandbox.holder("x") == ""
        assert next(elector.terms()).valid


@pytest.mark.parametrize("make", [leasehold.Elector, lambda name, store: leasehold.Slots(name, 1, store=store)])
def test_a_loop_that_fails_in_a_thread_pool_makes_way(sandbox, make):
    def loop(terms):
        for _ in terms:
            raise ValueError

    with ThreadPoolExecutor() as pool, make("x", store=sandbox) as first, make("x", store=sandbox) as second:
        sandbox.advance(20)
        terms = first.terms()
        assert isinstance(pool.submit(loop, terms).exception(PATIENCE), ValueError)
        sandbox.advance(60)
        assert (second.leader if make is leasehold.Elector else second.holder(0)).identity == second.identity


def test_a_term_outlasts_its_loop_on_the_thread_of_the_block_and_inside_another_loop(sandbox):
    def outlasts(elector):
        term = next(elector.terms())
        sandbox.advance(60)
        return not term.stopping

    def with_own_block():
        with leasehold.Elector("x", store=sandbox) as elector:
            return outlasts(elector)

    with ThreadPoolExecutor() as pool:
        assert pool.submit(with_own_block).result(PATIENCE)
        with leasehold.Elector("y", store=sandbox) as elector:
            assert pool.submit(any, (outlasts(elector) for _ in islice(elector.terms(), 1))).result(PATIENCE)


def test_work_that_returns_while_its_term_lasts_is_told_of(sandbox, caplog):
    caplog.set_level(logging.INFO)
    with ThreadPoolExecutor() as pool, leasehold.Elector("x", store=sandbox) as elector:
        pool.submit(list, elector.terms())
        eventually(lambda: "is not started again" in caplog.text)


def test_a_recipe_whose_work_has_failed_says_that_it_cannot_be_run_again(sandbox):
    with leasehold.Elector("x", store=sandbox) as elector:
        with pytest.raises(ZeroDivisionError):
            elector.run(lambda term: 1 / 0)
        with pytest.raises(leasehold.Error, match="Make another"):
            elector.run(pytest.fail)


def test_a_loop_before_the_start_is_only_an_error(sandbox, caplog):
    with ThreadPoolExecutor() as pool:
        assert "has not started" in str(pool.submit(list, leasehold.Elector("x", store=sandbox).terms()).exception())
    assert not caplog.text


def test_a_job_takes_no_term_before_it_is_run(tmp_path):
    store = leasehold.files(tmp_path)
    with leasehold.Job("x", "k", store=store) as idle, leasehold.Observer("x", store=store) as observer:
        assert observer.wait_for_leader(0.3) is None
        with leasehold.Job("x", "k", store=store) as job:
            assert job.run(lambda term: None)
        assert idle.run(pytest.fail) is False


def test_a_sandbox_waits_for_work_that_drains_on_another_thread(sandbox):
    began = threading.Event()

    def work(term):
        began.set()
        term.idle_for()
        time.sleep(0.05)

    with ThreadPoolExecutor() as pool, leasehold.Elector("x", store=sandbox) as elector:
        pool.submit(elector.run, work)
        began.wait()
        with leasehold.Elector("x", store=sandbox, priority=1) as rival:
            sandbox.advance(20)
            assert rival.leading


def test_keep_is_no_truth_value(sandbox):
    with leasehold.Elector("x", store=sandbox) as elector, pytest.raises(TypeError, match="with term.keep"):
        bool(elector.term.keep())


def test_ctrl_c_while_a_shards_thread_starts_does_not_hold_the_hand_over_up(sandbox, monkeypatch, caplog):
    def interrupt(thread):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt), leasehold.Shards("x", 1, store=sandbox) as shards:
        sandbox.advance(20)
        monkeypatch.setattr(threading.Thread, "start", interrupt)
        shards.run(pytest.fail)
    assert not caplog.text
