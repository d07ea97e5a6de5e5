# SPDX-License-Identifier: Apache-2.0
"""The release's downstream job and the nightly's bisect step, run as they are generated."""

import shlex
import sys

import pytest

from support.repos import commit, write
from support.wheels import make_wheel
from support.workflows import PROJECT, generate, run_step, step_named

pytestmark = pytest.mark.slow

DEPENDANTS = '[tool.wheelgate.downstream]\nprojects = ["./plugin"]\n'
PLUGIN = {
    "plugin/pyproject.toml": """
        build-system = { requires = ["flit_core"], build-backend = "flit_core.buildapi" }
        project = { name = "plugin", version = "1", description = "A", dependencies = ["demo"] }
    """,
    "plugin/plugin.py": "",
    "plugin/tests/test_it.py": "import demo\ndef test_old(): demo.old\n",
}


def run_on_a_runner(step, cwd, summary, **variables):
    """Without nox, whose session only hands the arguments on."""
    session, _, arguments = step["run"].partition(" -- ")
    assert session.endswith("-s wheelgate")
    command = {"run": f"{shlex.quote(sys.executable)} -m wheelgate {arguments}"}
    return run_step(
        command, cwd, GITHUB_ACTIONS="true", GITHUB_STEP_SUMMARY=str(summary), **variables
    )


def downstream_step(job):
    return next(step for step in job["steps"] if "-- downstream" in step.get("run", ""))


def test_dependants_are_tested_without_rights_and_before_the_approval(tmp_path):
    assert "downstream" not in generate(tmp_path)["release"]["jobs"]
    release = generate(tmp_path, DEPENDANTS)["release"]
    job = release["jobs"]["downstream"]
    assert "environment" not in job
    assert "write" not in str(job.get("permissions", release["permissions"]))
    assert "secrets." not in str([job, release.get("env")])
    assert job["steps"][0]["with"]["persist-credentials"] is False
    assert "downstream" in release["jobs"]["publish"]["needs"]


@pytest.mark.integration
def test_a_release_that_breaks_a_dependant_fails_its_job(index, tmp_path):
    root, summary = tmp_path / "demo", tmp_path / "summary.md"
    job = generate(root, DEPENDANTS, PROJECT.replace('"1"', '"2"'))["release"]["jobs"]["downstream"]
    write(root, PLUGIN)
    index.release("demo", "1", "2021-01-01", "old = 1")
    make_wheel(root / "dist", {"demo/__init__.py": ""}, version="2")
    done = run_on_a_runner(downstream_step(job), root, summary)
    assert done.returncode == 1, done.stderr
    assert "tests/test_it.py::test_old" in summary.read_text().replace("\\", "")


def test_the_nightly_bisects_a_failure_from_the_last_nightly_that_passed(tmp_path):
    write(tmp_path, {"uv.lock": ""})
    commit(tmp_path, {})
    workflows = generate(tmp_path)
    job = workflows["nightly"]["jobs"]["matrix-x86_64"]
    step = step_named(job, "Find what broke")
    assert step["if"] == "${{ failure() && needs.last-nightly.outputs.commit }}"
    assert step["env"]["GOOD"] == "${{ needs.last-nightly.outputs.commit }}"
    assert step["env"]["WHEELGATE_TESTS_RESOLUTION"] == "highest"
    assert "last-nightly" in job["needs"]
    assert job["steps"][0]["with"]["fetch-depth"] == 0
    # Only the upload waits for a new commit.
    assert "github.sha" not in str([job.get("if"), workflows["nightly"]["jobs"]["build"]["if"]])
    assert "bisect" not in str(workflows["ci"])


@pytest.mark.integration
def test_on_a_night_with_no_commit_the_summary_names_the_release_to_blame(demo, index, tmp_path):
    job = generate(tmp_path / "generated")["nightly"]["jobs"]["matrix-x86_64"]
    index.release("nocturnal", "1.0", "2021-01-01", "old = 1")
    index.release("nocturnal", "2.0", "2022-02-18")
    head = demo.start("from nocturnal import old", '["nocturnal"]')
    python, summary = "{}.{}".format(*sys.version_info), tmp_path / "summary.md"
    step = step_named(job, "Find what broke")
    done = run_on_a_runner(step, demo.root, summary, GOOD=head, PYTHON_VERSION=python)
    assert done.returncode == 1, done.stderr
    assert "nocturnal 2.0 (2022-02-18) broke" in summary.read_text().replace("\\", "")
