# SPDX-License-Identifier: Apache-2.0
"""`wheelgate bisect` beside one warm cell: a culprit among 64 commits, and among 30 packages.

Run it where wheelgate and its test dependencies are installed. The index is on loopback.
"""

from __future__ import annotations

import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from support.dated_index import DatedIndex
from support.indexes import serving
from support.repos import commit, git
from support.wheelhouse import Wheelhouse

MOST_RUNS, MOST_CELLS = 12, 30
PACKAGES = [f"dep{number:02}" for number in range(30)]


def wheelgate(root: Path, *words: str) -> tuple[float, dict[str, object]]:
    began = time.perf_counter()
    done = subprocess.run(["wheelgate", *words, "--format=json"], cwd=root, capture_output=True)
    return time.perf_counter() - began, json.loads(done.stdout)


def project(root: Path, test: str, requires: list[str]) -> str:
    pyproject = f"""
        build-system = {{ requires = ["flit_core"], build-backend = "flit_core.buildapi" }}
        project = {{ name = "demo", version = "1", description = "A", dependencies = {requires} }}
    """
    files = {"pyproject.toml": pyproject, "demo.py": "N = 0\n"}
    commit(root, {**files, "tests/test_it.py": f"def test_it():\n    {test}\n"})
    return git(root, "rev-parse", "HEAD")


def measure(label: str, root: Path, good: str, culprit: str) -> bool:
    cell = statistics.median([wheelgate(root, "tests", "run")[0] for _ in range(4)][1:])
    seconds, report = wheelgate(root, "bisect", "--good", good)
    runs = int(str(report["runs"]))
    holds = culprit in str(report["culprit"]) and runs <= MOST_RUNS and seconds < MOST_CELLS * cell
    ratio = f"{seconds:.1f} s, {seconds / cell:.1f} warm cells of {cell:.2f} s"
    print(f"{label}: {runs} runs, {ratio}: {'holds' if holds else 'MISSED'}")
    return holds


def main(scratch: Path) -> bool:
    (scratch / "tools").mkdir()
    index = DatedIndex(scratch / "index")
    for wheel in Wheelhouse(scratch / "tools").add("flit_core", "pytest").iterdir():
        index.add(wheel)
    for name in PACKAGES:
        index.release(name, "1.0", "2021-01-01", "old = 1")
        for version in ("1.1", "1.2", "1.3"):
            is_bad = name == "dep17" and version != "1.1"
            index.release(name, version, "2022-01-01", "" if is_bad else "old = 1")
    with serving(index) as url:
        os.environ.update(
            UV_DEFAULT_INDEX=f"{url}simple/", GIT_COMMITTER_DATE="2021-06-01T00:00:00Z"
        )
        os.environ.update(
            WHEELGATE_CACHE_DIR=str(scratch / "cache"), UV_CACHE_DIR=str(scratch / "uv")
        )
        for role in ("AUTHOR", "COMMITTER"):
            os.environ.update({f"GIT_{role}_NAME": "Test", f"GIT_{role}_EMAIL": "test@example.org"})
        code, dependencies = scratch / "code", scratch / "dependencies"
        first = project(code, "import demo; assert demo.N < 41", [])
        for number in range(1, 65):
            commit(code, {"demo.py": f"N = {number}\n"})
        culprit = git(code, "rev-parse", "HEAD~23")
        only = project(dependencies, "from dep17 import old", PACKAGES)
        return all(
            [
                measure("64 commits", code, first, culprit),
                measure("30 packages", dependencies, only, "'dep17', 'good': '1.1', 'bad': '1.2'"),
            ]
        )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        sys.exit(not main(Path(folder)))
