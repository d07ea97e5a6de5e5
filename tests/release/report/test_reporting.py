# SPDX-License-Identifier: Apache-2.0
import json

import pytest

from wheelgate.host import console, redaction
from wheelgate.report import github, reporter, text
from wheelgate.report.findings import ERROR, WARNING, Finding, NotChecked, Report, Table

HOSTILE = "a\x1b[2J\r\n::stop-commands::x\n ::error::y ##[group]z\u202e ``` <img> | @all %0A"


def test_an_entry_names_the_thing_and_the_way_out():
    finding = Finding("size-limit", ERROR, "a.whl is big\nlargest: x", "a.whl", hint="shrink it")
    assert text.render(Report([finding]), "verify").splitlines() == [
        "error  size-limit  a.whl is big",
        "       largest: x",
        "       hint: shrink it",
        "",
        "verify failed: 1 error",
    ]


def test_many_findings_of_one_rule_fold_but_json_keeps_them_all():
    report = Report([Finding("bytecode", WARNING, "stale", "a.whl", f"{n}.pyc") for n in range(40)])
    rendered = text.render(report, "verify")
    assert rendered.count("bytecode") == 1
    assert "and 35 more" in rendered
    assert len(json.loads(reporter.as_json(report))["findings"]) == 40


def test_what_was_not_checked_is_shown_everywhere():
    report = Report(not_checked=[NotChecked("install", "another platform")])
    assert "install: another platform" in text.render(report, "verify")
    assert "verify passed: 1 not checked" in text.render(report, "verify")
    assert "another platform" in "".join(github.summary_blocks(report, "verify"))
    assert json.loads(reporter.as_json(report))["not_checked"][0]["reason"] == "another platform"


def test_untrusted_text_cannot_act_on_a_terminal_or_a_runner():
    finding = Finding("r", ERROR, HOSTILE, HOSTILE, HOSTILE, hint=HOSTILE)
    rendered = text.render(
        Report([finding], notes=[HOSTILE], tables=[Table(["h"], [[HOSTILE]])]), "j"
    )
    assert not {"\x1b", "\r", "\u202e"} & set(rendered)
    assert "##[" not in rendered
    assert not any(line.strip().startswith("::") for line in rendered.splitlines())


def test_an_annotation_is_one_escaped_line():
    report = Report([Finding("lint", ERROR, "100%\nsure", path="a,b:c.py", line=3)])
    assert list(github.annotation_lines(report)) == [
        "::error title=lint,file=a%2Cb%3Ac.py,line=3::a,b:c.py:3: 100%25%0Asure"
    ]


def test_annotations_keep_within_githubs_count():
    report = Report([Finding(f"rule-{n}", ERROR, "m") for n in range(30)])
    assert len(list(github.annotation_lines(report))) == 10


def test_untrusted_text_stays_text_in_markdown():
    assert github.code_block(HOSTILE).startswith("````text\n")
    assert not set("<>|`@\n") & set(github.inline(HOSTILE))


def test_the_summary_keeps_within_githubs_size(tmp_path, monkeypatch):
    monkeypatch.setenv("GITHUB_STEP_SUMMARY", str(tmp_path / "summary"))
    github.append_summary(Report(notes=["x" * 600_000] * 2), "verify")
    summary = (tmp_path / "summary").read_text()
    assert len(summary) < 2**20
    assert summary.endswith("The rest is in the log.\n")


def test_secrets_are_masked_in_text_and_json(monkeypatch):
    monkeypatch.setenv("SOME_TOKEN", "s3cret-value")
    redaction.conceal_environment()
    report = Report([Finding("r", ERROR, "s3cret-value at https://me:p@ss@host.example/x")])
    for shown in (text.render(report, "j"), reporter.as_json(report)):
        assert "*** at https://***@host.example/x" in shown


@pytest.mark.parametrize(("no_color", "coloured"), [("", True), ("1", False)])
def test_no_color_wins(monkeypatch, no_color, coloured):
    monkeypatch.setenv("FORCE_COLOR", "1")
    monkeypatch.setenv("NO_COLOR", no_color)
    assert ("\x1b[" in console.paint("x", "red")) == coloured
