# SPDX-License-Identifier: Apache-2.0
import re
from pathlib import Path

import pytest

from support.cli import wheelgate
from wheelgate.cli.rules import catalogue
from wheelgate.report.findings import WARNING
from wheelgate.report.rules import Ignore, Problem, RuleSet, Skip


@pytest.fixture
def rules():
    rules = RuleSet("demo")

    @rules.rule("short", needs=["text"], severity=WARNING)
    def short(model):
        if len(model) > 3:
            yield Problem("too long")

    @rules.rule("text")
    def text(model):
        if not isinstance(model, str):
            yield Problem("not text", path="a/b.txt")

    @rules.rule("lower", needs=["short"])
    def lower(model):
        if not model:
            yield Skip("empty")
        elif not model.islower():
            yield Problem("not lower case")

    return rules


def test_a_failed_prerequisite_leaves_its_dependents_not_checked(rules):
    report = rules.run(7, "seven")
    assert [(f.rule, f.artifact) for f in report.findings] == [("text", "seven")]
    assert [(n.rule, n.reason) for n in report.not_checked] == [
        ("short", "text failed"),
        ("lower", "text failed"),
    ]


def test_a_warning_blocks_nothing_until_strict(rules):
    report = rules.run("long")
    assert (report.ok, report.not_checked, report.strict().ok) == (True, [], False)


def test_a_rule_can_say_that_it_did_not_check(rules):
    assert [(n.rule, n.reason) for n in rules.run("").not_checked] == [("lower", "empty")]


def test_an_ignored_error_is_kept_apart_and_unblocks_its_dependents(rules):
    report = rules.run(b"ABC", ignores=[Ignore("text", "bytes will do", "a/*")])
    assert [f.rule for f in report.ignored] == ["text"]
    assert [f.rule for f in report.findings] == ["lower"]


def test_an_ignore_for_another_path_silences_nothing(rules):
    assert not rules.run(b"abc", ignores=[Ignore("text", "elsewhere", "c/*")]).ok


def test_a_rule_that_crashes_fails(rules):
    crash = rules.run(7, ignores=[Ignore("text", "let it through")]).errors[0]
    assert crash.rule == "short"
    assert "TypeError" in crash.message


def test_a_name_is_taken_once(rules):
    with pytest.raises(ValueError, match="named text already"):
        rules.rule("text")(lambda model: [])


def test_every_rule_is_documented():
    assert [entry["rule"] for entry in catalogue() if not entry["summary"]] == []


def test_every_name_that_a_step_reports_under_is_explained():
    spelled = re.compile(r'(?:rule=|rule = |(?:Finding|Leak|Rejection)\(\s*)"([a-z-]+)"')
    root = Path(__file__).parents[3]
    sources = [*root.glob("release/**/*.py"), *root.glob("ci/**/*.py")]
    names = {name for path in sources for name in spelled.findall(path.read_text("utf-8"))}
    assert {"dirty-tree", "round-trip"} <= names <= {entry["rule"] for entry in catalogue()}


def test_the_command_explains_a_rule_or_names_the_nearest(tmp_path):
    assert "ruff check" in wheelgate("rules", "lint", cwd=tmp_path).stdout
    result = wheelgate("rules", "lnt", cwd=tmp_path)
    assert result.status == 2
    assert "did you mean lint?" in result.stderr
