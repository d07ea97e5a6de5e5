# SPDX-License-Identifier: Apache-2.0
"""The sdist: by itself, against the wheels, and built."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterator

from wheelgate.dist.metadata import Metadata
from wheelgate.dist.sdist import source_digest
from wheelgate.dist.wheel import Wheel
from wheelgate.errors import Refusal
from wheelgate.gate import pypi
from wheelgate.gate.rules.sets import REBUILD, SDIST, Rebuild, Source, error_if, listing
from wheelgate.gate.rules.wheel.contents import leak
from wheelgate.report.findings import WARNING
from wheelgate.report.rules import Problem, Skip, Verdict

_ONE_BUILD = "build the wheel from the sdist, as `wheelgate build` does"
_NO_WHEEL = Skip("there is no readable wheel to compare with")
# Builds write these, so they differ from the sdist's and from one build to the next.
_GENERATED = re.compile(
    r"version|revision|__config__|__about__|_build|build_?(info|config)", re.IGNORECASE
)
_LEAVES_ROOT = re.compile(r"^/|^[A-Za-z]:|(^|[/\\])\.\.([/\\]|$)")


@SDIST.rule("sdist-archive")
def sdist_archive(source: Source) -> Iterator[Problem]:
    """The sdist is a whole .tar.gz with one top folder, a PKG-INFO in it, and nothing outside."""
    sdist = source.sdist
    if sdist.damage:
        yield Problem(sdist.damage.message, hint=sdist.damage.hint)
        return
    hint = "build it with a build backend"
    tops = sorted({member.name.partition("/")[0] for member in sdist.members})
    if len(tops) != 1:
        yield Problem(
            f"an sdist needs one top folder; this has {listing(tops) or 'none'}", hint=hint
        )
    elif not sdist.metadata:
        yield Problem(f"{tops[0]}/PKG-INFO is missing", f"{tops[0]}/PKG-INFO", hint=hint)
    for member in sdist.members:
        climbs = member.linkname.count("../") >= member.name.count("/") and ".." in member.linkname
        if _LEAVES_ROOT.search(member.name) or member.linkname.startswith("/") or climbs:
            yield Problem(
                f"{member.name} leads out of the top folder", member.name, hint="leave it out"
            )
        elif member.isdev():
            yield Problem(f"{member.name} is a device or a pipe", member.name, hint="leave it out")


@SDIST.rule("sdist-metadata", needs=["sdist-archive"])
def sdist_metadata(source: Source) -> Iterator[Problem]:
    """PyPI takes the sdist's name and its PKG-INFO, by the rules for a wheel's METADATA."""
    path, metadata = source.sdist.path, source.sdist.metadata
    assert metadata
    if faults := list(pypi.unreadable(metadata)):
        yield from faults
        return
    wanted = f"{metadata.name.replace('-', '_')}-{metadata.version}.tar.gz"
    if path.name != wanted:
        message = f"PyPI refuses {path.name}: by its PKG-INFO it must be named {wanted}"
        yield Problem(message, hint="upgrade the build backend, and keep the name that it gives")
    # What the wheel's METADATA shares with it is reported there.
    if all(wheel.metadata.raw != metadata.raw for wheel in source.wheels):
        yield from pypi.refusals(metadata)
        yield from pypi.bad_classifiers(metadata)
        yield from pypi.rendering_faults(metadata)
    present = {member.name.partition("/")[2] for member in source.sdist.members}
    for name in metadata.raw.get("license_files", []) if metadata.is_at_least("2.4") else []:
        if name not in present:
            yield Problem(f"the License-File {name} is not in the sdist", name, hint="include it")


@SDIST.rule("sdist-credentials", needs=["sdist-archive"])
def sdist_credentials(source: Source) -> Iterator[Problem]:
    """The sdist holds no secrets. Some backends pack every file that git does not ignore."""
    return map(leak, source.sdist.credentials)


@SDIST.rule("sdist-agrees", needs=["sdist-archive"])
def sdist_agrees(source: Source) -> Iterator[Verdict]:
    """The sdist has the wheels' name, version, requirements and Python files.

    Otherwise they were built from different states of the project. A file that differs or is
    absent gets a warning, as the build may have written it; `sdist-rebuild` decides.
    """
    metadata = source.sdist.metadata
    assert metadata
    if not source.wheels:
        yield _NO_WHEEL
        return
    wheel = source.wheels[0]
    if (metadata.name, metadata.version) != (wheel.metadata.name, wheel.metadata.version):
        message = (
            f"the sdist is {metadata.name} {metadata.version}, but the wheel is {wheel.path.name}"
        )
        yield Problem(message, metadata.path, hint=_ONE_BUILD)
        return
    dynamic = {field.lower() for field in metadata.raw.get("dynamic", [])}
    if metadata.is_at_least("2.2") and dynamic.isdisjoint({"requires-dist", "requires-python"}):
        yield from _other_demands(metadata, wheel)
    yield from _other_sources(source, wheel)


def _other_demands(metadata: Metadata, wheel: Wheel) -> Iterator[Problem]:
    if different := sorted(metadata.demands ^ wheel.metadata.demands):
        message = (
            f"the sdist and {wheel.path.name} differ in their requirements: {listing(different)}"
        )
        yield Problem(message, hint=_ONE_BUILD)


def _other_sources(source: Source, wheel: Wheel) -> Iterator[Problem]:
    # A build may move a package anywhere, so files are paired by their own name alone.
    digests = defaultdict(set)
    for path, digest in source.sdist.sources.items():
        digests[path.rpartition("/")[2]].add(digest)
    for path, member in wheel.layout.files.items():
        name = path.rpartition("/")[2]
        if not _is_written_by_hand(path) or not wheel.files[member].size:
            continue
        if wheel.is_pure and _digest(wheel, path) not in digests[name]:
            how = "differs from the sdist's" if digests[name] else "is not in the sdist"
            yield Problem(f"the wheel's {path} {how}", member, hint=_ONE_BUILD, severity=WARNING)


def _is_written_by_hand(path: str) -> bool:
    return path.endswith(".py") and not _GENERATED.search(path.rpartition("/")[2])


def _digest(wheel: Wheel, path: str) -> bytes:
    return source_digest(wheel.read(wheel.layout.files[path]))


@REBUILD.rule("sdist-build")
def sdist_build(rebuild: Rebuild) -> Iterator[Problem]:
    """The sdist builds a wheel in a clean environment.

    Usually it lacks a file that the build reads, such as the README or a requirements file.
    """
    if isinstance(rebuild.outcome, Refusal):
        yield Problem(rebuild.outcome.message, hint="include all that the build reads in the sdist")


@REBUILD.rule("sdist-rebuild", needs=["sdist-build"])
def sdist_rebuild(rebuild: Rebuild) -> Iterator[Verdict]:
    """A wheel built from the sdist has the files, code and requirements of the release's wheel.

    Otherwise those who install from source get something else. Binaries are not compared, and
    for a platform's wheel, which is often repaired after the build, differences are warnings.
    """
    rebuilt, wheel = rebuild.outcome, rebuild.wheel
    if not wheel or isinstance(rebuilt, Refusal):
        yield _NO_WHEEL
        return
    severity = error_if(wheel.is_pure)
    theirs = rebuilt.layout.files
    yield from _other_demands(rebuilt.metadata, wheel)
    for path, member in wheel.layout.files.items():
        if member in wheel.scan.binaries or ".libs/" in path or path.endswith(".pyc"):
            continue
        if path not in theirs:
            message = f"{path} is missing from a wheel that is built from the sdist"
            yield Problem(message, member, None, "include it in the sdist", severity)
        elif _is_written_by_hand(path) and _digest(wheel, path) != _digest(rebuilt, path):
            message = f"{path} differs in a wheel that is built from the sdist"
            yield Problem(message, member, None, _ONE_BUILD, severity)
    for path in sorted(rebuilt.layout.modules.keys() - wheel.layout.modules.keys()):
        message = f"the sdist builds {rebuilt.layout.modules[path]}, which {wheel.path.name} lacks"
        yield Problem(message, rebuilt.layout.modules[path], None, _ONE_BUILD, severity)
