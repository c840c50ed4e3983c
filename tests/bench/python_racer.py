"""One process of the benchmark's part for Python. Usage: python_racer.py WHAT [LEASE]

Each part imports its own modules, since what that costs is measured.
"""

import sys
import time


def say(event: str, **figures: float) -> None:
    more = "".join(f', "{name}": {value}' for name, value in figures.items())
    print(f'{{"event": "{event}", "monotonic_ns": {time.monotonic_ns()}{more}}}', flush=True)


def blocking(name: str) -> None:
    import leasehold

    with leasehold.Elector(name, lease_duration=6, renew_deadline=4) as elector:
        say("new_leader")
        for term in elector.terms():
            say("started_leading")
            term.idle_for()


def under_asyncio(name: str) -> None:
    import asyncio

    import leasehold.aio

    async def work(term: leasehold.aio.Term) -> None:
        say("started_leading")
        await term.idle_for()

    async def main() -> None:
        async with leasehold.aio.Elector(name, lease_duration=6, renew_deadline=4) as elector:
            say("new_leader")
            await elector.run(work)

    asyncio.run(main())


def theirs(name: str) -> None:
    import importlib
    import uuid

    def module(path: str):
        return importlib.import_module(f"kubernetes.{path}")

    module("config").load_kube_config()
    lock = module("leaderelection.resourcelock.configmaplock").ConfigMapLock(name, "default", uuid.uuid4())
    config = module("leaderelection.electionconfig").Config(lock, 6, 4, 2, lambda: say("started_leading"), None)
    say("new_leader")
    module("leaderelection.leaderelection").LeaderElection(config).run()


def import_theirs(_: str) -> None:
    say("importing")
    __import__("kubernetes")
    say("started_leading")
    time.sleep(600)


def import_ours(name: str) -> None:
    say("importing")
    blocking(name)


def valid(name: str) -> None:
    import timeit

    import leasehold

    with leasehold.Elector(name) as elector:
        term = elector.wait_for_term()
        seconds = sorted(timeit.repeat("term.valid", globals={"term": term}, number=1_000_000, repeat=7))
        assert term and term.valid
        say("measured", microseconds=seconds[3])


globals()[sys.argv[1]](sys.argv[2])
