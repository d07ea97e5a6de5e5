# SPDX-License-Identifier: Apache-2.0
"""What a command found, as data. The reporter renders it."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Final, Literal

Severity = Literal["error", "warning"]
ERROR: Final = "error"
WARNING: Final = "warning"


@dataclass(frozen=True)
class Finding:
    """One fault. `path` is inside `artifact` where there is one, else in the repository."""

    rule: str
    severity: Severity
    message: str
    artifact: str | None = None
    path: str | None = None
    line: int | None = None
    hint: str = ""


@dataclass(frozen=True)
class NotChecked:
    """Something that was skipped, and so must not be taken as passed."""

    rule: str
    reason: str
    artifact: str | None = None


@dataclass(frozen=True)
class Table:
    """Shown below the findings, in the terminal and in a job summary."""

    header: Sequence[str]
    rows: Sequence[Sequence[str]]


@dataclass
class Report:
    findings: list[Finding] = field(default_factory=list)
    not_checked: list[NotChecked] = field(default_factory=list)
    ignored: list[Finding] = field(default_factory=list)
    tables: list[Table] = field(default_factory=list)
    #: Preformatted text for people, such as what was built or a chart.
    notes: list[str] = field(default_factory=list)
    #: A command's own top-level JSON fields.
    fields: dict[str, object] = field(default_factory=dict)

    @property
    def errors(self) -> list[Finding]:
        return [finding for finding in self.findings if finding.severity == ERROR]

    @property
    def ok(self) -> bool:
        return not self.errors

    def extend(self, other: Report) -> None:
        self.findings += other.findings
        self.not_checked += other.not_checked
        self.ignored += other.ignored
        self.tables += other.tables
        self.notes += other.notes
        self.fields.update(other.fields)

    def strict(self) -> Report:
        """The same report, with every warning an error."""
        return replace(self, findings=[replace(f, severity=ERROR) for f in self.findings])
