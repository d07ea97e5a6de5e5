# SPDX-License-Identifier: Apache-2.0
"""One report for all the cells of a run, which ends with a grid of their results."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import asdict, replace
from typing import TypeVar

from wheelgate.report.findings import Finding, NotChecked, Report, Table
from wheelgate_ci.testing.cell import DEFAULT_VARIANT, Cell
from wheelgate_ci.testing.report import CellVerdict

Remark = TypeVar("Remark", Finding, NotChecked)


def listing(cells: Sequence[Cell]) -> Report:
    rows = [[str(cell), cell.python, cell.system, cell.arch, cell.variant] for cell in cells]
    return Report(
        tables=[Table(["cell", "python", "system", "arch", "variant"], rows)],
        notes=["Nothing was tested."],
        fields={"cells": [asdict(cell) for cell in cells]},
    )


def combine(
    verdicts: Sequence[CellVerdict], not_run: Mapping[Cell, str], coverage: Report
) -> Report:
    """`not_run` gives the reason for each cell that is excluded, or is another system's."""
    report = Report(fields={"cells": [verdict.as_json for verdict in verdicts]})
    for verdict in verdicts:
        report.extend(verdict.report)
    report.not_checked += [NotChecked("tests-ran", why, str(cell)) for cell, why in not_run.items()]
    report.findings = _once_each(report.findings)
    report.not_checked = _once_each(report.not_checked)
    report.extend(coverage)
    report.notes.append(f"JUnit XML is in {verdicts[0].run.junit.parent}")
    report.tables.append(_grid(verdicts, list(not_run)))
    return report


def _once_each(entries: Sequence[Remark]) -> list[Remark]:
    """What several cells have in common is said once, with all their names."""
    cells: dict[Remark, list[str]] = {}
    for entry in entries:
        cells.setdefault(replace(entry, artifact=None), []).append(entry.artifact or "")
    return [replace(entry, artifact=", ".join(names)) for entry, names in cells.items()]


def _grid(verdicts: Sequence[CellVerdict], not_run: Sequence[Cell]) -> Table:
    """A row for each Python of each variant, and a column for each architecture of each system."""
    texts = {verdict.run.cell: verdict.summary for verdict in verdicts}
    texts.update(dict.fromkeys(not_run, "not checked"))
    emulated = {
        (each.run.cell.system, each.run.cell.arch) for each in verdicts if each.run.emulated
    }
    columns = list(dict.fromkeys((cell.system, cell.arch) for cell in texts))
    names_systems = any(system != "linux" for system, _ in columns)
    header = ["python"]
    for system, arch in columns:
        title = f"{system} {arch}" if names_systems else arch
        header.append(f"{title} (emulated)" if (system, arch) in emulated else title)
    rows = []
    for python, variant in dict.fromkeys((cell.python, cell.variant) for cell in texts):
        row = [texts.get(Cell(python, arch, system, variant), "") for system, arch in columns]
        rows.append([python if variant == DEFAULT_VARIANT else f"{python} {variant}", *row])
    return Table(header, rows)
