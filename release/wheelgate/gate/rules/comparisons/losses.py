# SPDX-License-Identifier: Apache-2.0
"""What the baseline had and a wheel lacks, judged by what its version promises."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace

from wheelgate.dist.layout import is_accessory
from wheelgate.dist.wheel import SCRIPT_GROUPS, Wheel
from wheelgate.gate.comparing.baseline import Bump, Comparison, lasting_name
from wheelgate.gate.comparing.omissions import MissingModule
from wheelgate.gate.rules.sets import BASELINE, error_if, listing, warning_if
from wheelgate.report.findings import ERROR, WARNING, Severity
from wheelgate.report.rules import Problem
from wheelgate.scanning.imports import lineage

rule = BASELINE.rule

_IF_MEANT = "include it again; if it is meant to go, ignore this with that reason"
_FOR_DEVELOPERS = re.compile(
    r"dev(el(op(ment)?)?)?|test(s|ing)?|doc(s|umentation)?|lint(ing)?|typing|mypy|ci|release"
    r"|benchmarks?|build|examples|maintenance"
)


def _gone(
    comparison: Comparison, what: str, path: str, severity: Severity | None = None
) -> Problem:
    """A loss that breaks the promise of a patch release, unless `severity` says otherwise."""
    since = comparison.old.filename.version
    message = f"this {comparison.bump.value} release lacks {what}, which {since} had"
    return Problem(
        message, path, None, _IF_MEANT, severity or error_if(comparison.bump is Bump.PATCH)
    )


@rule("lost-package")
def lost_package(comparison: Comparison) -> Iterator[Problem]:
    """Each public module and package of the baseline is still there.

    Losing one is an error in a patch release, and otherwise a warning. For a top-level package it
    is an error short of a major release. In any release it is an error to lose a module or an
    extension, even a private one, that the wheel still imports.
    """
    omissions, layout = comparison.omissions, comparison.old.layout
    reported = comparison.lost_all_extensions if comparison.bump is not Bump.MAJOR else []
    siblings: dict[tuple[str, Severity], list[MissingModule]] = defaultdict(list)
    for each in omissions.modules:
        is_root = each.name in layout.main_roots or (
            each.name in layout.public_roots and each.name in layout.packages
        )
        if each.name in reported:
            continue
        if each.importer:
            problem = _gone(comparison, each.name, each.path, ERROR)
            yield replace(
                problem, message=f"{problem.message}, and {each.importer} still imports it"
            )
        elif is_root:
            yield _gone(comparison, each.name, each.path, warning_if(comparison.bump is Bump.MAJOR))
        else:
            certain = comparison.bump is Bump.PATCH and not omissions.may_be_an_alias(each.name)
            siblings[each.name.rpartition(".")[0], error_if(certain)].append(each)
    for (parent, severity), lost in siblings.items():
        path = f"{parent.replace('.', '/')}/" if parent and len(lost) > 1 else lost[0].path
        yield _gone(comparison, listing((each.name for each in lost), 20), path, severity)


@rule("lost-extensions")
def lost_extensions(comparison: Comparison) -> Iterator[Problem]:
    """A wheel whose baseline had extension modules has some too, short of a major release.

    Usually the compiler failed, and the build fell back on Python. A pure wheel beside platform
    wheels is fine.
    """
    if comparison.bump is not Bump.MAJOR and (lost := comparison.lost_all_extensions):
        what = f"all of the compiled extensions ({listing(lost, 5)})"
        yield _gone(comparison, what, comparison.old.layout.modules[lost[0]], ERROR)


@rule("lost-marker")
def lost_marker(comparison: Comparison) -> Iterator[Problem]:
    """A package that had py.typed still has it, or its users' type checks lose their meaning."""
    new = comparison.new.layout
    for path in comparison.old.layout.files:
        folder, _, name = path.rpartition("/")
        package = folder.replace("/", ".")
        if name == "py.typed" and package in new.importable:
            markers = [f"{each.replace('.', '/')}/py.typed" for each in lineage(package)]
            if new.files.keys().isdisjoint(markers):
                severity = warning_if("._" in package or is_accessory(path))
                message = f"{path} was in {comparison.old.filename.version}, and is gone"
                yield Problem(message, path, None, _IF_MEANT, severity)


@rule("lost-file", severity=WARNING)
def lost_file(comparison: Comparison) -> Iterator[Problem]:
    """Each data file of the baseline is still there. Tests, notes and C sources may go.

    Data files are the ones that a change of build backend usually drops. Losing one that the
    wheel's code or templates still name is an error.
    """
    for each in comparison.omissions.data:
        files = [path for path in each.files if not path.endswith("/py.typed")]
        if each.named_by and files:
            problem = _gone(comparison, listing(files, 3), each.path, ERROR)
            yield replace(problem, message=f"{problem.message}, and {each.named_by} still names it")
        elif files:
            yield _gone(comparison, listing(files, 3), each.path, WARNING)
    kept = set(map(lasting_name, comparison.new.files))
    elsewhere = [
        name for name in comparison.old.files if ".data/data/" in name or ".data/headers/" in name
    ]
    if lost := [name for name in elsewhere if lasting_name(name) not in kept]:
        yield _gone(comparison, listing(lost, 3), lost[0], WARNING)


@rule("lost-entry-point")
def lost_entry_point(comparison: Comparison) -> Iterator[Problem]:
    """Each script and entry point of the baseline is still there.

    Losing one is an error in a patch release, and otherwise a warning. A script may change between
    an entry point and a file.
    """
    before, after = _entry_points(comparison.old), _entry_points(comparison.new)
    for group, names in before.items():
        if lost := sorted(names - after[group]):
            what = (
                f"the script {listing(lost)}"
                if not group
                else f"the entry point {listing(lost)} in [{group}]"
            )
            yield _gone(comparison, what, comparison.new.info("entry_points.txt"))


def _entry_points(wheel: Wheel) -> dict[str, set[str]]:
    """Their names by group. All that goes on PATH is under the empty group."""
    names = defaultdict(set)
    for each in wheel.valid_entry_points:
        names["" if each.group in SCRIPT_GROUPS else each.group].add(each.name)
    for member in wheel.files:
        top, _, script = member.partition("/scripts/")
        if top.endswith(".data") and not script.endswith((".bat", ".cmd", ".pyc")):
            names[""].add(script.removesuffix(".exe"))
    # Scripts such as pip3.12 are named for the Python that built the wheel.
    names[""] = {re.sub(r"-?3\.\d+$", "", name) for name in names[""]}
    return names


@rule("lost-extra")
def lost_extra(comparison: Comparison) -> Iterator[Problem]:
    """Each extra of the baseline is still there, since installers only warn of an unknown one.

    Losing one is an error in a patch release, and otherwise a warning. An extra for developers,
    such as `test` or `docs`, gets a warning in any release.
    """
    lost = sorted(set(comparison.old.metadata.extras) - set(comparison.new.metadata.extras))
    path = comparison.new.metadata.path
    if for_users := [name for name in lost if not _FOR_DEVELOPERS.fullmatch(name)]:
        yield _gone(comparison, f"the extra {listing(for_users, 20)}", path)
    if others := [name for name in lost if name not in for_users]:
        yield _gone(comparison, f"the extra {listing(others, 20)}", path, WARNING)
