# SPDX-License-Identifier: Apache-2.0
"""How a wheel differs from its baseline, other than by a lost file."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterator

from wheelgate.config.values import format_size
from wheelgate.dist.wheel import Wheel
from wheelgate.gate.code.program import Program, Reach
from wheelgate.gate.comparing.baseline import Bump, Comparison, lasting_name
from wheelgate.gate.comparing.file_kinds import is_public
from wheelgate.gate.rules.code.imports import AT_IMPORT, confirmed
from wheelgate.gate.rules.sets import BASELINE, BASELINE_FILES, Release, error_if, listing
from wheelgate.report.findings import WARNING
from wheelgate.report.rules import Problem, Skip, Verdict
from wheelgate.scanning import stdlib
from wheelgate.scanning.imports import Import, lineage

rule = BASELINE.rule

_GROWTH, _NOTICEABLE = 1.25, 32 << 10


@rule("size-growth", severity=WARNING)
def size_growth(comparison: Comparison) -> Iterator[Problem]:
    """The wheel has not grown by more than a quarter, and 32K, since the baseline."""
    before, after = comparison.old.path.stat().st_size, comparison.new.path.stat().st_size
    if after > max(before * _GROWTH, before + _NOTICEABLE):
        sizes = {
            lasting_name(name): each.info.compress_size
            for name, each in comparison.old.files.items()
        }
        gains = {
            name: each.info.compress_size - sizes.get(lasting_name(name), 0)
            for name, each in comparison.new.files.items()
        }
        most = sorted(gains, key=gains.__getitem__, reverse=True)[:3]
        where = listing(f"{name} (+{format_size(gains[name])})" for name in most if gains[name] > 0)
        message = f"grew from {format_size(before)} to {format_size(after)}, most of all in {where}"
        yield Problem(message, hint="leave out what users do not need")


@rule("requirements-changed", severity=WARNING)
def requirements_changed(comparison: Comparison) -> Iterator[Problem]:
    """The requirements, and Requires-Python, are those of the baseline.

    All changes make one finding. Those of an extra that only one of the two has are left out.
    """
    old, new = comparison.old.metadata, comparison.new.metadata
    extras = set(old.extras) & set(new.extras)
    before, after = old.demands_with(extras), new.demands_with(extras)
    changes = [
        f"{verb} {listing(sorted(demands, key=lambda text: ('extra ==' in text, text)))}"
        for verb, demands in (
            ("no longer requires", before - after),
            ("now requires", after - before),
        )
        if demands
    ]
    if changes:
        message = f"compared with {comparison.old.filename.version}, it " + "\nand ".join(changes)
        yield Problem(message, new.path, hint="if that is meant, say so in the release notes")


@rule("unix-only-import", severity=WARNING)
def unix_only_import(comparison: Comparison) -> Iterator[Verdict]:
    """A wheel that Windows accepts has no new unguarded import of a Unix module, such as fcntl.

    It is an error where importing the package now fails, and a tag or a classifier claims Windows.
    A package that needed Unix before, or is classified for other systems alone, is not judged.
    """
    old, program, wheel = comparison.old_program, comparison.program, comparison.new
    systems = [each for each in wheel.metadata.classifiers if each.startswith("Operating System")]
    claimed = any(each.system == "win" for each in wheel.platforms)
    claimed |= wheel.is_pure and bool(re.search("Microsoft|Independent", str(systems)))
    if not claimed and (systems or not wheel.is_pure):
        return
    for module in program.modules(Reach.PUBLIC):
        found = list(confirmed(program, module, _unix_only))
        # What imported such a module before, if only through another, never worked on Windows.
        earlier = old.imported_by([module, *old.layout.main_roots]) if found else ()
        if any(_unix_only(each) for name in earlier for each in old.likely_imports(name)):
            continue
        always = program.reach[module] is Reach.ALWAYS
        for each in found[:1]:
            if isinstance(each, Skip):
                yield each
                continue
            message = f"now imports {listing(_unix_only(each))}, which Windows does not have"
            hint = "guard it with a test of sys.platform, or import it where it is used"
            yield Problem(
                message, program.path(module), each.line, hint, error_if(claimed and always)
            )


def _unix_only(each: Import) -> list[str]:
    found = {name for target in each.targets for name in lineage(target)} & stdlib.UNIX_ONLY
    return sorted(found) if each.when in AT_IMPORT else []


@rule("removed-name", severity=WARNING)
def removed_name(comparison: Comparison) -> Iterator[Problem]:
    """Short of a major release, each public function, class, method and constant is still there.

    A name is public if `__all__` lists it, or, without one, if it has no leading underscore and is
    defined in that module. Only Python source is compared, with griffe.
    """
    if comparison.bump is Bump.MAJOR:
        return
    # griffe is slow to import, and most runs have no baseline.
    from wheelgate.gate.comparing.public_names import removed_names

    old, new = comparison.old_program, comparison.program
    removed = [
        f"{module}.{name}"
        for module in new.layout.modules
        if _is_public_and_changed(old, new, module)
        for name in removed_names(old, new, module)
    ]
    if removed:
        since = comparison.old.filename.version
        message = f"{len(removed)} public name(s) of {since} are gone: {listing(removed, 20)}"
        yield Problem(
            message, hint="keep each as a deprecated alias, or say so in the release notes"
        )


def _is_public_and_changed(old: Program, new: Program, module: str) -> bool:
    if not (old.has_source(module) and new.has_source(module) and new.is_product(module)):
        return False
    before, after = (each.wheel.files[each.path(module)].info.CRC for each in (old, new))
    return before != after and is_public(module) and not module.endswith("__main__")


@BASELINE_FILES.rule("lost-platform", severity=WARNING)
def lost_platform(release: Release) -> Iterator[Problem]:
    """Each system, machine and Python that had a wheel in the baseline still has one.

    Otherwise its users get the sdist, or stay on the old version. Usually a build job failed or was
    dropped. A Python that Requires-Python now excludes is fine.
    """
    if not release.wheels:
        return
    allowed = release.wheels[0].metadata.requires_python
    lost: dict[str, set[int]] = defaultdict(set)
    for old in release.baseline:
        minors = {minor for minor in old.minors if allowed.contains(f"3.{minor}.99")}
        for target in _targets(old):
            serving = [each for each in release.wheels if each.is_pure or target in _targets(each)]
            unserved = minors.difference(*(each.minors for each in serving))
            if not serving:
                lost[target] = set()
            elif unserved and min(unserved) == min(minors):
                lost[target].add(min(unserved))
    places = [
        target + (f" (Python {', '.join(f'3.{n}' for n in sorted(minors))})" if minors else "")
        for target, minors in sorted(lost.items())
    ]
    if places:
        message = f"the baseline had a wheel for {listing(places, 20)}, and this release has none"
        yield Problem(message, hint="build it too, or say so in the release notes")


def _targets(wheel: Wheel) -> set[str]:
    """Such as `manylinux x86_64` and `macosx arm64`."""
    if wheel.is_pure:
        return {"any platform"}
    known = {f"{each.system} {machine}" for each in wheel.platforms for machine in each.machines}
    return known or {re.sub(r"_\d+(?=_)", "", tag.platform) for tag in wheel.filename.tags}
