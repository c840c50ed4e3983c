"""An application for gunicorn that is its own configuration. Usage: gunicorn --preload --config python:web web:app"""

from collections.abc import Callable

import leasehold

elector = leasehold.Elector("billing")  # Nothing runs until start().


def post_worker_init(worker: object) -> None:
    elector.start()


def worker_exit(server: object, worker: object) -> None:
    elector.close()


def app(environ: object, start_response: Callable[[str, list[tuple[str, str]]], object]) -> list[bytes]:
    start_response("200 OK", [])
    return [b"leading\n" if elector.leading else b"following\n"]
