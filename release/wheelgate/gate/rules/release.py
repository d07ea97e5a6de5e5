# SPDX-License-Identifier: Apache-2.0
"""The files of a release, taken together."""

from __future__ import annotations

import heapq
from collections import defaultdict
from collections.abc import Iterator
from fnmatch import fnmatchcase
from pathlib import Path

from packaging.tags import Tag
from packaging.utils import parse_wheel_filename

from wheelgate.config.values import format_size
from wheelgate.errors import suggestion
from wheelgate.gate.rules import sets
from wheelgate.gate.rules.sets import IGNORES, RELEASE, Outcome, Release, listing
from wheelgate.report.findings import WARNING
from wheelgate.report.rules import Problem


@RELEASE.rule("wheel-count")
def wheel_count(release: Release) -> Iterator[Problem]:
    """The release has exactly the wheels that `wheel.wheels` expects; by default, one.

    One too many is usually left from an earlier build, and `--keep-newest` moves it aside. One too
    few is usually a build job that failed or was left out.
    """
    expected, names = release.policy.wheels, [path.name for path in release.artifacts.wheels]
    if not names:
        yield Problem(f"no wheel in {release.artifacts.origin}", hint="run `wheelgate build`")
    elif isinstance(expected, tuple):
        yield from _against_patterns(names, expected)
    elif expected not in ("any", len(names)):
        hint = "pass --keep-newest to move older ones aside, or say how many with --wheels"
        message = f"expected {expected} wheel(s), found {len(names)}: {', '.join(names)}"
        yield Problem(message, hint=hint if len(names) > int(expected) else "build the others")


def _against_patterns(names: list[str], patterns: tuple[str, ...]) -> Iterator[Problem]:
    hint = "wheel.wheels has one pattern for each wheel, such as cp312-*-manylinux*_x86_64"
    for pattern in patterns:
        matching = [name for name in names if _matches(name, pattern)]
        if not matching:
            yield Problem(f"no wheel matches {pattern}; found {listing(names)}", hint=hint)
        elif len(matching) > 1:
            yield Problem(f"several wheels match {pattern}: {', '.join(matching)}", hint=hint)
    for name in names:
        if not any(_matches(name, pattern) for pattern in patterns):
            yield Problem(f"{name} matches no expected pattern", hint=hint)


def _matches(name: str, pattern: str) -> bool:
    """A pattern may describe the file's name, its tags, any one tag, or a platform alone."""
    try:
        tags = parse_wheel_filename(name)[3]
    except ValueError:
        return False
    written = "-".join(name.removesuffix(".whl").split("-")[-3:])
    spellings = [name, written, *map(str, tags), *(tag.platform for tag in tags)]
    return any(fnmatchcase(spelling.lower(), pattern.lower()) for spelling in spellings)


@RELEASE.rule("wheels-agree")
def wheels_agree(release: Release) -> Iterator[Problem]:
    """All wheels have one name, one version and the same requirements, and tags of their own.

    Lock files take the requirements of one wheel for those of all. Write a requirement that only
    some platforms have with a marker, instead of computing it in setup.py.
    """
    if not release.wheels:
        return
    first, *others = release.wheels
    for other in others:
        pair = f"{first.path.name} and {other.path.name}"
        if other.filename[:2] != first.filename[:2]:
            yield Problem(f"{pair} are of different releases", hint="build all from one sdist")
        elif different := sorted(first.metadata.demands ^ other.metadata.demands):
            message = f"{pair} differ in their requirements: {listing(different)}"
            yield Problem(message, hint="use markers for what differs between platforms")
    claimants: dict[tuple[object, Tag], list[str]] = defaultdict(list)
    for wheel in release.wheels:
        for tag in wheel.filename.tags:
            claimants[wheel.filename[:2], tag].append(wheel.path.name)
    for names in sorted({tuple(names) for names in claimants.values() if len(names) > 1}):
        message = f"{' and '.join(names)} share a tag, so installers take only one"
        yield Problem(message, hint="remove the older one", severity=WARNING)


@RELEASE.rule("size-limit")
def size_limit(release: Release) -> Iterator[Problem]:
    """Each wheel is within `wheel.size-limit`, and an sdist within that or PyPI's 100M.

    The usual causes are test data, debug symbols, and a build folder that was packed by accident.
    """
    limit = release.policy.size_limit
    readable = {wheel.path: wheel for wheel in release.wheels}
    for path in release.artifacts.wheels:
        members = readable[path].files.values() if path in readable else ()
        largest = heapq.nlargest(5, members, key=lambda member: member.info.compress_size)
        sizes = [f"{each.name} ({format_size(each.info.compress_size)})" for each in largest]
        yield from _over(path, limit, f"\nlargest: {', '.join(sizes)}" if sizes else "")
    for path in release.artifacts.sdists:
        yield from _over(path, max(limit, 100 << 20))


def _over(path: Path, limit: int, detail: str = "") -> Iterator[Problem]:
    size = path.stat().st_size
    if size > limit:
        shown = format_size(size) if format_size(size) != format_size(limit) else f"{size:,} bytes"
        message = f"{path.name} is {shown}, over the limit of {format_size(limit)}{detail}"
        yield Problem(message, hint="leave out what users do not need, or raise wheel.size-limit")


@RELEASE.rule("sdist-count")
def sdist_count(release: Release) -> Iterator[Problem]:
    """A release has at most one sdist, since PyPI refuses a second."""
    names = [path.name for path in release.artifacts.sdists]
    if len(names) > 1:
        hint = "pass --keep-newest to move older ones aside"
        yield Problem(f"found {len(names)} sdists: {', '.join(names)}", hint=hint)


@IGNORES.rule("unused-ignore", severity=WARNING)
def unused_ignore(outcome: Outcome) -> Iterator[Problem]:
    """Each entry of `wheel.ignore` matches a finding, so that it cannot hide a later fault.

    An entry for a rule that did not run is left in peace.
    """
    rule_sets = (RELEASE, sets.WHEEL, sets.CODE, sets.INSTALL, sets.SDIST, sets.REBUILD)
    comparisons = (sets.BASELINE, sets.BASELINE_FILES, sets.CHECKOUT)
    known = [rule.name for each in (*rule_sets, *comparisons) for rule in each]
    skipped = {each.rule for each in outcome.report.not_checked}
    for ignore in outcome.ignores:
        if ignore.rule not in known:
            yield Problem(
                f"an ignore names no rule: {ignore.rule}", hint=suggestion(ignore.rule, known)
            )
        elif ignore.rule in sets.FOUNDATIONS:
            yield Problem(f"{ignore.rule} cannot be ignored: all other rules rest on it")
        elif ignore.rule in outcome.applied - skipped and not any(
            map(ignore.matches, outcome.report.ignored)
        ):
            where = f" on {ignore.path}" if ignore.path else ""
            message = f"the ignore for {ignore.rule}{where} matches nothing"
            yield Problem(message, hint="remove it from wheel.ignore")
