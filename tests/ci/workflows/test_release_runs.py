# SPDX-License-Identifier: Apache-2.0
"""Runs the generated release and nightly workflows with act, from a commit to a private index."""

import json
import platform
import sys
from hashlib import sha256

import pytest

from support import private_index
from support.act import Runner
from support.cli import wheelgate
from support.repos import commit, git, write
from support.wheels import make_wheel

pytestmark = pytest.mark.integration

NOXFILE = """\
import nox

@nox.session(venv_backend="none")
def wheelgate(session):
    session.run("wheelgate", *session.posargs)

@nox.session(venv_backend="none")
def matrix(session):
    session.run("wheelgate", "matrix", *session.posargs)
"""
PYPROJECT = f"""\
[build-system]
requires = ["flit_core"]
build-backend = "flit_core.buildapi"

[project]
name = "demo"
version = "1.0"
description = "Areas"
requires-python = "=={sys.version_info.major}.{sys.version_info.minor}.*"

[tool.wheelgate]
pythons = ["{sys.version_info.major}.{sys.version_info.minor}"]
archs = ["{platform.machine()}"]
publish.repository-url = "{private_index.URL}"
workflows.nox = "nox"
"""
FILES = {
    "pyproject.toml": PYPROJECT,
    "noxfile.py": NOXFILE,
    "src/demo/__init__.py": "def main():\n    return 0\n",
    "tests/test_main.py": "import demo\n\n\ndef test_main():\n    assert demo.main() == 0\n",
}
SECRETS = [
    f"--secret={kind}_{part}={value}"
    for kind, login in {"INDEX": private_index.READER, "PUBLISH": private_index.UPLOADER}.items()
    for part, value in zip(["USERNAME", "PASSWORD"], login)
]
REPOSITORY = {"repository": {"default_branch": "main", "fork": False}}


def prepared(tmp_path, wheelhouse, folder=""):
    wheelhouse.add("flit_core", "pytest")
    top, state = tmp_path / "demo", tmp_path / "state"
    commit(top, {f"{folder}{name}": text for name, text in FILES.items()})
    assert wheelgate("workflows", cwd=top / folder).status == 0
    commit(top, {})
    git(top, "tag", "v1.0")
    git(top, "remote", "add", "origin", "https://github.invalid/acme/demo")
    commit(top, {f"{folder}src/demo/extra.py": ""}, "fix: mend rounding")
    make_wheel(state / "index")
    return Runner(top, state, [sys.executable, private_index.__file__, state / "index"])


def hashes(files):
    return {file.name: sha256(file.read_bytes()).hexdigest() for file in files}


def published(runner):
    return hashes(file for file in runner.state.glob("index/*") if "-1.0-" not in file.name)


def push_tag(runner, version, folder=""):
    done = wheelgate("release", "prepare", version, cwd=runner.project / folder)
    assert done.status == 0, done.output
    return runner.run(
        "release.yml", "push", {**REPOSITORY, "ref": f"refs/tags/v{version}"}, *SECRETS
    )


def test_a_release_survives_a_runner_that_dies_and_refuses_a_swapped_file(tmp_path, wheelhouse):
    runner = prepared(tmp_path, wheelhouse)
    write(runner.state, {"die-after-one-file": ""})
    assert not push_tag(runner, "1.1")
    assert runner.results["publish"] == "failure", runner.output
    assert list(published(runner)) == ["demo-1.1-py3-none-any.whl"]
    assert "demo-1.0-py3-none-any.whl" in runner.output  # The baseline.
    built = hashes(runner.state.glob("artifacts/*/dist-build/*"))

    (sdist,) = runner.state.glob("artifacts/*/dist-build/*.tar.gz")
    original = sdist.read_bytes()
    sdist.write_bytes(original + b"\0")
    assert not runner.rerun_failed_jobs()
    assert "These are not the files that were built" in runner.output
    assert len(published(runner)) == 1
    assert not (runner.state / "release.json").exists()

    sdist.write_bytes(original)
    assert runner.rerun_failed_jobs(), runner.output
    assert published(runner) == built
    release = json.loads((runner.state / "release.json").read_text())
    assert "mend rounding" in release.pop("notes")
    assert release == {
        "tag": "v1.1",
        "assets": ["SHA256SUMS", *sorted(built)],
        "draft": False,
        "prerelease": False,
        "latest": True,
    }


def test_a_candidate_is_released_from_a_subfolder(tmp_path, wheelhouse):
    runner = prepared(tmp_path, wheelhouse, "python/")
    assert push_tag(runner, "1.1rc1", "python"), runner.output
    assert len(published(runner)) == 2
    release = json.loads((runner.state / "release.json").read_text())
    assert (release["prerelease"], release["latest"]) == (True, False)


def test_a_failed_job_prints_its_log_and_nothing_is_published(tmp_path, wheelhouse):
    runner = prepared(tmp_path, wheelhouse)
    commit(runner.project, {"tests/test_bad.py": "def test_bad():\n    assert False\n"})
    assert not push_tag(runner, "1.1")
    assert "test_bad.py" in runner.output.partition("Show the log of what failed")[2]
    assert (runner.results["publish"], published(runner)) == ("skipped", {})


def test_a_nightly_is_published_once_for_a_commit_and_from_the_default_branch(tmp_path, wheelhouse):
    runner = prepared(tmp_path, wheelhouse)
    options = [*SECRETS, "--var=PUBLISH_NIGHTLIES=true"]
    git(runner.project, "switch", "-c", "topic")
    payload = {**REPOSITORY, "ref": "refs/heads/topic"}
    runner.run("nightly.yml", "workflow_dispatch", payload, *options)
    assert set(runner.results.values()) == {"skipped"}, runner.output

    git(runner.project, "switch", "main")
    assert runner.run("nightly.yml", "schedule", REPOSITORY, *options), runner.output
    first = published(runner)
    assert [name.startswith("demo_nightly-1.0.1.dev2") for name in first] == [True, True]

    write(runner.state, {"last-nightly": git(runner.project, "rev-parse", "HEAD")})
    assert runner.run("nightly.yml", "schedule", REPOSITORY, *options), runner.output
    assert (runner.results["gate"], runner.results["publish"]) == ("success", "skipped")
