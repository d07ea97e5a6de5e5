# SPDX-License-Identifier: Apache-2.0
"""Import by number, and status."""

import pytest

from support.cli import wheelgate
from support.github import FakeGitHub
from support.repos import git
from support.sync import NOTES

pytestmark = pytest.mark.slow


@pytest.fixture
def hub(world, monkeypatch):
    with FakeGitHub(world.public) as hub:
        for name, value in hub.environment.items():
            monkeypatch.setenv(name, value)
        yield hub


def ready(world, hub, files, **fields):
    head = world.contribute(files)
    hub.open(7, head, **fields)
    hub.mark_ready(7)
    return head


def test_a_ready_head_is_imported_and_the_pull_request_is_told_once(world, hub):
    body = "<!-- Say why -->\r\nBecause.\r\n\r\nGitOrigin-RevId: " + "a" * 40
    head = ready(world, hub, {"a.txt": "a"}, title="Add a", body=body)
    (waits,) = world.succeed("status").json["to_import"]
    assert waits == {"ref": "refs/pull/7/head", "commit": head, "subject": "Add a"}
    internal = world.succeed("import", 7).json["imported"]["internal"]
    assert git(world.internal, "log", "-1", "--format=%B") == (
        f"Add a (#7)\n\nBecause.\n\nGitOrigin-Ref: refs/pull/7/head\nGitOrigin-RevId: {head}"
    )
    assert world.succeed("import", 7).json["imported"] is None
    (comment,) = hub.comments[7]
    assert "was imported" in comment["body"]
    assert internal[:7] not in comment["body"]
    assert [status["state"] for status in hub.statuses[head]] == ["success", "success"]
    assert world.succeed("status").json["to_import"] == []


def test_only_the_very_head_that_is_ready_is_imported(world, hub):
    head = world.contribute({"a.txt": "a"})
    hub.open(7, head)
    assert "is not `ready to pull`" in world.refuse("not-ready", "import", 7)
    hub.mark_ready(7)
    pushed = world.contribute({"a.txt": "unreviewed"})
    assert pushed[:12] in world.refuse("not-ready", "import", 7)
    hub.push(7, pushed)
    world.refuse("not-ready", "import", 7)
    for fields, named in [({"base": "release"}, "release"), ({"state": "closed"}, "not open")]:
        hub.open(7, pushed, **fields)
        hub.mark_ready(7)
        assert named in world.refuse("not-ready", "import", 7)
    assert not hub.comments[7]


def test_what_happened_since_triage_ran_stops_the_import(world, hub):
    head = ready(world, hub, {"a.txt": "a"})
    hub.review(7, "olga", "DISMISSED")
    assert "approval no longer stands" in world.refuse("not-ready", "import", 7)
    hub.review(7, "olga")
    hub.report(head, "ci", "failure")
    assert "the check ci has failed" in world.refuse("not-ready", "import", 7)


def test_a_label_that_is_taken_away_during_the_check_stops_the_push(world, hub, monkeypatch):
    ready(world, hub, {"a.txt": "a"})
    world.configure(check="true")
    monkeypatch.setattr(
        "wheelgate_ci.sync.importing.importer.run_check", lambda *_: hub.pulls[7]["labels"].clear()
    )
    world.refuse("not-ready", "import", 7)


@pytest.mark.parametrize(
    ("rule", "files", "title", "told"),
    [
        ("check", {"a.txt": "a"}, "Add", "checks failed"),
        ("conflict", {"core.py": None}, "Remove", "core.py"),
        ("forbidden-text", {"a.txt": "a"}, "Confidential", "could not be exported"),
    ],
)
def test_a_failure_is_reported_without_internal_output(world, hub, rule, files, title, told):
    world.configure(check="cat internal/plan.txt; pwd; exit 3")
    head = ready(world, hub, files, title=title)
    world.refuse(rule, "import", 7)
    assert hub.statuses[head][0]["state"] == "failure"
    public = f"{hub.comments[7]} {hub.statuses[head]}".lower()
    assert told in public
    assert not [word for word in ("confidential", "third_party", "block") if word in public]


def test_a_conflict_does_not_tell_the_public_a_files_new_internal_name(world, hub):
    world.develop({"notes.txt": None, "codename.txt": NOTES})
    ready(world, hub, {"notes.txt": None, "moved.txt": NOTES})
    assert "codename.txt" in world.refuse("conflict", "import", 7)
    (comment,) = hub.comments[7]
    assert "moved.txt" in comment["body"]
    assert "codename" not in comment["body"]


def test_status_says_what_waits_each_way_and_what_would_stop_it(world):
    inside = world.develop({"a.txt": "confidential"}, "Add a")
    world.develop({"internal/plan.txt": "new"})
    outside = world.commit_directly({"b.txt": "b"}, "Fix b")
    world.contribute({"c.txt": "c"})
    before = world.refs()
    result = world.succeed("status")
    assert [each["commit"] for each in result.json["to_export"]] == [inside]
    assert [each["commit"] for each in result.json["to_import"]] == [outside]
    assert result.rules == {"direct-commit", "forbidden-text"}
    text = wheelgate("sync", "status", "--config", "sync.yaml", cwd=world.root).stdout
    assert all(part in text for part in ("Add a", "Fix b", "refs/pull/7/head"))
    assert world.refs() == before
