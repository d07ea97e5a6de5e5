# SPDX-License-Identifier: Apache-2.0
"""Runs the generated CI workflow with act, in a network namespace that has only loopback."""

import os
import platform
import shutil
import subprocess
import sys
from importlib.metadata import requires

import pytest
from packaging.requirements import Requirement

from support.cli import wheelgate
from support.repos import commit, git, write
from wheelgate_ci.workflows.steps import PINS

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
workflows.nox = "ci/nox"
workflows.runners = {{ {platform.machine()} = ["self-hosted"] }}
"""
FILES = {
    "pyproject.toml": PYPROJECT,
    ".gitignore": "__pycache__/\n.nox/\n",
    "src/demo/__init__.py": "AREA = 1\n",
    "tests/test_area.py": "import demo\n\n\ndef test_area():\n    assert demo.AREA == 1\n",
}
# Artifacts need GitHub's own service.
UPLOAD_STAND_IN = """\
runs:
  using: composite
  steps:
    - run: ls junit/*.xml
      shell: bash
"""
ACT = """\
ip link set lo up && exec act pull_request "$@" -W .github/workflows/ci.yml
-P self-hosted=-self-hosted -P ubuntu-24.04=-self-hosted --action-offline-mode --no-cache-server
--cache-server-addr 127.0.0.1 --artifact-server-addr 127.0.0.1 --container-daemon-socket -
""".replace("\n", " ")


@pytest.fixture(scope="module")
def project(tmp_path_factory, wheelhouse, pytestconfig):
    needed = map(Requirement, requires("wheelgate"))
    wanted = [r for r in needed if not r.marker or r.marker.evaluate({"extra": "sanity"})]
    wheelhouse.add(*(r.name for r in wanted), "nox", "flit_core", "pytest")
    built = tmp_path_factory.mktemp("built")
    build = [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", built]
    subprocess.run(build, cwd=pytestconfig.rootpath, check=True)

    root = write(tmp_path_factory.mktemp("demo"), FILES)
    (root / "ci").mkdir()
    shutil.copy(pytestconfig.rootpath / "ci/nox", root / "ci")
    assert wheelgate("init", "--from", *built.iterdir(), cwd=root).status == 0
    commit(root, {})
    git(root, "remote", "add", "origin", "https://github.invalid/acme/demo")
    return root


def act(project, scratch, *options):
    write(scratch, {"upload/action.yml": UPLOAD_STAND_IN})
    write(
        scratch, {"event.json": '{"pull_request": {"head": {"repo": {"full_name": "acme/demo"}}}}'}
    )
    upload = f"actions/upload-artifact@{PINS['actions/upload-artifact'][0]}={scratch / 'upload'}"
    options += ("--local-repository", upload, "--eventpath", scratch / "event.json")
    return subprocess.run(
        ["unshare", "--map-root-user", "--net", "sh", "-c", ACT, "sh", *options],
        cwd=project,
        env={
            **os.environ,
            "ACT_DISABLE_VERSION_CHECK": "1",
            "GITHUB_REPOSITORY": "acme/demo",
            "XDG_CACHE_HOME": str(scratch / "cache"),
            "XDG_CONFIG_HOME": str(scratch / "config"),
        },
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        timeout=900,
    )


def test_the_whole_workflow_passes_on_a_sound_project(project, tmp_path):
    done = act(project, tmp_path)
    assert done.returncode == 0, done.stdout
    for line in ("sanity passed", "verify passed", "matrix passed", "success success success"):
        assert line in done.stdout


def test_a_fault_fails_its_job_with_an_annotation(project, tmp_path):
    broken = shutil.copytree(project, tmp_path / "broken")
    commit(broken, {"src/demo/unused.py": "import os\n"})
    done = act(broken, tmp_path, "--job", "sanity")
    assert done.returncode != 0
    assert "::error title=lint,file=src/demo/unused.py,line=1::" in done.stdout
