# SPDX-License-Identifier: Apache-2.0
"""Worker processes as devices, on Dask distributed."""

from __future__ import annotations

import importlib
from typing import TYPE_CHECKING, Any

from tensorlet.cluster.collectives import all_gather, all_reduce, broadcast

if TYPE_CHECKING:
    from tensorlet.cluster.client import check_alive, connect, disconnect
    from tensorlet.cluster.launch import LocalWorkers
    from tensorlet.cluster.messages import recv, send
    from tensorlet.cluster.server import Server

__all__ = [
    "LocalWorkers",
    "Server",
    "all_gather",
    "all_reduce",
    "broadcast",
    "check_alive",
    "connect",
    "disconnect",
    "recv",
    "send",
]

# These load on first use, so that a `ClusterSpec` needs no Dask.
_MODULES = {
    "LocalWorkers": "launch",
    "Server": "server",
    "check_alive": "client",
    "connect": "client",
    "disconnect": "client",
    "recv": "messages",
    "send": "messages",
}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f"{__name__}.{_MODULES[name]}"), name)
