# SPDX-License-Identifier: Apache-2.0
"""The job log: one file of JSON lines for each run of a command, outside the project.

A run's first line names it, a line follows for each step, and the last holds its result. A run
that was killed has no last line, and never reads as passed.
"""

from __future__ import annotations

import json
import os
import threading
import time
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from datetime import datetime, timezone
from pathlib import Path

from wheelgate.errors import Refusal
from wheelgate.host import console
from wheelgate.host.redaction import redact

FORMAT = 1


@dataclass(frozen=True)
class LogStep:
    name: str
    ok: bool
    seconds: float
    command: str
    output: str


@dataclass
class Run:
    job: str
    started: str
    steps: list[LogStep] = field(default_factory=list)
    #: None for a run that is under way, or was killed.
    ok: bool | None = None
    seconds: float = 0.0
    output: str = ""
    #: What `ci_job()` gave when it began.
    ci_job: str = ""


class _Writer:
    def __init__(self, path: Path) -> None:
        self.began = time.monotonic()
        self._path = path
        self._lock = threading.Lock()
        self._broken = False

    def append(self, **entry: object) -> None:
        with self._lock:
            if self._broken:
                return
            try:
                self._path.parent.mkdir(parents=True, exist_ok=True)
                with self._path.open("a", encoding="utf-8") as lines:
                    lines.write(json.dumps(entry) + "\n")
            except OSError as error:
                self._broken = True
                console.say(f"warning: this run is not logged: {error}")


_writer: _Writer | None = None


def begin(job: str, folder: Path) -> None:
    global _writer
    now = datetime.now(timezone.utc)
    _writer = _Writer(folder / f"{now:%Y%m%dT%H%M%S.%f}-{os.getpid()}.jsonl")
    started = now.isoformat(timespec="seconds")
    _writer.append(kind="run", format=FORMAT, job=job, started=started, ci_job=ci_job())


def ci_job() -> str:
    """Which job of which GitHub Actions run this process is in. Empty elsewhere."""
    names = ("GITHUB_RUN_ID", "GITHUB_RUN_ATTEMPT", "GITHUB_JOB")
    return "/".join(filter(None, map(os.environ.get, names)))


def record(
    name: str, *, ok: bool, seconds: float = 0.0, command: str = "", output: str = ""
) -> None:
    """Add a step to the run under way, if there is one."""
    if _writer:
        step = LogStep(redact(name), ok, round(seconds, 3), redact(command), redact(output))
        _writer.append(kind="step", **asdict(step))


def finish(*, ok: bool, output: str) -> None:
    global _writer
    if _writer:
        seconds = round(time.monotonic() - _writer.began, 3)
        _writer.append(kind="result", ok=ok, seconds=seconds, output=redact(output))
    _writer = None


def runs(folder: Path) -> Iterator[Run]:
    """The logged runs, newest first."""
    for path in sorted(folder.glob("*.jsonl"), reverse=True):
        run = _read(path)
        if run:
            yield run


def _read(path: Path) -> Run | None:
    run = None
    for line in path.read_bytes().splitlines():
        # A kill or a full disk can cut a line short; the lines around it still count.
        with suppress(ValueError, KeyError, TypeError):
            entry = json.loads(line)
            if entry["kind"] == "run":
                if entry["format"] > FORMAT:
                    raise Refusal(f"{path} has log format {entry['format']}", hint="upgrade")
                run = Run(entry["job"], entry["started"], ci_job=entry.get("ci_job", ""))
            elif run and entry["kind"] == "step":
                run.steps.append(LogStep(*(entry[key] for key in LogStep.__dataclass_fields__)))
            elif run and entry["kind"] == "result":
                run.ok, run.seconds, run.output = entry["ok"], entry["seconds"], entry["output"]
    return run
