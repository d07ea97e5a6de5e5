# SPDX-License-Identifier: Apache-2.0
"""Finds the Pythons on this host. A name proves nothing, so each is asked what it is."""

from __future__ import annotations

import json
import os
import platform
import shutil
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from packaging import tags

from wheelgate.config.targets import architecture
from wheelgate.errors import Refusal
from wheelgate.host import process

_PROBE_SECONDS = 60
_PROBE = """
import json, os, platform, sys
try:
    libc = os.confstr("CS_GNU_LIBC_VERSION") or ""
except (AttributeError, ValueError, OSError):
    libc = ""
print(json.dumps({
    "executable": sys.executable,
    "release": platform.python_version(),
    "implementation": sys.implementation.name,
    "abiflags": getattr(sys, "abiflags", ""),
    "machine": platform.machine(),
    "glibc": libc.partition(" ")[2],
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

    def __str__(self) -> str:
        return f"Python {self.version} on {self.machine}"

    @property
    def version(self) -> str:
        """3.12"""
        return ".".join(self.release.split(".")[:2])

    @property
    def arch(self) -> str:
        return arch_of(self.machine)

    @property
    def is_foreign(self) -> bool:
        return self.arch != host_arch()

    def is_cpython(self, version: str, arch: str) -> bool:
        """Whether this is an ordinary CPython, with the GIL, of that version and architecture."""
        ordinary = self.implementation == "cpython" and "t" not in self.abiflags
        return ordinary and (self.version, self.arch) == (version, arch)

    def tags(self) -> list[tags.Tag]:
        """The tags of the wheels that it can install, best first."""
        numbers = [int(number) for number in self.version.split(".")]
        name = "cp" + self.version.replace(".", "")
        platforms = list(self._foreign_platforms() if self.is_foreign else tags.platform_tags())
        return [
            *tags.cpython_tags(numbers, [name + self.abiflags], platforms),
            *tags.compatible_tags(numbers, name, platforms),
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
    return Interpreter(
        executable=Path(sys.executable),
        release=platform.python_version(),
        implementation=sys.implementation.name,
        abiflags=getattr(sys, "abiflags", ""),
        machine=platform.machine(),
        glibc=platform.libc_ver()[1],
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


def find(version: str, arch: str | None = None) -> Interpreter | None:
    """A proven CPython `version`, such as 3.12, for `arch` or else the host's. Fetches nothing."""
    arch = arch or host_arch()
    running = current()
    if running.is_cpython(version, arch):
        return running
    for candidate in _candidates(version):
        found = probe(candidate)
        if found and found.is_cpython(version, arch):
            return found
    return None


def _candidates(version: str) -> Iterator[Path]:
    pyenv = Path(os.environ.get("PYENV_ROOT") or os.path.expanduser("~/.pyenv"))
    # pyenv's shims are slow, and most of them only say that their version is not selected.
    folders = [each for each in os.get_exec_path() if each and Path(each) != pyenv / "shims"]
    yield from _programs(f"python{version}", folders)
    installed = pyenv.glob(f"versions/*/bin/python{version}")
    yield from sorted(installed, key=lambda path: (len(str(path)), path), reverse=True)
    yield from _managed_by_uv(version)
    for name in ("python3", "python"):
        yield from _programs(name, folders)


def _programs(name: str, folders: list[str]) -> Iterator[Path]:
    found = (shutil.which(name, path=folder) for folder in dict.fromkeys(folders))
    return (Path(program).absolute() for program in found if program)


def _managed_by_uv(version: str) -> Iterator[Path]:
    from uv import find_uv_bin

    done = process.run([find_uv_bin(), "python", "dir", "--color", "never"], trusted=True)
    if done.ok:
        for home in sorted(Path(done.text.strip()).glob(f"cpython-{version}.*"), reverse=True):
            yield home / ("python.exe" if sys.platform == "win32" else f"bin/python{version}")
