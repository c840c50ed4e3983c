import os
import subprocess
from datetime import timedelta
from pathlib import Path

import pytest
from conftest import PYTHON

import leasehold


@pytest.mark.parametrize("make, message", [
    (lambda store: leasehold.Elector("Not A Name", store=store), "Not A Name"),
    (lambda store: leasehold.Elector(None, store=store), "name is of the type NoneType"),
    (lambda store: leasehold.Elector("a\0b", store=store), "null character"),
    (lambda store: leasehold.Elector("x", store="/tmp"), "leasehold.files"),
    (lambda store: leasehold.Elector("x", store=store, lease_duration=5), r"than lease_duration \(5s\)"),
    (lambda store: leasehold.Elector("x", store=store, retry_period=float("nan")), "not a duration"),
    (lambda store: leasehold.Elector("x", store=store, after_loss="exit"), "Choose from"),
    (lambda store: leasehold.Elector("x", store=store, identity="é"), "printable ASCII"),
    (lambda store: leasehold.Slots("x", 2**32 + 1, store=store), "count is 4294967297"),
    (lambda store: leasehold.Shards("x", "4", store=store), "count is '4'"),
    (lambda store: leasehold.Schedule("x", "1d", store=store), "period is '1d', which is not a duration"),
    (lambda store: leasehold.Schedule("x", 0, store=store), "from 100ms"),
    (lambda store: leasehold.kubernetes(server="https://127.0.0.1:1", labels=["a=b"]), "labels .* Give a dict"),
])
def test_a_bad_setting_names_its_cause(sandbox, make, message):
    with pytest.raises(leasehold.Error, match=message), make(sandbox):
        pass


@pytest.mark.parametrize("kind", [leasehold.Elector, leasehold.Observer])
def test_an_unknown_option_names_the_class_that_it_was_given_to(kind):
    with pytest.raises(TypeError, match=f"{kind.__name__}.*'namespace'"):
        kind("x", namespace="default")


def test_every_option_reaches_the_library(sandbox, tmp_path):
    common = dict(
        store=sandbox, lease_duration=timedelta(seconds=30), renew_deadline="20s", retry_period=0.5, value="v",
        drain_timeout=3, start_withdrawn=False, ride_out="5m", peer_address="127.0.0.1", hung_after=60)
    election = dict(common, priority=2, after_loss="end_run", without_coordination="fall_back")
    with leasehold.Elector("a", **election) as elector, \
            leasehold.Slots("b", 2, after_loss="end_run", **common), \
            leasehold.Shards("c", 2, rebalance_after=1, observe_only=False, **common), \
            leasehold.Schedule("d", "1h", offset="30m", missed="all", max_run=5, finish_within=1, **election):
        assert elector.term.remaining == 20 and elector.leader == (elector.identity, "v")
        assert "leasehold_" in elector.metrics() and elector.stuck == elector.trouble == ""


@pytest.mark.parametrize("store, first", [(leasehold.kubernetes, "server"), (leasehold.nomad, "address")])
def test_the_library_knows_every_option_of_a_store(store, first):
    for name in set(store.__kwdefaults__) - {first, "labels", "annotations", "owners"}:
        try:
            store(**{first: "https://127.0.0.1:1", name: "true"})
        except leasehold.Error as error:
            assert "has no option" not in str(error)


def test_the_watch_on_the_event_loop_can_be_turned_off(sandbox):
    with leasehold.Elector("x", store=sandbox, hung_after=float("inf")) as elector:
        assert elector.leading


def test_a_recipe_runs_once_and_only_after_its_start(sandbox):
    elector = leasehold.Elector("x", store=sandbox)
    with pytest.raises(leasehold.Error, match="has not started"):
        next(elector.terms())
    elector.start().close()
    with pytest.raises(leasehold.Error, match="only once"):
        elector.start()


def test_keys_map_to_shards_as_in_every_language():
    assert leasehold.shard_for("é", 1000) == leasehold.shard_for("é".encode(), 1000)
    assert leasehold.shard_for("Cust_42", 10_000) == 435 and leasehold.shard_for(b"\x00\xff", 65_536) == 47_583
    assert leasehold.shard_for("", 256) == 48


def test_recipes_leave_no_descriptor_or_thread_behind(tmp_path):
    def cycle():
        with leasehold.Elector("x", store=leasehold.files(tmp_path)) as elector:
            assert elector.wait_for_term()
        return len(os.listdir("/proc/self/fd")) + len(os.listdir("/proc/self/task"))

    first = cycle()
    assert min([cycle() for _ in range(40)][-5:]) < first + 10


def test_importing_starts_no_thread_and_the_command_is_there():
    code = "import leasehold, os, sys; print(len(os.listdir('/proc/self/task')), 'asyncio' in sys.modules)"
    assert subprocess.check_output([PYTHON, "-c", code], text=True) == "1 False\n"
    assert leasehold.__version__ in subprocess.check_output([Path(PYTHON).parent / "leasehold", "--version"], text=True)
