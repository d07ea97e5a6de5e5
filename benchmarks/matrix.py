# SPDX-License-Identifier: Apache-2.0
"""What a warm one-cell run costs, build included, beside nox and tox, which it installs."""

from __future__ import annotations

import os
import sys
import tempfile
from pathlib import Path

from wheelgate.host import interpreters, process
from wheelgate.host.environments import Environment
from wheelgate.host.process import Argument

ROUNDS = 5
PROJECT = {
    "pyproject.toml": """
[build-system]
requires = ["hatchling"]
build-backend = "hatchling.build"
[project]
name = "demo"
version = "1.0"
[dependency-groups]
test = ["pytest"]
""",
    "noxfile.py": """
import nox
@nox.session(reuse_venv=True)
def pip(session):
    session.install(".", "pytest")
    session.run("pytest")
@nox.session(reuse_venv=True, venv_backend="uv")
def uv(session):
    session.install("--reinstall-package=demo", ".", "pytest")
    session.run("pytest")
""",
    "tox.ini": "[testenv]\ndeps = pytest\ncommands = pytest\n",
    ".gitignore": ".nox\n.tox\n__pycache__\n",
    "src/demo/__init__.py": "",
    "tests/test_demo.py": "import demo\ndef test_demo(): assert demo.__name__\n",
}


def make_project(root: Path) -> Path:
    for name, content in PROJECT.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(content, "utf-8")
    process.run(["git", "init"], cwd=root).require("git")
    return root


def contenders(scratch: Path, root: Path) -> dict[str, list[Argument]]:
    tools = Environment.create(scratch / "tools")
    tools.install("nox", "tox", "uv").require("installing nox and tox")
    alone = Environment.create(scratch / "alone")
    alone.install("pytest", root).require("installing pytest")
    here = interpreters.current()
    cell = ["--python", here.version, "--arch", here.arch]
    return {
        "pytest alone": [alone.python, "-m", "pytest"],
        "wheelgate matrix": [sys.executable, "-m", "wheelgate", "matrix", *cell],
        "nox": [tools.scripts / "nox", "-s", "pip"],
        "nox with uv": [tools.scripts / "nox", "-s", "uv"],
        "tox": [tools.scripts / "tox", "-e", "py"],
    }


def measure(scratch: Path) -> dict[str, list[float]]:
    root = make_project(scratch / "demo")
    commands = contenders(scratch, root)
    variables = {"WHEELGATE_CACHE_DIR": os.fspath(scratch), "PYTHONDONTWRITEBYTECODE": None}
    seconds: dict[str, list[float]] = {}
    for number in range(ROUNDS):
        # An edit, so that everyone has to build.
        (root / "src/demo/__init__.py").write_text(f"ROUND = {number}\n", "utf-8")
        for name, argv in commands.items():
            done = process.run(argv, cwd=root, env=variables).require(name)
            seconds.setdefault(name, []).append(done.seconds)
    return seconds


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        best = {name: min(rounds) for name, rounds in measure(Path(scratch)).items()}
    print("| command | time | beyond the tests | ratio to wheelgate |\n| --- | --- | --- | --- |")
    for name, seconds in best.items():
        beyond, ratio = seconds - best["pytest alone"], seconds / best["wheelgate matrix"]
        print(f"| {name} | {seconds:.2f} s | {beyond:.2f} s | {ratio:.2f} |")


if __name__ == "__main__":
    main()
