# SPDX-License-Identifier: Apache-2.0
"""Worker processes on this machine."""

from __future__ import annotations

import contextlib
import subprocess
import sys
import threading
from typing import IO

from tensorlet.cluster.spec import ClusterSpec
from tensorlet.core import errors


class LocalWorkers:
    """Starts the job `worker` as `count` processes on free loopback ports.

    They end with the `with` block, with `stop`, or with this process.
    """

    def __init__(self, count: int) -> None:
        if count < 1:
            raise ValueError(f"count must be at least 1, not {count}")
        command = [sys.executable, "-u", "-m", "tensorlet.cluster", "--until-stdin-closes"]
        command += ["--cluster", "worker=" + ",".join(["127.0.0.1:0"] * count)]
        self.processes: list[subprocess.Popen[bytes]] = []
        try:
            for task in range(count):
                arguments = [*command, "--task", str(task)]
                pipe = subprocess.PIPE
                self.processes.append(
                    subprocess.Popen(arguments, bufsize=0, stdin=pipe, stdout=pipe)
                )
            self.cluster = ClusterSpec({"worker": list(map(_address_of, self.processes))})
        except BaseException:
            self.stop()
            raise

    def stop(self) -> None:
        for process in self.processes:
            with process:
                process.kill()

    def __enter__(self) -> LocalWorkers:
        return self

    def __exit__(self, *exception: object) -> None:
        self.stop()


def _address_of(process: subprocess.Popen[bytes]) -> str:
    assert process.stdout is not None
    announcement = process.stdout.readline().decode()
    if not announcement:
        raise errors.UnavailableError(f"A worker ended at its start, with status {process.wait()}")
    threading.Thread(target=_relay, args=[process.stdout], daemon=True).start()
    return announcement.split()[-1]


def _relay(output: IO[bytes]) -> None:
    """Shows what a worker prints, which would otherwise fill its pipe and block it."""
    with contextlib.suppress(ValueError):  # `stop` closes the pipe.
        for line in output:
            print(line.decode(errors="replace"), end="")
