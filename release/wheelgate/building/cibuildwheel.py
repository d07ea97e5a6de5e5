# SPDX-License-Identifier: Apache-2.0
"""Native wheels for this machine's platform, built from the sdist by cibuildwheel."""

from __future__ import annotations

import os
import shutil
from pathlib import Path

from wheelgate.building import sdists
from wheelgate.building.backend import Backend, epoch_of, scratch_folder
from wheelgate.errors import Refusal
from wheelgate.host import console, pins, process
from wheelgate.host.environments import Environment

_REQUIREMENT = "cibuildwheel>=2.23"
_PASS_ON = "CIBW_ENVIRONMENT_PASS_LINUX"


def build_wheels(backend: Backend, sdist: Path, out: Path) -> list[Path]:
    """cibuildwheel reads its own settings from the sdist's pyproject.toml and from CIBW_*."""
    with scratch_folder() as scratch, console.progress("building wheels with cibuildwheel"):
        source = sdists.unpack(sdist, scratch / "tree")
        program = shutil.which("cibuildwheel") or _install(backend, scratch / "tool")
        done = process.run(
            [Path(program).absolute(), "--output-dir", scratch / "wheels", "."],
            cwd=source,
            env={**_variables(backend), "SOURCE_DATE_EPOCH": str(epoch_of(source))},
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


def _variables(backend: Backend) -> dict[str, str | None]:
    """On Linux the build runs in a container, which gets only the variables that are listed."""
    names = [name for name, value in backend.variables.items() if value is not None]
    if not names:
        return backend.variables
    options = {
        **backend.project.table("tool.cibuildwheel"),
        **backend.project.table("tool.cibuildwheel.linux"),
    }
    # Our variable overrides the project's own list, so it has to repeat it.
    own = os.environ.get(_PASS_ON, os.environ.get("CIBW_ENVIRONMENT_PASS"))
    listed = options.get("environment-pass", []) if own is None else own
    passed = [listed] if isinstance(listed, str) else listed
    return {**backend.variables, _PASS_ON: " ".join([*passed, *names])}


def _install(backend: Backend, folder: Path) -> Path:
    environment = Environment.create(folder, project=backend.project)
    done = environment.install(
        _REQUIREMENT,
        *pins.constraints(backend.project),
        step="install cibuildwheel",
        timeout=backend.timeout,
    )
    done.require("installing cibuildwheel", hint="or put it on PATH yourself", rule="build")
    return environment.scripts / "cibuildwheel"
