# SPDX-License-Identifier: Apache-2.0
"""Measures which of a wheel's code a cell's tests run, with coverage.py in the cell's environment.

Each cell leaves one data file, whose paths are those of the checkout, so that the files of any
Python and any system can be combined.
"""

from __future__ import annotations

import json
import shutil
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from wheelgate.config.settings import Settings
from wheelgate.dist.layout import installed_path
from wheelgate.dist.wheel import Wheel
from wheelgate.git.runner import Git
from wheelgate.host import process
from wheelgate_ci.testing import standalone, variants
from wheelgate_ci.testing.cell import Cell
from wheelgate_ci.testing.dependencies import Dependencies
from wheelgate_ci.testing.environment import WheelEnvironment
from wheelgate_ci.testing.settings import COVERAGE, COVERAGE_PYTHONS, TIMEOUT

#: What a measuring cell installs beside the test dependencies.
NEEDS = Dependencies(lines=("coverage[toml]>=7",))
SUFFIX = ".coverage"
_START = (
    "import os; 'COVERAGE_PROCESS_START' in os.environ"
    " and __import__('coverage').process_startup()\n"
)


def is_measured(settings: Settings, cell: Cell) -> bool:
    own = variants.settings_of(settings, cell.variant)
    return own[COVERAGE] is not None and cell.python in (own[COVERAGE_PYTHONS] or [cell.python])


def threshold(settings: Settings) -> float | None:
    """The percentage that the cells must reach together; None if no cell measures coverage."""
    cells = (cell for cell in variants.cells(settings) if is_measured(settings, cell))
    wanted = (variants.settings_of(settings, cell.variant)[COVERAGE] or 0.0 for cell in cells)
    return max(wanted, default=None)


def without_own_run(command: Sequence[str]) -> Sequence[str]:
    """`python -m pytest` for `coverage run -m pytest`, which would suspend our measurement."""
    for prefix in (["coverage", "run"], ["python", "-m", "coverage", "run"]):
        if list(command[: len(prefix)]) == prefix:
            rest = command[len(prefix) :]
            for start, word in enumerate(rest):
                if word == "-m" or (word.endswith(".py") and not word.startswith("-")):
                    return ["python", *rest[start:]]
    return command


class Measurement:
    """The coverage of one run of the tests. Every Python process of the environment takes part."""

    def __init__(
        self, settings: Settings, environment: WheelEnvironment, wheels: Iterable[Wheel]
    ) -> None:
        self._settings = settings
        self._environment = environment
        self._folder = environment.root / "coverage"
        #: The file of the checkout that each installed file is a copy of, where there is one.
        self.sources = _sources(settings.project.root, wheels)

    def start(self) -> dict[str, str]:
        """Prepare the environment, and return the variables for the test command."""
        shutil.rmtree(self._folder, ignore_errors=True)
        self._folder.mkdir()
        site, options = self._environment.site_packages, self._folder / "options.ini"
        (site / "_wheelgate_coverage.pth").write_text(_START, "ascii")
        tops = sorted({path.partition("/")[0] for path in self.sources})
        call(self._settings, self._environment, "configure", options=str(options), tops=tops)
        return {"COVERAGE_PROCESS_START": str(options), "COVERAGE_FILE": str(self._folder / "data")}

    def save(self, file: Path) -> None:
        parts = sorted(map(str, self._folder.glob("data*")))
        call(
            self._settings,
            self._environment,
            "gather",
            parts=parts,
            sources=self.sources,
            out=str(file),
        )


def call(settings: Settings, environment: WheelEnvironment, step: str, **arguments: object) -> Any:
    """Run a function of our coverage script in the environment, and return its result."""
    script = standalone.path(standalone.COVERAGE)
    variables = {
        **environment.variables,
        **dict.fromkeys(["COVERAGE_PROCESS_START", "COVERAGE_FILE", "PYTHONDONTWRITEBYTECODE"]),
        "PYTHONPYCACHEPREFIX": str(environment.bytecode),
    }
    done = process.run(
        [environment.python, script, step],
        step=f"coverage: {step}",
        cwd=settings.project.root,
        env=variables,
        stdin=json.dumps(arguments).encode(),
        timeout=settings[TIMEOUT],
    )
    return json.loads(done.require("coverage.py").text.splitlines()[-1])


def _sources(root: Path, wheels: Iterable[Wheel]) -> dict[str, str]:
    by_name: dict[str, list[str]] = {}
    for path in _python_files(root):
        by_name.setdefault(path.rpartition("/")[2], []).append(path)
    found = {}
    for wheel in wheels:
        for member in wheel.files:
            path = installed_path(member)
            candidates = by_name.get(path.rpartition("/")[2], [])
            if candidates and (source := _source_of(path, wheel.read(member), root, candidates)):
                found[path] = source
    return found


def _python_files(root: Path) -> Sequence[str]:
    git = Git(root)
    if git.is_repository:
        return [name for name in git.files() if name.endswith(".py")]
    return [path.relative_to(root).as_posix() for path in root.rglob("*.py")]


def _source_of(path: str, content: bytes, root: Path, candidates: Sequence[str]) -> str | None:
    """The file with the same lines, and among those the one whose path ends most like `path`."""

    def likeness(candidate: str) -> tuple[int, int]:
        ends = zip(reversed(path.split("/")), reversed(candidate.split("/")))
        return sum(ours == theirs for ours, theirs in ends), -len(candidate)

    lines = content.splitlines()
    ordered = sorted(candidates, key=likeness, reverse=True)
    return next(
        (each for each in ordered if (root / each).read_bytes().splitlines() == lines), None
    )
