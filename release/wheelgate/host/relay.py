# SPDX-License-Identifier: Apache-2.0
"""Shows a long step's output as it arrives, under GitHub Actions.

Elsewhere a step's output is kept for the job log. On a runner, a step that says nothing for an hour
looks hung, and one that is cancelled would leave no trace.
"""

from __future__ import annotations

import os
import time
from collections.abc import Iterator
from contextlib import contextmanager

from wheelgate.host import console

#: A step that ends sooner shows nothing.
QUIET_SECONDS = 10.0
_LONGEST_LINE = 1 << 16

_suspended = False


@contextmanager
def suspended() -> Iterator[None]:
    """For a command that shows its programs' output itself."""
    global _suspended
    _suspended = True
    try:
        yield
    finally:
        _suspended = False


class Relay:
    """Passes one stream of a step on to standard error, each line led by the step's name."""

    def __init__(self, step: str | None) -> None:
        self._step = step
        self._is_wanted = bool(step) and os.environ.get("GITHUB_ACTIONS") == "true"
        self._began = time.monotonic()
        self._unfinished = b""

    @property
    def is_due(self) -> bool:
        is_long = time.monotonic() - self._began >= QUIET_SECONDS
        return self._is_wanted and is_long and not _suspended

    def __call__(self, chunk: bytes) -> None:
        # Whole lines only, or a secret that straddles two chunks would not be masked.
        *lines, self._unfinished = (self._unfinished + chunk).split(b"\n")
        for line in lines:
            self._show(line)
        if len(self._unfinished) > _LONGEST_LINE:
            self._unfinished = self._unfinished[:_LONGEST_LINE]

    def finish(self) -> None:
        if self._unfinished:
            self._show(self._unfinished)

    def _show(self, line: bytes) -> None:
        # Of a progress bar that redraws itself, only the last state is of use.
        text = line.decode(errors="replace").rstrip("\r").rpartition("\r")[2]
        console.say(f"[{self._step}] {text}")
