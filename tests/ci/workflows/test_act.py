# SPDX-License-Identifier: Apache-2.0
"""Runs the generated CI workflow with act, in a network namespace that has only loopback."""

import platform
import shutil
import subprocess
import sys
from importlib.metadata import requires

import pytest
from packaging.requirements import Requirement

from support.act import Runner
from support.cli import wheelgate
from support.repos import commit, git, write

pytestmark = pytest.mark.integration

PYPROJECT = f"""\
[build-system]
requires = ["flit_core"]
build-backend = "flit_core.buildapi"

[project]
name = "demo"
version = "1.0"
description = "Areas"

[tool.wheelgate]
pythons = ["{sys.version_info.major}.{sys.version_info.minor}"]
archs = ["{platform.machine()}"]
sanity.skip = ["types"]
tests.coverage = 100
workflows.sessions = ["docs"]
workflows.nox = "ci/nox"
workflows.runners = {{ {platform.machine()} = ["self-hosted"] }}
"""
OWN_PULL_REQUEST = {"pull_request": {"head": {"repo": {"full_name": "acme/demo"}}}}
DOCS_SESSION = '\n\n@nox.session(venv_backend="none")\ndef docs(session):\n    session.run("ls")\n'
FILES = {
    "pyproject.toml": PYPROJECT,
    ".gitignore": "__pycache__/\n.nox/\n",
    "src/demo/__init__.py": "AREA = 1\n",
    "tests/test_area.py": "import demo\n\n\ndef test_area():\n    assert demo.AREA == 1\n",
}


@pytest.fixture(scope="module")
def project(tmp_path_factory, wheelhouse, pytestconfig):
    needed = map(Requirement, requires("wheelgate"))
    wanted = [r for r in needed if not r.marker or r.marker.evaluate({"extra": "sanity"})]
    wheelhouse.add(*(r.name for r in wanted), "nox", "flit_core", "pytest", "coverage")
    built = tmp_path_factory.mktemp("built")
    build = [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", built]
    subprocess.run(build, cwd=pytestconfig.rootpath, check=True)

    root = write(tmp_path_factory.mktemp("demo"), FILES)
    (root / "ci").mkdir()
    shutil.copy(pytestconfig.rootpath / "ci/nox", root / "ci")
    assert wheelgate("init", "--from", *built.iterdir(), cwd=root).status == 0
    commit(root, {"noxfile.py": (root / "noxfile.py").read_text() + DOCS_SESSION})
    git(root, "remote", "add", "origin", "https://github.invalid/acme/demo")
    return root


def test_the_whole_workflow_passes_on_a_sound_project(project, tmp_path):
    runner = Runner(project, tmp_path)
    assert runner.run("ci.yml", "pull_request", OWN_PULL_REQUEST), runner.output
    for line in ("sanity passed", "verify passed", "matrix passed", "success success success"):
        assert line in runner.output
    assert runner.results["coverage"] == runner.results["session-docs"] == "success"
    assert list(tmp_path.glob("artifacts/*/junit */*.xml"))


def test_a_fault_fails_its_job_with_an_annotation(project, tmp_path):
    broken = shutil.copytree(project, tmp_path / "broken")
    commit(broken, {"src/demo/unused.py": "import os\n"})
    runner = Runner(broken, tmp_path / "state")
    assert not runner.run("ci.yml", "pull_request", OWN_PULL_REQUEST, "--job", "sanity")
    assert "::error title=lint,file=src/demo/unused.py,line=1::" in runner.output
