# SPDX-License-Identifier: Apache-2.0
"""Native wheels for this machine's platform, built from the sdist by cibuildwheel."""

from __future__ import annotations

import shutil
from pathlib import Path

from wheelgate.building import sdists
from wheelgate.building.backend import Backend, epoch_of, scratch_folder
from wheelgate.errors import Refusal
from wheelgate.host import console, process
from wheelgate.host.environments import Environment

_REQUIREMENT = "cibuildwheel>=2.23"


def build_wheels(backend: Backend, sdist: Path, out: Path) -> list[Path]:
    """cibuildwheel reads its own settings from the sdist's pyproject.toml and from CIBW_*."""
    with scratch_folder() as scratch, console.progress("building wheels with cibuildwheel"):
        source = sdists.unpack(sdist, scratch / "tree")
        program = shutil.which("cibuildwheel") or _install(backend, scratch / "tool")
        done = process.run(
            [Path(program).absolute(), "--output-dir", scratch / "wheels", "."],
            cwd=source,
            env={"SOURCE_DATE_EPOCH": str(epoch_of(source))},
            step="cibuildwheel",
            timeout=backend.timeout,
        )
        hint = "Linux needs docker or podman; `wheelgate log --failed` has the whole output"
        done.require("cibuildwheel", hint=hint, rule="build")
        wheels = sorted((scratch / "wheels").glob("*.whl"))
        if not wheels:
            raise Refusal(
                "cibuildwheel built no wheel on this machine",
                hint="check build and skip in [tool.cibuildwheel]",
                rule="build",
            )
        return [Path(shutil.move(wheel, out / wheel.name)) for wheel in wheels]


def _install(backend: Backend, folder: Path) -> Path:
    environment = Environment.create(folder, project=backend.project)
    done = environment.install(_REQUIREMENT, step="install cibuildwheel", timeout=backend.timeout)
    done.require("installing cibuildwheel", hint="or put it on PATH yourself", rule="build")
    return environment.scripts / "cibuildwheel"
