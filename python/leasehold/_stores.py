"""Where Leases are kept. Each function reads its settings at once, sends nothing, and raises Error for bad ones."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping
from typing import TypeAlias

from . import _native

File: TypeAlias = "str | os.PathLike[str]"

LONG_CLOSE_SECONDS = 10.0


class Store:
    """Get one from kubernetes(), nomad() or files(). Any number of recipes can share it."""

    def __init__(self, kind: str, options: Iterable[tuple[str, object]] = ()) -> None:
        self._handle = _native.open_store(kind, options)

    def _hurry(self) -> None:
        """A close has waited for LONG_CLOSE_SECONDS. A sandbox moves its time on, so that the drain meets its limit."""

    def _settle(self) -> None:
        """A recipe has started or ended. A sandbox lets all that follows from that happen."""


def _pairs(option: str, pairs: Mapping[str, str] | None) -> list[tuple[str, str]]:
    if pairs is not None and not isinstance(pairs, Mapping):
        raise _native.Error(f"{option}s is of the type {type(pairs).__name__}. Give a dict.")
    return [(option, f"{key}={value}") for key, value in (pairs or {}).items()]


def kubernetes(
    *,
    namespace: str | None = None,
    kubeconfig: File | None = None,
    context: str | None = None,
    service_account_directory: File | None = None,
    server: str | None = None,
    proxy_url: str | None = None,
    token: str | None = None,
    token_file: File | None = None,
    certificate_authority: File | None = None,
    certificate_authority_data: str | None = None,
    client_certificate: File | None = None,
    client_certificate_data: str | None = None,
    client_key: File | None = None,
    client_key_data: str | None = None,
    tls_server_name: str | None = None,
    insecure_skip_tls_verify: bool | None = None,
    create: bool | None = None,
    record_events: bool | None = None,
    labels: Mapping[str, str] | None = None,
    annotations: Mapping[str, str] | None = None,
    owners: Iterable[tuple[str, str, str, str]] = (),
    binary_version: str | None = None,
    emulation_version: str | None = None,
    strategy: str | None = None,
) -> Store:
    """The cluster that kubectl would find, or else the pod's own. Each owner is an API version, kind, name and UID."""
    options = [each for each in locals().items() if each[0] not in ("labels", "annotations", "owners")]
    options += _pairs("label", labels) + _pairs("annotation", annotations)
    options += [("owner", " ".join(owner)) for owner in owners]
    return Store("kubernetes", options)


def nomad(
    *,
    namespace: str | None = None,
    region: str | None = None,
    prefix: str | None = None,
    address: str | None = None,
    http_auth: str | None = None,
    token: str | None = None,
    token_file: File | None = None,
    certificate_authority: File | None = None,
    certificate_authority_data: str | None = None,
    client_certificate: File | None = None,
    client_certificate_data: str | None = None,
    client_key: File | None = None,
    client_key_data: str | None = None,
    tls_server_name: str | None = None,
    insecure_skip_tls_verify: bool | None = None,
) -> Store:
    """The Nomad that its own command would find, or else the task's own."""
    return Store("nomad", list(locals().items()))


def files(directory: File) -> Store:
    """A local directory, for the processes of one machine."""
    return Store("file", [("directory", directory)])
