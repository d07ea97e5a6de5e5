# SPDX-License-Identifier: Apache-2.0
"""Turns a task's address into Dask's, and keeps unencrypted traffic on this machine."""

from __future__ import annotations

import ipaddress
import re

from tensorlet.core import errors

_ADDRESS = re.compile(
    r"(?:(?P<scheme>tcp|tls|grpc)://)?(?P<host>[\w.-]+|\[[0-9a-f:.]+\]):(?P<port>\d{1,5})", re.ASCII
)


def dask_address(address: str, has_tls: bool, needs_tls: bool = False) -> str:
    parts = _ADDRESS.fullmatch(address.strip().lower())
    if parts is None or int(parts["port"]) > 65535:
        raise errors.InvalidArgumentError(f"{address!r} is not an address of the form HOST:PORT")
    host = "127.0.0.1" if parts["host"] == "localhost" else parts["host"]
    if not has_tls and (needs_tls or parts["scheme"] == "tls"):
        raise errors.InvalidArgumentError(f"{address} is to use TLS, but no certificate is given")
    if not has_tls and not _is_loopback(host):
        raise errors.PermissionDeniedError(
            f"{address} is not a loopback address. A worker runs whatever reaches it, so beyond "
            "this machine it needs TLS: give a CA file, a certificate and a key"
        )
    return f"{'tls' if has_tls else 'tcp'}://{host}:{parts['port']}"


def _is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host.strip("[]")).is_loopback
    except ValueError:
        return False  # A name may come to mean any address.
