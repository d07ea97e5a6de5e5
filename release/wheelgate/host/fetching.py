# SPDX-License-Identifier: Apache-2.0
"""Gets a Python by name: one on this host, one fetched earlier, or one downloaded now."""

from __future__ import annotations

import os
import shutil
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

from uv import find_uv_bin

from wheelgate.config.targets import PythonName
from wheelgate.errors import Refusal
from wheelgate.host import console, interpreters, process, pruning
from wheelgate.host.cache import user_cache
from wheelgate.host.emulation import MACHINES, Emulator
from wheelgate.host.environments import outside_any_project
from wheelgate.host.interpreters import Interpreter

_FETCH_SECONDS = 900
#: Marks a folder whose download was finished and proven, and names the Python in it.
_PROVEN = "wheelgate-python"

Download = Callable[[PythonName, str, Path], None]


def obtain(python: str, arch: str | None = None, *, fetch: bool = True) -> Interpreter:
    """The Python named `python` (3.12, 3.14t, pypy3.11) for `arch`, by default the host's.

    Whatever is returned has been run, and has said that it is that Python. If there is none and
    none can be downloaded, the Refusal says what to install.
    """
    arch = arch or interpreters.host_arch()
    found = _fetched_earlier(python, arch) or interpreters.find(python, arch)
    if found:
        return found
    emulator = Emulator.find(arch) if arch != interpreters.host_arch() else None
    missing = f"found no Python {python} for {arch} on PATH, in pyenv or in uv"
    if not fetch:
        raise Refusal(missing, hint=f"install Python {python}, or let wheelgate fetch it")
    pruning.prune()
    failures = []
    for download in [_from_conda_forge, _from_uv] if _micromamba() else [_from_uv]:
        try:
            with console.progress(f"fetching Python {python} for {arch}"):
                return _fetch(PythonName.parse(python), arch, download, emulator)
        except Refusal as refusal:
            failures.append(refusal.message)
    helper = "" if _micromamba() else ", or micromamba, which fetches it from conda-forge"
    raise Refusal("\n".join([missing, *failures]), hint=f"install Python {python}{helper}")


def _store() -> Path:
    return user_cache() / "interpreters"


def _fetched_earlier(python: str, arch: str) -> Interpreter | None:
    for mark in sorted(_store().glob(f"{python}-{arch}-*/{_PROVEN}")):
        found = interpreters.probe(mark.parent / mark.read_text("utf-8"))
        if found and found.matches(python, arch):
            pruning.mark_used(mark.parent)
            return found
    return None


def _fetch(
    python: PythonName, arch: str, download: Download, emulator: Emulator | None
) -> Interpreter:
    # A Python cannot be moved once it is installed, so each attempt has a folder of its own.
    _store().mkdir(parents=True, exist_ok=True)
    folder = Path(tempfile.mkdtemp(prefix=f"{python}-{arch}-", dir=_store()))
    try:
        download(python, arch, folder)
        for program in interpreters.programs_below(folder, "*", python):
            if emulator:
                emulator.wrap_programs(program.parent)
            found = interpreters.probe(program)
            if found and found.matches(str(python), arch):
                (folder / _PROVEN).write_text(str(program.relative_to(folder)), "utf-8")
                return found
        raise Refusal(f"what was fetched does not run as Python {python} on {arch}")
    except BaseException:
        shutil.rmtree(folder, ignore_errors=True)
        raise


def _micromamba() -> str | None:
    return shutil.which(os.environ.get("MAMBA_EXE") or "micromamba")


def _from_conda_forge(python: PythonName, arch: str, folder: Path) -> None:
    argv = [str(_micromamba()), "create", "--yes", "--quiet", "--prefix", str(folder / "conda")]
    argv += ["--root-prefix", str(_store() / "micromamba")]
    argv += ["--override-channels", "--channel", "conda-forge"]
    if arch != interpreters.host_arch():
        argv += ["--platform", f"linux-{MACHINES[arch].conda}"]
    if python.implementation == "pypy":
        argv.append(str(python))
    elif python.free_threaded:
        argv.append(f"python-freethreading={python.version}")
    else:
        argv.append(f"python={python.version}")
    step = f"{python}-{arch}: fetch"
    pruning.mark_used(_store() / "micromamba")
    process.run(argv, step=step, timeout=_FETCH_SECONDS).require("micromamba")


def _from_uv(python: PythonName, arch: str, folder: Path) -> None:
    request = f"{python.implementation}-{python.version}"
    if python.free_threaded:
        request += "+freethreaded"
    if sys.platform.startswith("linux") and arch != interpreters.host_arch():
        request += f"-linux-{MACHINES[arch].name}-gnu"
    argv = [find_uv_bin(), "--color", "never", "python", "install", request]
    argv += ["--install-dir", str(folder), "--no-bin", "--no-registry"]
    with outside_any_project() as cwd:
        done = process.run(argv, step=f"{python}-{arch}: fetch", cwd=cwd, timeout=_FETCH_SECONDS)
    done.require("uv")
