# SPDX-License-Identifier: Apache-2.0
"""An interpreter for a cell: one on this host, one fetched earlier, or one fetched now."""

from __future__ import annotations

import os
import shutil
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

from uv import find_uv_bin

from wheelgate.config.project import user_cache
from wheelgate.errors import Refusal
from wheelgate.host import console, interpreters, process
from wheelgate.host.emulation import MACHINES, Emulator
from wheelgate.host.interpreters import Interpreter
from wheelgate_ci.testing.settings import FETCH, Cell

_FETCH_SECONDS = 900
#: Marks a folder whose download was finished and proven, and names the Python in it.
_PROVEN = "wheelgate-python"


def obtain(cell: Cell, *, fetch: bool) -> Interpreter:
    """A proven interpreter, or a Refusal that says what to install."""
    found = _fetched_earlier(cell) or interpreters.find(cell.python, cell.arch)
    if found:
        return found
    emulator = Emulator.find(cell.arch) if cell.arch != interpreters.host_arch() else None
    missing = f"found no Python {cell.python} for {cell.arch} on PATH, in pyenv or in uv"
    if not fetch:
        raise Refusal(missing, hint=f"install Python {cell.python}, or turn {FETCH.key} on")
    failures = []
    for download in [_from_conda_forge, _from_uv] if _micromamba() else [_from_uv]:
        try:
            with console.progress(f"fetching Python for {cell}"):
                return _fetch(cell, download, emulator)
        except Refusal as refusal:
            failures.append(refusal.message)
    helper = "" if _micromamba() else ", or micromamba, which fetches it from conda-forge"
    raise Refusal("\n".join([missing, *failures]), hint=f"install Python {cell.python}{helper}")


def _store() -> Path:
    return user_cache() / "interpreters"


def _fetched_earlier(cell: Cell) -> Interpreter | None:
    for mark in sorted(_store().glob(f"{cell}-*/{_PROVEN}")):
        found = interpreters.probe(mark.parent / mark.read_text("utf-8"))
        if found and found.is_cpython(cell.python, cell.arch):
            return found
    return None


def _fetch(
    cell: Cell, download: Callable[[Cell, Path], None], emulator: Emulator | None
) -> Interpreter:
    # A Python cannot be moved once it is installed, so each attempt has a folder of its own.
    _store().mkdir(parents=True, exist_ok=True)
    folder = Path(tempfile.mkdtemp(prefix=f"{cell}-", dir=_store()))
    try:
        download(cell, folder)
        for python in [*folder.glob(f"*/bin/python{cell.python}"), *folder.glob("*/python.exe")]:
            if emulator:
                emulator.wrap_programs(python.parent)
            found = interpreters.probe(python)
            if found and found.is_cpython(cell.python, cell.arch):
                (folder / _PROVEN).write_text(str(python.relative_to(folder)), "utf-8")
                return found
        raise Refusal(f"what was fetched does not run as Python {cell.python} on {cell.arch}")
    except BaseException:
        shutil.rmtree(folder, ignore_errors=True)
        raise


def _micromamba() -> str | None:
    return shutil.which(os.environ.get("MAMBA_EXE") or "micromamba")


def _from_conda_forge(cell: Cell, folder: Path) -> None:
    argv = [str(_micromamba()), "create", "--yes", "--quiet", "--prefix", str(folder / "conda")]
    argv += ["--root-prefix", str(_store() / "micromamba")]
    argv += ["--override-channels", "--channel", "conda-forge"]
    if cell.arch != interpreters.host_arch():
        argv += ["--platform", f"linux-{MACHINES[cell.arch].conda}"]
    argv.append(f"python={cell.python}")
    process.run(argv, step=f"{cell}: fetch", timeout=_FETCH_SECONDS).require("micromamba")


def _from_uv(cell: Cell, folder: Path) -> None:
    request = f"cpython-{cell.python}"
    if sys.platform.startswith("linux") and cell.arch != interpreters.host_arch():
        request += f"-linux-{MACHINES[cell.arch].name}-gnu"
    argv = [find_uv_bin(), "--color", "never", "python", "install", request]
    argv += ["--install-dir", str(folder), "--no-bin", "--no-registry"]
    process.run(argv, step=f"{cell}: fetch", timeout=_FETCH_SECONDS).require("uv")
