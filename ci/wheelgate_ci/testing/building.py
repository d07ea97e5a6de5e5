# SPDX-License-Identifier: Apache-2.0
"""Builds the wheels that cells test: one for all, or one for each native cell."""

from __future__ import annotations

import hashlib
import os
import shutil
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock

from wheelgate.building.backend import Backend, scratch_folder
from wheelgate.building.settings import TIMEOUT
from wheelgate.config.settings import Settings
from wheelgate.dist.identity import sha256
from wheelgate.dist.wheel import Wheel
from wheelgate.errors import Refusal
from wheelgate.host.cache import project_cache
from wheelgate.host.interpreters import Interpreter
from wheelgate_ci.testing.environment_cache import is_recent, kept_environment
from wheelgate_ci.testing.wheels import NoWheel, best_for, of_first_wheel, open_wheel

_BUILD_FILES = ("pyproject.toml", "setup.py", "setup.cfg", "hatch.toml")
_SHELL_VARIABLES = ("_", "OLDPWD", "PWD", "SHLVL")


@contextmanager
def built(settings: Settings, builder: Interpreter) -> Iterator[BuiltWheels]:
    with scratch_folder() as folder:
        yield BuiltWheels(of_first_wheel(settings), builder, folder)


class BuiltWheels:
    """The wheel that `builder` builds serves every cell, unless it holds native code."""

    def __init__(self, settings: Settings, builder: Interpreter, folder: Path) -> None:
        self._settings = settings
        self._builder = builder
        self._folder = folder
        self._native: dict[Interpreter, Wheel] = {}
        self._locks: dict[Interpreter, threading.Lock] = {}
        with self._backend(builder) as backend:
            self._sdist = backend.sdist(folder)
        self._first: Wheel | Refusal
        try:
            self._first = self._wheel(builder)
        except Refusal as refusal:
            # Native code may fail to compile for this Python alone.
            self._first = refusal

    def for_interpreter(self, interpreter: Interpreter) -> Wheel:
        first = self._first
        if isinstance(first, Wheel) and first.is_pure and best_for(interpreter, [first]):
            return first
        if interpreter != self._builder and not interpreter.is_foreign:
            return self._native_wheel(interpreter)
        if isinstance(first, Refusal):
            raise first
        if interpreter.is_foreign:
            raise NoWheel(
                f"{first.path.name} does not fit {interpreter}, "
                "and native code cannot be built under emulation",
                hint=f"build its wheel on {interpreter.arch} or with cibuildwheel, and pass --dist",
            )
        return first

    def _native_wheel(self, interpreter: Interpreter) -> Wheel:
        """The variants of one Python run side by side, and share one build."""
        with self._locks.setdefault(interpreter, threading.Lock()):
            if interpreter not in self._native:
                self._native[interpreter] = self._wheel(interpreter)
            return self._native[interpreter]

    def _wheel(self, interpreter: Interpreter) -> Wheel:
        """Build from the sdist, unless that was done today with the same bytes and variables."""
        environ = {**os.environ, **Backend(self._settings.project).variables}
        variables = sorted(pair for pair in environ.items() if pair[0] not in _SHELL_VARIABLES)
        key = hashlib.sha256(ascii((sha256(self._sdist), interpreter, variables)).encode())
        shelf = project_cache(self._settings.project) / "wheels" / interpreter.name
        kept = shelf / key.hexdigest()[:32]
        folder = self._folder / interpreter.name
        folder.mkdir(exist_ok=True)
        shelf.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(f"{shelf}.lock"):
            for wheel in kept.glob("*.whl"):
                if is_recent(wheel):
                    return open_wheel(Path(shutil.copy(wheel, folder)))
        with self._backend(interpreter) as backend:
            wheel = backend.wheel(self._sdist, folder)
        with FileLock(f"{shelf}.lock"):
            shutil.rmtree(shelf, ignore_errors=True)
            kept.mkdir(parents=True)
            Path(shutil.copy(wheel, shelf / "unfinished")).rename(kept / wheel.name)
        return open_wheel(wheel)

    @contextmanager
    def _backend(self, interpreter: Interpreter) -> Iterator[Backend]:
        project, name = self._settings.project, f"build-{interpreter.name}"
        # Any of these files can change what the backend requires.
        files = [project.root / each for each in _BUILD_FILES]
        purpose = (
            [file.read_bytes() for file in files if file.is_file()],
            Backend(project).variables,
        )
        with kept_environment(project, name, interpreter, purpose) as kept:
            yield Backend(project, interpreter.executable, self._settings[TIMEOUT], kept)
