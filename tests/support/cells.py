# SPDX-License-Identifier: Apache-2.0
"""A project to run cells on, and programs that stand in for Pythons and emulators."""

import itertools
import json
import os
import shutil
import sys

from support.cli import wheelgate
from support.repos import write
from support.wheels import make_wheel
from wheelgate.host import interpreters

PYTHON = "{}.{}".format(*sys.version_info)
ARCH = interpreters.host_arch()
OTHER_ARCH = "arm64" if ARCH == "x86_64" else "x86_64"
PYPROJECT = """
[build-system]
requires = ["flit_core"]
build-backend = "flit_core.buildapi"
[project]
name = "demo"
version = "1.0"
description = "A demo"
[dependency-groups]
"""
PASSING = {"tests/test_demo.py": "def test_passes():\n    pass\n"}

# Python trusts bytecode whose source has the same size and second, and tests rewrite files faster.
_seconds = itertools.count(1_700_000_000)


class Demo:
    """Always in the same folder, so that tests share its warm environment."""

    def __init__(self, folder, test_group=("pytest-xdist",)):
        self.test_group = list(test_group)
        self.root = folder / "demo"
        self.dist = folder / "dist"

    def write(self, files, settings="", wheel=None):
        """Start afresh. The wheel says where it is imported from, unless `wheel` replaces it."""
        for folder in (self.root, self.dist):
            shutil.rmtree(folder, ignore_errors=True)
        pyproject = f"{PYPROJECT}test = {self.test_group}\n[tool.wheelgate.tests]\n{settings}"
        write(self.root, {"pyproject.toml": pyproject, **files})
        for name in files:
            os.utime(self.root / name, (next(_seconds),) * 2)
        make_wheel(self.dist, {"demo/__init__.py": "ORIGIN = 'wheel'\n", **(wheel or {})})

    def matrix(self, *arguments, build=False):
        options = ["--python", PYTHON, "--arch", ARCH, "--format", "json"]
        source = [] if build else ["--dist", self.dist]
        return wheelgate("matrix", *options, *source, *arguments, cwd=self.root)


def only_cell(result):
    (cell,) = result.json["cells"]
    return cell


def script(path, body):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f"#!/bin/sh\n{body}\n")
    path.chmod(0o755)
    return path


def fake_python(path, release, machine=ARCH, **facts):
    """A program that answers the probe."""
    answer = {"executable": "%s", "release": release, "machine": machine, "glibc": "2.36"}
    answer |= {"implementation": "cpython", "abiflags": "", **facts}
    return script(path, f"printf '{json.dumps(answer)}' \"$0\"")


def bare_host(folder, monkeypatch):
    """Hide this host's other Pythons, emulators and micromamba. Returns the one folder on PATH."""
    programs = folder / "programs"
    programs.mkdir()
    monkeypatch.setenv("PATH", str(programs))
    monkeypatch.setenv("PYENV_ROOT", str(folder / "pyenv"))
    monkeypatch.setenv("UV_PYTHON_INSTALL_DIR", str(folder / "uv"))
    for name in ("MAMBA_EXE", "QEMU_LD_PREFIX", "RUNNER_TOOL_CACHE", "VIRTUAL_ENV"):
        monkeypatch.delenv(name, raising=False)
    return programs
