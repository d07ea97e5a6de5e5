# SPDX-License-Identifier: Apache-2.0
"""`wheelgate init`"""

from __future__ import annotations

import argparse
from collections.abc import Iterator
from pathlib import Path

from wheelgate.config.project import Project, parse_toml
from wheelgate.config.settings import Settings
from wheelgate.errors import Refusal, UsageError
from wheelgate.host import pins
from wheelgate.report.findings import WARNING, Finding, Report
from wheelgate_ci.init import noxfile, pinning, plan, source, starter, summary, trial
from wheelgate_ci.init.existing.survey import Survey
from wheelgate_ci.init.handover import Handover
from wheelgate_ci.sanity.checks import RULES
from wheelgate_ci.sanity.settings import SKIP
from wheelgate_ci.workflows import files as workflows


def configure(parser: argparse.ArgumentParser) -> None:
    choice = parser.add_mutually_exclusive_group()
    choice.add_argument(
        "--from",
        dest="source",
        metavar="SOURCE",
        help="where the project installs wheelgate from; by default where this one came from",
    )
    choice.add_argument(
        "--upgrade", action="store_true", help="only renew the pins and the generated workflows"
    )


def run(args: argparse.Namespace, settings: Settings) -> Report:
    project = settings.project.require()
    path = noxfile.place(project.root)
    if args.upgrade:
        return _upgrade(project, path)
    address = "" if path.exists() else source.chosen(args.source)
    report = Report(list(source.warnings(address, path.name)) if address else [])
    if args.source and not address:
        report.notes.append(f"kept {path.name}; to use --from, edit WHEELGATE_SOURCE there")
    done: list[str] = []
    if address or "wheelgate" not in project.table("tool"):
        done += _take_over(settings, path, address, report)
    done += workflows.write(Project.at(project.root), overwrite=False)
    report.findings += workflows.misplacement(project)

    nox = "nox" if path.name == noxfile.NAMES[0] else f"nox -f {path.name}"
    report.notes += ["\n".join(done) or "nothing to add", f"next: {nox} -s sanity tests wheel"]
    return report


def _upgrade(project: Project, path: Path) -> Report:
    if not path.exists() or pins.FILE.encode() not in path.read_bytes():
        raise UsageError(
            f"no noxfile here reads {pins.FILE}",
            hint=f"move {path.name} aside, run `wheelgate init`, and copy your own sessions back",
        )
    pinning.write(project, upgrade=True)
    done = workflows.write(project) if workflows.in_use(project) else []
    return Report(notes=["\n".join([f"wrote {pins.FILE}", *done])])


def _take_over(settings: Settings, path: Path, address: str, report: Report) -> Iterator[str]:
    """Write the pins, the noxfile and the settings, where they are missing, and say which."""
    project = settings.project
    is_new = "wheelgate" not in project.table("tool")
    survey = Survey.of(project)
    if failure := survey.tox_failure:
        hint = "its environments were not taken over"
        report.findings.append(Finding("tox-unread", WARNING, failure.message, hint=hint))
    table = plan.settings_table(settings, survey) if is_new else {}
    content = starter.with_lines(project, list(starter.lines(table))) if is_new else b""
    planned = Settings(Project(project.root, parse_toml(content, "init"))) if is_new else settings

    if address and not (project.root / pins.FILE).exists():
        report.findings += _pin(project)
        yield f"wrote {pins.FILE}"
    skipped = trial.checks_to_skip(planned) if is_new else {}
    checks = {rule.name for rule in RULES} - {*skipped, *planned[SKIP]}
    handover = Handover.of(survey, checks)
    if address:
        path.write_bytes(noxfile.text(address, handover.sessions.values(), project).encode())
        noxfile.restyle(planned, path)
        yield f"wrote {path.name}"
    if is_new:
        table["workflows"] = {"sessions": handover.in_ci} if address and handover.in_ci else {}
        if skipped:
            table.setdefault("sanity", {})["skip"] = starter.Explained(skipped)
        starter.append(project, list(starter.lines(table)))
        yield "added [tool.wheelgate] to pyproject.toml"
    if is_new and address:
        sections = summary.sections(table, handover, skipped)
        report.tables.append(summary.as_table(sections))
        report.fields["handover"] = {key.replace(" ", "_"): each for key, each in sections.items()}


def _pin(project: Project) -> Iterator[Finding]:
    try:
        pinning.write(project, upgrade=False)
    except Refusal as refusal:
        # The noxfile needs the file, even with nothing in it.
        (project.root / pins.FILE).write_bytes(pinning.HEADER.encode())
        hint = "run `nox -s upgrade` when the package index can be reached"
        yield Finding("unpinned", WARNING, f"nothing is pinned: {refusal.message}", hint=hint)
