# SPDX-License-Identifier: Apache-2.0
"""A report for the terminal."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence

from wheelgate.host import console
from wheelgate.host.console import one_line, printable
from wheelgate.report.findings import ERROR, Finding, NotChecked, Report, Table

Painter = Callable[[str, str], str]

_SHOWN_PER_RULE = 5
_INDENT = " " * 7
_STATUS_COLOURS = {
    "pass": "green",
    "passed": "green",
    "fail": "red",
    "failed": "red",
    "unavailable": "red",
    "skip": "yellow",
}


def plain(text: str, colour: str) -> str:
    return text


def render(report: Report, job: str, paint: Painter = console.paint) -> str:
    blocks = [
        *("\n".join(entry(group, paint)) for group in folded(report.findings)),
        *(printable(note) for note in report.notes),
        *(table(each, paint) for each in report.tables),
        "\n".join(f"{paint('not checked', 'yellow')}  {line}" for line in gaps(report.not_checked)),
        paint(verdict(report, job), "green" if report.ok else "red"),
    ]
    return "\n\n".join(filter(None, blocks))


def folded(findings: Iterable[Finding]) -> list[list[Finding]]:
    """The findings of one rule on one artifact together, errors first."""
    groups = defaultdict(list)
    for finding in sorted(findings, key=lambda each: each.severity != ERROR):
        groups[finding.severity, finding.rule, finding.artifact].append(finding)
    return list(groups.values())


def describe(finding: Finding) -> str:
    """The message, led by its place unless it names the place itself."""
    if not finding.path or (finding.path in finding.message and not finding.line):
        return printable(finding.message)
    place = f"{finding.path}:{finding.line}" if finding.line else finding.path
    return f"{one_line(place)}: {printable(finding.message)}"


def details(group: Sequence[Finding]) -> Iterator[str]:
    """The lines of one folded entry."""
    first, shown = group[0], group[:_SHOWN_PER_RULE]
    names_artifact = not first.artifact or (len(group) == 1 and first.artifact in first.message)
    heading = [] if names_artifact else [one_line(first.artifact or "")]
    if len(group) > 1:
        heading.append(f"({len(group)} findings)")
    if heading:
        yield " ".join(heading)
    for finding in shown:
        yield from describe(finding).splitlines() or [""]
    if len(group) > len(shown):
        yield f"and {len(group) - len(shown)} more; --format json lists them all"
    for hint in dict.fromkeys(finding.hint for finding in shown if finding.hint):
        yield from f"hint: {printable(hint)}".splitlines()


def entry(group: Sequence[Finding], paint: Painter) -> Iterator[str]:
    first = group[0]
    severity = paint(first.severity, "red" if first.severity == ERROR else "yellow")
    headline, *rest = details(group)
    yield f"{severity}  {paint(one_line(first.rule), 'bold')}  {headline}"
    yield from (_INDENT + line for line in rest)


def table(content: Table, paint: Painter = console.paint) -> str:
    rows = [[one_line(cell) for cell in row] for row in (content.header, *content.rows)]
    widths = [max(map(len, column)) for column in zip(*rows)]

    def cell(text: str, width: int, in_header: bool) -> str:
        colour = "bold" if in_header else _STATUS_COLOURS.get(text.partition(" ")[0].lower())
        return (paint(text, colour) if colour else text) + " " * (width - len(text))

    return "\n".join(
        "  ".join(cell(text, width, row is rows[0]) for text, width in zip(row, widths)).rstrip()
        for row in rows
    )


def gaps(not_checked: Iterable[NotChecked]) -> Iterator[str]:
    """One line for all the rules that were skipped for the same reason."""
    rules: dict[tuple[str | None, str], dict[str, None]] = defaultdict(dict)
    for skipped in not_checked:
        rules[skipped.artifact, skipped.reason][skipped.rule] = None
    for (artifact, reason), names in rules.items():
        where = f" on {artifact}" if artifact else ""
        yield one_line(f"{', '.join(names)}{where}: {reason}")


def verdict(report: Report, job: str) -> str:
    errors = len(report.errors)
    counts = [
        (errors, "error", "errors"),
        (len(report.findings) - errors, "warning", "warnings"),
        (len(report.ignored), "ignored", "ignored"),
        (len(report.not_checked), "not checked", "not checked"),
    ]
    tally = ", ".join(f"{n} {one if n == 1 else many}" for n, one, many in counts if n)
    return f"{job} {'passed' if report.ok else 'failed'}" + (f": {tally}" if tally else "")
