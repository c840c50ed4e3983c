"""Migrates a database once, and then has one replica write a report each second. Usage: reports.py DIRECTORY"""

import sys
from datetime import datetime

import leasehold


def migrate(term: leasehold.Term) -> None:
    print("migrating", flush=True)


def report(tick: datetime, term: leasehold.Term) -> None:
    print("report for", tick, flush=True)


def main(directory: str) -> None:
    store = leasehold.files(directory)
    with leasehold.Job("migrate", key="v7", store=store) as job:
        job.run(migrate)  # Returns once some replica has done it.
    with leasehold.Schedule("report", period="1s", store=store) as schedule:
        schedule.run(report)


if __name__ == "__main__":
    main(sys.argv[1])
