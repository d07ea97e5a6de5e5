# SPDX-License-Identifier: Apache-2.0
"""Environments that are kept between runs, for a day and for one purpose."""

from __future__ import annotations

import hashlib
import itertools
import shutil
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from wheelgate.config.project import Project
from wheelgate.host import interpreters, pruning
from wheelgate.host.cache import project_cache
from wheelgate.host.environments import Environment
from wheelgate.host.interpreters import Interpreter

# A runner always gets the newest releases, and what a laptop keeps must not lag far behind.
_KEPT_SECONDS = 24 * 3600


def is_recent(file: Path) -> bool:
    return time.time() - file.stat().st_mtime < _KEPT_SECONDS


@contextmanager
def kept_environment(
    project: Project, name: str, interpreter: Interpreter, purpose: object
) -> Iterator[Environment]:
    """An environment from the cache, which nobody else uses meanwhile.

    It is made anew, and empty, if `purpose` differs from last time, if it is over a day old, or if
    its last use was cut short.
    """
    with _unused_folder(project_cache(project) / "environments", name) as folder:
        environment = Environment(folder, project)
        idle, busy = folder / "idle.txt", folder / "busy.txt"
        stamp = hashlib.sha256(ascii((interpreter, purpose)).encode()).hexdigest()
        fits = idle.is_file() and is_recent(idle) and idle.read_text("ascii") == stamp
        if not (fits and environment.python.exists()):
            shutil.rmtree(folder, ignore_errors=True)
            Environment.create(folder, interpreter.executable, project)
            idle.write_text(stamp, "ascii")
        idle.rename(busy)
        pruning.mark_used(folder)
        pruning.prune()
        yield environment
        busy.rename(idle)


@contextmanager
def _unused_folder(parent: Path, name: str) -> Iterator[Path]:
    """Runs at the same time, such as two shards, must not install over each other."""
    parent.mkdir(parents=True, exist_ok=True)
    for number in itertools.count(1):
        folder = parent / f"{name}-{number}"
        try:
            held = FileLock(f"{folder}.lock").acquire(blocking=False)
        except Timeout:
            continue
        with held:
            yield folder
        return


@contextmanager
def tool_environment(project: Project, name: str, *requirements: str) -> Iterator[Environment]:
    """An environment with a tool that only some projects need, such as Poetry."""
    with kept_environment(project, name, interpreters.current(), requirements) as environment:
        done = environment.install("--compile-bytecode", *requirements, step=f"install {name}")
        done.require(f"installing {name}")
        yield environment
