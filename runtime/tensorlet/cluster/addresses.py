# SPDX-License-Identifier: Apache-2.0
"""Turns a task's address into Dask's, and keeps a cluster without certificates on loopback."""

from __future__ import annotations

import ipaddress
import re

from tensorlet.core import errors

_ADDRESS = re.compile(
    r"(?:(?P<scheme>tcp|tls|grpc)://)?(?P<host>[\w.-]+|\[[0-9a-f:.]+\]):(?P<port>\d{1,5})", re.ASCII
)


def dask_address(address: str, has_certificate: bool) -> str:
    """Returns a TLS address. Without a certificate of its own, a task uses the user's key."""
    parts = _ADDRESS.fullmatch(address.strip().lower())
    if parts is None or int(parts["port"]) > 65535:
        raise errors.InvalidArgumentError(f"{address!r} is not an address of the form HOST:PORT")
    host = "127.0.0.1" if parts["host"] == "localhost" else parts["host"]
    if not has_certificate and not _is_loopback(host):
        raise errors.PermissionDeniedError(
            f"{address} is not a loopback address. A worker runs whatever reaches it, so beyond "
            "this machine it needs TLS with your own authority: give a CA file, a certificate and "
            "a key"
        )
    return f"tls://{host}:{parts['port']}"


def _is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host.strip("[]")).is_loopback
    except ValueError:
        return False  # A name may come to mean any address.
