# SPDX-License-Identifier: Apache-2.0
"""Tells a client that a worker is alive, even while an op holds the worker's interpreter lock.

Such a worker cannot answer a ping. So for each client it hands one connection to a small process,
which runs this file and sends a byte at short intervals for as long as the worker is running.
The bytes bypass TLS. They carry nothing, and forging them could only make a client wait longer.
"""

from __future__ import annotations

import contextlib
import os
import socket
import subprocess
import sys
import threading
import time
from typing import Any

INTERVAL = 0.25


def socket_of(comm: Any) -> socket.socket | None:
    """Returns a second handle on a Dask connection's socket, if it has one to pass on."""
    original = getattr(getattr(comm, "stream", None), "socket", None)
    if original is None or os.name != "posix":
        return None
    duplicate = socket.socket(fileno=os.dup(original.fileno()))
    duplicate.setblocking(False)
    return duplicate


def start_sender(connection: socket.socket) -> None:
    """Starts the process that beats on `connection`. It ends with the worker or the client."""
    with connection:
        descriptor = connection.fileno()
        process = subprocess.Popen(
            [sys.executable, __file__, str(descriptor), str(os.getpid())],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            pass_fds=[descriptor],
        )
    threading.Thread(target=process.wait, name="tensorlet-heartbeat", daemon=True).start()


def _beat(descriptor: int, worker_id: int) -> None:
    import psutil  # Dask depends on it.

    with contextlib.suppress(OSError, psutil.Error, KeyboardInterrupt):
        worker = psutil.Process(worker_id)
        while worker.is_running() and (status := worker.status()) != psutil.STATUS_ZOMBIE:
            if status not in (psutil.STATUS_STOPPED, psutil.STATUS_TRACING_STOP):
                os.write(descriptor, b".")
            time.sleep(INTERVAL)


if __name__ == "__main__":
    _beat(*map(int, sys.argv[1:]))
