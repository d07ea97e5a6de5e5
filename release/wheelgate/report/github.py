# SPDX-License-Identifier: Apache-2.0
"""A report for GitHub Actions: annotations and a job summary."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from wheelgate.host.console import one_line, printable
from wheelgate.report import text
from wheelgate.report.findings import ERROR, WARNING, Finding, Report, Table

# GitHub drops annotations past this count, and a whole summary past this size.
_ANNOTATIONS_PER_SEVERITY = 10
_SUMMARY_BYTES = 1 << 20
_CUT_SHORT = b"\nThe rest is in the log.\n"

_DATA = str.maketrans({"%": "%25", "\r": "%0D", "\n": "%0A"})
_PROPERTY = {**_DATA, ord(":"): "%3A", ord(","): "%2C"}


def annotation_lines(report: Report) -> Iterator[str]:
    for severity in (ERROR, WARNING):
        findings = [each for each in report.findings if each.severity == severity]
        fit = len(findings) <= _ANNOTATIONS_PER_SEVERITY
        groups = [[each] for each in findings] if fit else text.folded(findings)
        yield from map(_annotation, groups[:_ANNOTATIONS_PER_SEVERITY])


def _annotation(group: Sequence[Finding]) -> str:
    first = group[0]
    properties: dict[str, object] = {"title": first.rule}
    if first.path and not first.artifact:
        properties.update(file=first.path, line=first.line)
    head = ",".join(
        f"{name}={printable(str(value)).translate(_PROPERTY)}"
        for name, value in properties.items()
        if value
    )
    message = "\n".join(text.details(group))
    return f"::{first.severity} {head}::{message.translate(_DATA)}"


def code_block(content: str) -> str:
    """Markdown that shows `content` as it is: no markup, links or mentions."""
    longest = max(map(len, re.findall("`+", content)), default=0)
    fence = "`" * max(3, longest + 1)
    return f"{fence}text\n{printable(content)}\n{fence}"


def inline(content: str) -> str:
    """Markdown for one line of untrusted text, also inside a table."""
    return re.sub(r"[\\`*_\[\]<>|&~!@#$:]", lambda found: f"&#{ord(found[0])};", one_line(content))


def _table(content: Table) -> str:
    rows = [list(map(inline, row)) for row in (content.header, *content.rows)]
    rows.insert(1, ["---"] * len(content.header))
    return "\n".join(f"| {' | '.join(row)} |" for row in rows)


def summary_blocks(report: Report, job: str) -> Iterator[str]:
    yield f"### {inline(text.verdict(report, job))}"
    yield from map(_table, report.tables)
    for line in text.gaps(report.not_checked):
        yield f"Not checked: {inline(line)}"
    for group in text.folded(report.findings):
        yield code_block("\n".join(text.entry(group, text.plain)))
    yield from map(code_block, report.notes)


def append_summary(report: Report, job: str) -> None:
    destination = os.environ.get("GITHUB_STEP_SUMMARY")
    if not destination:
        return
    with Path(destination).open("ab") as summary:
        for block in summary_blocks(report, job):
            content = f"{block}\n\n".encode()
            room = _SUMMARY_BYTES - summary.tell() - len(_CUT_SHORT)
            if len(content) > room:
                summary.write(_CUT_SHORT if room >= 0 else b"")
                break
            summary.write(content)
