# SPDX-License-Identifier: Apache-2.0
"""Finds the Pythons on this host. A name proves nothing, so each is asked what it is."""

from __future__ import annotations

import json
import os
import platform
import shutil
import sys
import sysconfig
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from packaging import tags
from uv import find_uv_bin

from wheelgate.config.targets import PythonName, architecture, system
from wheelgate.errors import Refusal
from wheelgate.host import process
from wheelgate.host.environments import outside_any_project

_PROBE_SECONDS = 60
_PROBE = """
import json, os, platform, sys, sysconfig
try:
    libc = os.confstr("CS_GNU_LIBC_VERSION") or ""
except (AttributeError, ValueError, OSError):
    libc = ""
no_gil = sysconfig.get_config_var("Py_GIL_DISABLED")
print(json.dumps({
    "executable": sys.executable,
    "release": platform.python_version(),
    "implementation": sys.implementation.name,
    "abiflags": getattr(sys, "abiflags", "t" if no_gil else ""),
    "machine": platform.machine(),
    "glibc": libc.partition(" ")[2],
    "soabi": sysconfig.get_config_var("SOABI") or "",
}))
"""
_MANYLINUX_ALIASES = {17: "manylinux2014", 12: "manylinux2010", 5: "manylinux1"}


@dataclass(frozen=True)
class Interpreter:
    """A Python, as it describes itself."""

    executable: Path
    #: 3.12.1
    release: str
    implementation: str
    abiflags: str
    #: In the system's own spelling: aarch64.
    machine: str
    glibc: str
    #: What the names of its extension modules say: pypy311-pp73.
    soabi: str = ""

    def __str__(self) -> str:
        return f"Python {self.name} on {self.machine}"

    @property
    def version(self) -> str:
        """3.12"""
        return ".".join(self.release.split(".")[:2])

    @property
    def name(self) -> str:
        """What settings and flags call it: 3.12, 3.14t or pypy3.11."""
        return str(PythonName(self.implementation, self.version, "t" in self.abiflags))

    @property
    def arch(self) -> str:
        return arch_of(self.machine)

    @property
    def is_foreign(self) -> bool:
        return self.arch != host_arch()

    def matches(self, name: str, arch: str) -> bool:
        return (self.name, self.arch) == (name, arch)

    def markers(self) -> dict[str, str]:
        """The values with which it evaluates a requirement's environment marker."""
        is_pypy = self.implementation == "pypy"
        return {
            "python_version": self.version,
            "python_full_version": self.release,
            "implementation_name": self.implementation,
            "platform_python_implementation": "PyPy" if is_pypy else "CPython",
            "platform_machine": self.machine,
        }

    def tags(self) -> list[tags.Tag]:
        """The tags of the wheels that it can install, best first."""
        numbers = [int(number) for number in self.version.split(".")]
        digits = self.version.replace(".", "")
        platforms = list(self._foreign_platforms() if self.is_foreign else tags.platform_tags())
        if self.implementation == "pypy":
            abi = "_".join(self.soabi.split("-")[:2])
            return [
                *tags.generic_tags(f"pp{digits}", [abi], platforms),
                *tags.compatible_tags(numbers, "pp3", platforms),
            ]
        return [
            *tags.cpython_tags(numbers, [f"cp{digits}{self.abiflags}"], platforms),
            *tags.compatible_tags(numbers, f"cp{digits}", platforms),
        ]

    def _foreign_platforms(self) -> Iterator[str]:
        if sys.platform == "darwin":
            yield from tags.mac_platforms(arch=self.machine)
            return
        newest = int(self.glibc.split(".")[1]) if self.glibc else 0
        for minor in range(newest, 4, -1):
            yield f"manylinux_2_{minor}_{self.machine}"
            if minor in _MANYLINUX_ALIASES:
                yield f"{_MANYLINUX_ALIASES[minor]}_{self.machine}"
        yield f"linux_{self.machine}"


def arch_of(machine: str) -> str:
    """`x86_64` or `arm64`; any other machine keeps its own name."""
    try:
        return architecture(machine)
    except ValueError:
        return machine


def host_arch() -> str:
    return arch_of(platform.machine())


def host_system() -> str:
    """`linux`, `macos` or `windows`; any other system keeps its own name."""
    try:
        return system(sys.platform)
    except ValueError:
        return sys.platform


def probe(executable: Path) -> Interpreter | None:
    """What `executable` says it is, or None if it does not run as a Python 3."""
    done = process.run([executable, "-I", "-c", _PROBE], timeout=_PROBE_SECONDS, trusted=True)
    try:
        facts = json.loads(done.text.splitlines()[-1])
        # Behind a shim, this is the real program, which does not depend on the working directory.
        return Interpreter(**{**facts, "executable": Path(facts["executable"])})
    except (ValueError, LookupError, TypeError):
        return None


def current() -> Interpreter:
    """The Python that runs wheelgate."""
    no_gil = sysconfig.get_config_var("Py_GIL_DISABLED")
    return Interpreter(
        executable=Path(sys.executable),
        release=platform.python_version(),
        implementation=sys.implementation.name,
        abiflags=getattr(sys, "abiflags", "t" if no_gil else ""),
        machine=platform.machine(),
        glibc=platform.libc_ver()[1],
        soabi=sysconfig.get_config_var("SOABI") or "",
    )


def active_python() -> Path:
    """The Python of the project's environment: VIRTUAL_ENV's, else the first on PATH."""
    active = os.environ.get("VIRTUAL_ENV")
    scripts = "Scripts" if sys.platform == "win32" else "bin"
    folders = [os.path.join(active, scripts)] if active else os.get_exec_path()
    for name in ("python", "python3"):
        for program in _programs(name, folders):
            return program
    place = f"in VIRTUAL_ENV, {active}" if active else "on PATH"
    raise Refusal(f"there is no python {place}", hint="activate the project's environment")


def find(name: str, arch: str | None = None) -> Interpreter | None:
    """The installed Python of that name (3.12, 3.14t, pypy3.11), for `arch` or else the host's.

    Each candidate is run, to prove what it is. Nothing is downloaded.
    """
    arch = arch or host_arch()
    running = current()
    if running.matches(name, arch):
        return running
    for candidate in _candidates(PythonName.parse(name)):
        found = _probe_once(candidate, candidate.stat().st_mtime_ns)
        if found and found.matches(name, arch):
            return found
    return None


@cache
def _probe_once(executable: Path, changed: int) -> Interpreter | None:
    """A search for each of ten versions comes across the same `python3`."""
    return probe(executable)


def programs_below(folder: Path, homes: str, python: PythonName) -> list[Path]:
    """What may be `python` in the installations that the glob `homes` matches, newest first."""
    names = ["python.exe"] if sys.platform == "win32" else [f"bin/{_program_name(python)}"]
    if sys.platform == "win32" and python.free_threaded:
        names.insert(0, f"{_program_name(python)}.exe")
    found = [program for name in names for program in folder.glob(f"{homes}/{name}")]
    found = list(filter(Path.exists, found))
    # The longer path has the higher patch number: 3.9.10 and 3.9.9.
    return sorted(found, key=lambda path: (len(str(path)), path), reverse=True)


def _program_name(python: PythonName) -> str:
    return str(python) if python.implementation == "pypy" else f"python{python}"


def _candidates(python: PythonName) -> Iterator[Path]:
    pyenv = Path(os.environ.get("PYENV_ROOT") or os.path.expanduser("~/.pyenv"))
    # pyenv's shims are slow, and most of them only say that their version is not selected.
    folders = [each for each in os.get_exec_path() if each and Path(each) != pyenv / "shims"]
    is_pypy = python.implementation == "pypy"
    yield from _programs(_program_name(python), folders)
    # A hosted GitHub runner has one Python on PATH, and the others here.
    if tool_cache := os.environ.get("RUNNER_TOOL_CACHE"):
        homes = f"{'PyPy' if is_pypy else 'Python'}/{python.version}.*/*"
        yield from programs_below(Path(tool_cache), homes, python)
    yield from programs_below(pyenv, "versions/*", python)
    yield from _managed_by_uv(python)
    for name in ("pypy3", "pypy") if is_pypy else ("python3", "python"):
        yield from _programs(name, folders)


def _programs(name: str, folders: list[str]) -> Iterator[Path]:
    found = (shutil.which(name, path=folder) for folder in dict.fromkeys(folders))
    return (Path(program).absolute() for program in found if program)


def _managed_by_uv(python: PythonName) -> list[Path]:
    with outside_any_project() as folder:
        argv = [find_uv_bin(), "python", "dir", "--color", "never"]
        done = process.run(argv, cwd=folder, trusted=True)
    homes = f"{python.implementation}-{python.version}.*"
    return programs_below(Path(done.text.strip()), homes, python) if done.ok else []
