# SPDX-License-Identifier: Apache-2.0
"""The terminal: text that cannot act on it, colour, and progress on standard error."""

from __future__ import annotations

import os
import re
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, TextIO

from wheelgate.host.redaction import redact

if TYPE_CHECKING:
    from rich.progress import Progress

_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")
_WORKFLOW_COMMAND = re.compile(r"^([^\S\n]*:)(?=:)|(##)(?=\[)", re.MULTILINE)
_COLOURS = {"red": 31, "green": 32, "yellow": 33, "bold": 1, "dim": 2}

_lock = threading.Lock()
_live: Progress | None = None


def printable(text: str) -> str:
    """`text` without secrets, terminal controls, or lines that an Actions runner would obey."""
    text = _CONTROL.sub(lambda found: ascii(found[0])[1:-1], redact(text).replace("\r\n", "\n"))
    return _WORKFLOW_COMMAND.sub(r"\g<0> ", text)


def one_line(text: str) -> str:
    return printable(text).replace("\n", "\\n")


def paint(text: str, colour: str, stream: TextIO | None = None) -> str:
    """`text` in colour, if `stream` (standard output) is a terminal and NO_COLOR is unset."""
    wanted = os.environ.get("FORCE_COLOR") or _is_terminal(stream or sys.stdout)
    if os.environ.get("NO_COLOR") or not wanted:
        return text
    return f"\x1b[{_COLOURS[colour]}m{text}\x1b[0m"


def say(text: str) -> None:
    """Tell the user something on standard error, which leaves standard output to the result."""
    sys.stderr.write(printable(text) + "\n")
    sys.stderr.flush()


@contextmanager
def progress(label: str) -> Iterator[Callable[[str], None]]:
    """Show that a long step is under way. Yields a function that sets a detail beside the label.

    Steps in several threads share one display. Without a terminal each prints one line.
    """
    # A runner may give us a terminal, but its log keeps every frame.
    if not _is_terminal(sys.stderr) or any(map(os.environ.get, ("NO_COLOR", "GITHUB_ACTIONS"))):
        say(f"{label} ...")
        yield lambda detail: None
        return
    with _lock:
        display = _display()
        task = display.add_task(one_line(label), detail="")
    try:
        yield lambda detail: display.update(task, detail=one_line(detail))
    finally:
        with _lock:
            display.remove_task(task)
            if not display.tasks:
                display.stop()


def _is_terminal(stream: TextIO) -> bool:
    return stream.isatty() and os.environ.get("TERM") != "dumb"


def _display() -> Progress:
    from rich.console import Console
    from rich.progress import Progress, SpinnerColumn, TextColumn, TimeElapsedColumn

    global _live
    if _live is None or not _live.tasks:
        _live = Progress(
            SpinnerColumn(),
            TextColumn("{task.description}", markup=False),
            TimeElapsedColumn(),
            TextColumn("{task.fields[detail]}", style="dim", markup=False),
            console=Console(stderr=True),
            transient=True,
            redirect_stdout=False,
        )
        _live.start()
    return _live
