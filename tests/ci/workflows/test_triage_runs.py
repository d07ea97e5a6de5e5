# SPDX-License-Identifier: Apache-2.0
"""The generated triage workflows, and their runs with act against the fake GitHub."""

import json
import sys

import pytest

from support.act import Runner
from support.pulls import BODY, FIX, TITLE, Upstream
from support.repos import commit, git, write
from support.workflows import generate

NOXFILE = """\
import nox

@nox.session(venv_backend="none")
def wheelgate(session):
    session.run("wheelgate", *session.posargs)
"""
REPOSITORY = {"repository": {"default_branch": "main", "fork": False}}
READY = ["comp:core", "ready to pull", "size:XS"]


def test_what_a_fork_can_start_has_no_rights_and_the_schedule_stands_alone(tmp_path):
    found = generate(tmp_path)
    listener, triage, schedule = (found[f"triage{end}"] for end in ("-events", "", "-schedule"))
    # YAML 1.1 reads `on` as a boolean.
    assert set(listener[True]) == {"pull_request", "pull_request_review"}
    assert listener["permissions"] == {}
    assert not [key for key in ("permissions", "uses", "secrets") if key in str(listener["jobs"])]
    assert set(triage[True]) == {"workflow_run"}
    assert triage[True]["workflow_run"]["workflows"] == [listener["name"], found["ci"]["name"]]
    assert triage["jobs"]["triage"]["steps"][0]["with"] == {"persist-credentials": False}
    assert set(schedule[True]) == {"schedule", "workflow_dispatch"}


@pytest.mark.integration
def test_an_approval_marks_its_pull_request_ready_and_the_schedule_sweeps_all(
    tmp_path, pytestconfig
):
    project, scene = tmp_path / "demo", tmp_path / "forge.json"
    generate(project, '[tool.wheelgate.workflows]\nnox = "nox"')
    commit(project, {"noxfile.py": NOXFILE})
    git(project, "remote", "add", "origin", "https://github.invalid/acme/demo")
    (tmp_path / "upstream").mkdir()
    upstream = Upstream(tmp_path / "upstream")
    heads = {n: upstream.commit(FIX, ref=f"refs/pull/{n}/head", message=f"For {n}") for n in (1, 2)}
    pulls = [{"number": n, "head": head, "title": TITLE, "body": BODY} for n, head in heads.items()]
    write(tmp_path, {scene.name: json.dumps({"clone_url": str(upstream.root), "pulls": pulls})})
    tests = pytestconfig.rootpath / "tests"
    forge = ["env", f"PYTHONPATH={tests}", sys.executable, "-m", "support.github_process", scene]
    runner = Runner(project, tmp_path / "state", forge)

    def labels_after(file, event, **payload):
        assert runner.run(file, event, {**REPOSITORY, **payload}), runner.output
        return json.loads(scene.read_text())["labels"]

    review = {"action": "submitted", "pull_request": {"number": 2}}
    assert labels_after("triage-events.yml", "pull_request_review", **review) == {"1": [], "2": []}
    assert runner.results == {"triage": "success"}

    run = {"event": "pull_request_review", "head_sha": heads[2], "pull_requests": []}
    assert labels_after("triage.yml", "workflow_run", workflow_run=run) == {"1": [], "2": READY}
    pushed = {**run, "event": "push"}
    assert labels_after("triage.yml", "workflow_run", workflow_run=pushed) == {"1": [], "2": []}
    assert labels_after("triage-schedule.yml", "schedule") == {"1": READY, "2": READY}
