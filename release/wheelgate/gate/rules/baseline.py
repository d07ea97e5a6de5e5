# SPDX-License-Identifier: Apache-2.0
"""A wheel against the one released before it."""

from __future__ import annotations

import re
from collections.abc import Iterator

from wheelgate.config.values import format_size
from wheelgate.dist.layout import is_accessory
from wheelgate.gate.rules.sets import BASELINE, Change, error_if, listing, warning_if
from wheelgate.report.findings import WARNING
from wheelgate.report.rules import Problem
from wheelgate.scanning.imports import lineage

rule = BASELINE.rule

_IF_MEANT = "include it again; if it is meant to go, ignore this with that reason"
_GROWTH, _NOTICEABLE = 1.25, 32 << 10
# Tools that bundle libraries or scripts put a hash of the content into the name.
_CONTENT_HASH = re.compile(r"[-.][0-9a-f]{8,}(?=[-._])|^[0-9a-f]{8,}(?=__mypyc)")


@rule("lost-package")
def lost_package(change: Change) -> Iterator[Problem]:
    """Each package of the baseline is still there.

    Losing a public top-level package, without raising the major version, is an error.
    """
    old, new = change.old, change.new
    is_breaking = new.filename.version.major > old.filename.version.major
    for name in _lost_packages(change):
        is_public = name in old.layout.public_roots and not old.layout.is_litter(name)
        severity = error_if(is_public and not is_breaking)
        path = name.replace(".", "/")
        message = f"{name} ({path}) was in {old.filename.version}, and is gone"
        yield Problem(message, path, None, _IF_MEANT, severity)


def _lost_packages(change: Change) -> list[str]:
    """The outermost only."""
    old = change.old.layout
    lost = {*old.packages, *old.public_roots} - change.new.layout.importable
    return sorted(name for name in lost if lost.isdisjoint(lineage(name.rpartition(".")[0])))


@rule("lost-marker")
def lost_marker(change: Change) -> Iterator[Problem]:
    """A package that had py.typed still has it, or its users' type checks lose their meaning."""
    new = change.new.layout
    for path in change.old.layout.files:
        folder, _, name = path.rpartition("/")
        package = folder.replace("/", ".")
        if name == "py.typed" and package in new.importable:
            markers = [f"{each.replace('.', '/')}/py.typed" for each in lineage(package)]
            if new.files.keys().isdisjoint(markers):
                severity = warning_if("._" in package or is_accessory(path))
                message = f"{path} was in {change.old.filename.version}, and is gone"
                yield Problem(message, path, None, _IF_MEANT, severity)


@rule("lost-file", severity=WARNING)
def lost_file(change: Change) -> Iterator[Problem]:
    """Each file and script of the baseline is still there.

    Data files are the ones that a change of build backend usually drops.
    """
    old, new = change.old, change.new
    kept = set(map(_lasting_name, new.files))
    in_lost_packages = tuple(
        name.replace(".", "/") + end for name in _lost_packages(change) for end in "/."
    )
    was = f"was in {old.filename.version}, and is gone"
    for path in old.files:
        is_covered = path.startswith((old.info(""), *in_lost_packages)) or path.endswith(
            "/py.typed"
        )
        if not is_covered and not path.endswith(".pyc") and _lasting_name(path) not in kept:
            yield Problem(f"{path} {was}", path, hint=_IF_MEANT)
    for name in sorted({each.name for each in old.scripts} - {each.name for each in new.scripts}):
        yield Problem(f"the script {name} {was}", new.info("entry_points.txt"), hint=_IF_MEANT)


def _lasting_name(path: str) -> str:
    """Without the parts that change with every version, build or Python."""
    path = re.sub(r"^[^/]+\.data/(purelib/|platlib/)?", "", path)
    return re.sub(r"(\.[\w-]+)?\.(so|pyd)(\.\d+)*$", ".so", _CONTENT_HASH.sub("", path))


@rule("size-growth", severity=WARNING)
def size_growth(change: Change) -> Iterator[Problem]:
    """The wheel has not grown by more than a quarter, and 32K, since the baseline."""
    before, after = change.old.path.stat().st_size, change.new.path.stat().st_size
    if after > max(before * _GROWTH, before + _NOTICEABLE):
        sizes = {
            _lasting_name(name): each.info.compress_size for name, each in change.old.files.items()
        }
        gains = {
            name: each.info.compress_size - sizes.get(_lasting_name(name), 0)
            for name, each in change.new.files.items()
        }
        most = sorted(gains, key=gains.__getitem__, reverse=True)[:3]
        where = listing(f"{name} (+{format_size(gains[name])})" for name in most if gains[name] > 0)
        message = f"grew from {format_size(before)} to {format_size(after)}, most of all in {where}"
        yield Problem(message, hint="leave out what users do not need")


@rule("requirements-changed", severity=WARNING)
def requirements_changed(change: Change) -> Iterator[Problem]:
    """The requirements, and Requires-Python, are those of the baseline."""
    old, new = change.old.metadata.demands, change.new.metadata.demands
    path, since = change.new.metadata.path, change.old.filename.version
    hint = "if that is meant, say so in the release notes"
    for demand in sorted(old - new):
        yield Problem(f"no longer requires {demand}, as {since} did", path, hint=hint)
    for demand in sorted(new - old):
        yield Problem(f"now requires {demand}, which {since} did not", path, hint=hint)
