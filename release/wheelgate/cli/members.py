# SPDX-License-Identifier: Apache-2.0
"""Runs a command at the root of a uv workspace: once for each member, with one report."""

from __future__ import annotations

import argparse
import os
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from packaging.utils import canonicalize_name

from wheelgate.cli.commands import Run
from wheelgate.config.project import Project
from wheelgate.config.settings import Settings
from wheelgate.config.workspace import PACKAGE, Workspace
from wheelgate.dist.artifacts import Artifacts, default_folder
from wheelgate.dist.ownership import Owner, declared_name
from wheelgate.errors import Refusal, UsageError, suggestion
from wheelgate.host import console
from wheelgate.report.findings import ERROR, Finding, NotChecked, Report

_TEST_FILES = ("test_*.py", "*_test.py", "tests.py")


def run_on_members(
    run: Run, args: argparse.Namespace, settings: Settings, workspace: Workspace
) -> Report | None:
    """`args.members` says which members the command covers, as `Command.members` describes."""
    report = Report()
    projects = _chosen(args.members, settings, workspace, report)
    runs = list(_with_own_files(projects, args, workspace, report))
    if len(runs) == 1 and not report.not_checked:
        return run(*runs[0])
    if not runs:
        raise Refusal(report.not_checked[-1].reason, hint="run `wheelgate build`")
    results = []
    for own_args, own_settings in runs:
        name = _name(own_settings.project)
        console.say(f"== {name}")
        try:
            result = run(own_args, own_settings) or Report()
        except Refusal as stop:
            result = Report([Finding(stop.rule, ERROR, stop.message, hint=stop.hint)])
        folder = Path(os.path.relpath(own_settings.project.root, workspace.root.root))
        _add(report, result, name, folder)
        results.append({"name": name, "ok": result.ok})
    report.fields["members"] = results
    return report


def _name(project: Project) -> str:
    return canonicalize_name(declared_name(project) or project.root.name)


def _chosen(kind: str, settings: Settings, workspace: Workspace, report: Report) -> list[Project]:
    packages = {_name(each): each for each in workspace.packages}
    if wanted := settings[PACKAGE]:
        if canonicalize_name(wanted) not in packages:
            message = f"the workspace has no package named {wanted}"
            raise UsageError(message, hint=suggestion(wanted, packages))
        return [packages[canonicalize_name(wanted)]]
    if kind == "tested":
        return _tested(workspace, report) or [workspace.root]
    if kind == "one" and packages:
        # An upload cannot be undone, so no member is ever released along with another.
        if not workspace.main_package:
            hint = f"name one with --package: {', '.join(packages)}"
            raise UsageError("a release is of one package, and the workspace has more", hint=hint)
        return [workspace.main_package]
    for helper in (each for each in workspace.packages if each not in workspace.shipped):
        reason = f"{_name(helper)} is classified as private; --package includes it"
        report.not_checked.append(NotChecked("wheel-count", reason))
    return list(workspace.shipped) or [workspace.root]


def _tested(workspace: Workspace, report: Report) -> list[Project]:
    """The projects that have tests. Those at the root are taken to cover the other members."""
    root = workspace.root
    at_root = _says_how_to_test(root) or any((root.root / n).is_dir() for n in ("tests", "test"))
    tested = [root] if at_root else []
    for member in workspace.packages:
        if member.root == root.root:
            has_tests = at_root or any(any(root.root.glob(each)) for each in _TEST_FILES)
        else:
            has_tests = _says_how_to_test(member) or _holds_tests(member.root)
        if has_tests and member not in tested:
            tested.append(member)
        elif not has_tests and not at_root:
            report.not_checked.append(NotChecked("tests", f"{_name(member)} has no tests"))
    return tested


def _says_how_to_test(project: Project) -> bool:
    return "command" in project.table("tool.wheelgate.tests")


def _holds_tests(folder: Path) -> bool:
    found = (path for pattern in _TEST_FILES for path in folder.rglob(pattern))
    return any(not path.relative_to(folder).parts[0].startswith(".") for path in found)


def _with_own_files(
    projects: Sequence[Project], args: argparse.Namespace, workspace: Workspace, report: Report
) -> Iterator[tuple[argparse.Namespace, Settings]]:
    """Each project's settings, and the arguments with DIST narrowed to that project's files."""
    shared = default_folder(workspace.root)

    def settings_of(project: Project) -> Settings:
        return Settings(replace(workspace.configured(project), dist=shared), args)

    places = getattr(args, "dist", None)
    if not isinstance(places, list):
        yield from ((args, settings_of(each)) for each in projects)
        return
    given = Artifacts.find(places or [shared])
    named_singly = bool(places) and all(Path(place).is_file() for place in places)
    for settings in map(settings_of, projects):
        if own := [file for file in given.files if Owner.of(settings).owns(file.name)]:
            yield _with_dist(args, own), settings
        elif not named_singly or args.members == "one":
            reason = f"there is no file of {_name(settings.project)} in {given.origin}"
            report.not_checked.append(NotChecked("wheel-count", reason))
    owners = [Owner.of(settings_of(each)) for each in workspace.packages]
    others = [file for file in given.files if not any(each.owns(file.name) for each in owners)]
    if others and args.members != "one":
        yield _with_dist(args, others), settings_of(workspace.root)


def _with_dist(args: argparse.Namespace, files: Sequence[Path]) -> argparse.Namespace:
    return argparse.Namespace(**{**vars(args), "dist": list(map(str, files))})


def _add(report: Report, result: Report, name: str, folder: Path) -> None:
    """Add one member's result, so that each part of it says whose it is."""

    def placed(finding: Finding) -> Finding:
        in_checkout = finding.path and not finding.artifact
        path = (folder / str(finding.path)).as_posix() if in_checkout else finding.path
        return replace(finding, message=f"{name}: {finding.message}", path=path)

    report.findings += map(placed, result.findings)
    report.ignored += map(placed, result.ignored)
    report.not_checked += [replace(n, reason=f"{name}: {n.reason}") for n in result.not_checked]
    report.notes += [f"{name}: {note}" for note in result.notes]
    report.tables += [replace(each, header=[name, *each.header[1:]]) for each in result.tables]
    for key, value in result.fields.items():
        if isinstance(value, list):
            entries = [{**e, "package": name} if isinstance(e, dict) else e for e in value]
            earlier = report.fields.get(key)
            report.fields[key] = [*(earlier if isinstance(earlier, list) else []), *entries]
        else:
            report.fields.setdefault(key, value)
