# SPDX-License-Identifier: Apache-2.0
"""Settings that change between two exports."""

from pathlib import Path

import pytest

from support.repos import git
from support.sync import SETTINGS
from wheelgate.git.objects import Commit, Signature
from wheelgate_ci.sync import config
from wheelgate_ci.sync.export.fingerprint import Fingerprinter, SettingsChange

DEV = Signature(b"Dev <dev@corp.example>", b"5 +0000")
ORIGIN = Commit("a" * 40, "b" * 40, (), DEV, DEV, b"Change\n")
EXCLUDE, FORBID = SETTINGS["exclude"], SETTINGS["forbid"]


def fingerprinter(**changes):
    return Fingerprinter(config.parse({**SETTINGS, **changes}, Path()))


def test_a_stored_fingerprint_keeps_its_meaning():
    assert fingerprinter().fingerprint(ORIGIN) == "4b403c3f69ccc7e52c61f3edf9ce2af7"


def test_a_fingerprint_cannot_be_made_from_what_is_public():
    same_id = Commit(ORIGIN.id, "c" * 40, (), DEV, DEV, ORIGIN.message)
    ours, guess = (fingerprinter().fingerprint(commit) for commit in (ORIGIN, same_id))
    assert ours[:16] != guess[:16]
    assert ours[16:] != guess[16:]


@pytest.mark.parametrize(
    ("changes", "alters_files", "removes_rules", "adds_rules"),
    [
        ({"check": "true", "internal": {**SETTINGS["internal"], "url": "b"}}, False, False, False),
        ({"forbid": ["a", *FORBID, "b", "c"]}, False, False, True),
        ({"forbid": FORBID[:1]}, False, True, True),
        ({"authors": {}}, False, True, True),
        ({"exclude": [*EXCLUDE, "more"]}, True, False, True),
        ({"exclude": [*EXCLUDE, "!docs/OWNERS"]}, True, True, True),
        ({"replace": []}, True, True, True),
    ],
)
def test_added_rules_are_told_from_removed_ones(changes, alters_files, removes_rules, adds_rules):
    change = fingerprinter(**changes).change_since(fingerprinter().fingerprint(ORIGIN), ORIGIN)
    assert change == SettingsChange(alters_files, removes_rules, adds_rules)


@pytest.mark.slow
class TestExport:
    def test_a_dropped_rule_publishes_neither_its_text_nor_the_message_about_it(self, world):
        world.develop({"core.py": "import demo.util\n"}, "Stop saying corp.third_party.demo")
        world.configure(replace=[])
        world.export()
        assert world.shown("core.py") == "import demo.util\n"
        assert b"third_party" not in world.public_history()

    def test_several_waiting_commits_leave_only_as_one(self, world):
        world.develop({"internal/new.txt": "bluebird"})
        world.develop({"internal/new.txt": None, "internal/plan.txt": None, "a.txt": "a"})
        world.configure(exclude=["OWNERS"])
        assert "--squash" in world.refuse("settings-changed", "export")
        world.export("--squash", "Catch up")
        assert world.shown("a.txt") == "a"
        assert b"bluebird" not in world.public_history()
        assert world.export() == []

    def test_a_rule_that_came_and_went_between_two_changes_is_remembered(self, world):
        world.configure(exclude=[*EXCLUDE, "draft.txt"])
        assert world.succeed("export").rules == {"unmatched-pattern"}
        world.develop({"draft.txt": "bluebird"})
        world.develop({"draft.txt": None})
        world.configure()
        world.refuse("settings-changed", "export")

    def test_one_waiting_commit_keeps_its_author_and_message(self, world):
        world.develop({"a.txt": "a"}, "Add a")
        world.configure(exclude=[*EXCLUDE, "docs/"])
        world.export()
        assert world.public_log("%an: %s") == ["Dev: Add a", "Dev: Add the demo"]
        assert world.public_files() == ["a.txt", "core.py", "notes.txt"]

    def test_a_new_forbid_needs_no_squash_and_names_what_is_public_already(self, world):
        world.develop({"a.txt": "a"})
        world.develop({"b.txt": "b"})
        world.configure(forbid=[*FORBID, "guide$"])
        result = world.succeed("export")
        assert len(result.json["exported"]) == 2
        assert result.rules == {"already-public"}

    def test_an_export_without_a_fingerprint_is_compared_by_its_files(self, world, monkeypatch):
        origin = git(world.internal, "rev-parse", "main")
        with monkeypatch.context() as patch:
            patch.setenv("GIT_COMMITTER_NAME", "wheelgate")
            patch.setenv("GIT_COMMITTER_EMAIL", "sync@wheelgate.invalid")
            world.contribute(
                {}, f"Old\n\nGitOrigin-RevId: {origin}", "--amend", ref="refs/heads/main"
            )
        world.develop({"internal/plan.txt": None})
        world.develop({"a.txt": "a"})
        world.configure(exclude=["OWNERS"])
        world.refuse("settings-changed", "export")
        world.configure()
        assert len(world.export()) == 1


@pytest.mark.slow
@pytest.mark.parametrize("pattern", ["Salaries.TXT", "payroll/salaries.txt"])
def test_a_pattern_that_misses_by_a_slip_stops_the_export(new_world, pattern):
    internal = {"url": "internal.git", "path": "payroll"}
    new_world.configure(internal=internal, exclude=[pattern], replace=[], forbid=[])
    assert "salaries.txt would leave" in new_world.refuse("unmatched-pattern", "export")
