# SPDX-License-Identifier: Apache-2.0
"""A wheel's name and tags, against its contents, installers and PyPI."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress

from packaging.tags import Tag, parse_tag
from packaging.utils import canonicalize_name

from wheelgate.dist.metadata import parse_version
from wheelgate.dist.platforms import Platform, pypi_takes, why_never_selected
from wheelgate.dist.wheel import Wheel
from wheelgate.gate.rules.sets import WHEEL, error_if, listing, warning_if
from wheelgate.report.findings import WARNING
from wheelgate.report.rules import Problem

rule = WHEEL.rule

_RETAG = "change tags with `wheel tags`, never by renaming the file"


@rule("filename")
def filename(wheel: Wheel) -> Iterator[Problem]:
    """The file is named NAME-VERSION[-BUILD]-PYTHON-ABI-PLATFORM.whl."""
    try:
        _ = wheel.filename
    except ValueError as error:
        message = f"{wheel.path.name} is not named like a wheel: {error}"
        yield Problem(message, hint="keep the name that the build gave it")


@rule("normalised-name", needs=["filename"])
def normalised_name(wheel: Wheel) -> Iterator[Problem]:
    """The name and version in the file's name are normalised, as PyPI demands.

    Old build backends keep capitals and dots.
    """
    name, version, _ = wheel.filename
    wanted = f"{name.replace('-', '_')}-{version}-"
    if not wheel.path.name.startswith(wanted):
        message = f"PyPI refuses {wheel.path.name}: its name must start with {wanted}"
        yield Problem(message, hint="upgrade the build backend (setuptools to 75.8.1 or later)")


@rule("identity", needs=["filename", "metadata"])
def identity(wheel: Wheel) -> Iterator[Problem]:
    """The file's name, the dist-info folder and METADATA give one name and one version.

    Otherwise the file was renamed, or its metadata edited. PyPI also demands that the folder is
    spelled exactly as in the file's name.
    """
    folder = wheel.dist_infos[0]
    name, _, version = folder.removesuffix(".dist-info").rpartition("-")
    claims = {
        folder: (canonicalize_name(name), parse_version(version.replace("_", "+"))),
        wheel.metadata.path: (wheel.metadata.name, wheel.metadata.version),
    }
    for path, claim in claims.items():
        if claim != wheel.filename[:2]:
            message = f"{path} says {claim[0]} {claim[1]}, but the file is {wheel.path.name}"
            yield Problem(message, path, hint="set the name and version in the project, and build")
    wanted = "-".join(wheel.path.name.split("-")[:2]) + ".dist-info"
    if claims[folder] == wheel.filename[:2] and folder != wanted:
        message = f"PyPI looks for {wanted}, spelled as in the file's name, and finds {folder}"
        yield Problem(message, folder, hint="upgrade the build backend, and build again")


@rule("wheel-tags", needs=["filename", "dist-info"])
def wheel_tags(wheel: Wheel) -> Iterator[Problem]:
    """WHEEL lists the tags that the file's name has.

    A file that was only renamed to a neighbouring tag still installs, so that is a warning.
    """
    written = [str(text).strip() for text in wheel.wheel_file.get_all("Tag", [])]
    inner: set[Tag] = set()
    for text in written:
        with suppress(ValueError):
            inner |= parse_tag(text)
    outer = wheel.filename.tags
    if inner != outer:
        related = any(_are_neighbours(one, other) for one in inner for other in outer)
        named = listing(sorted(map(str, outer)))
        message = (
            f"WHEEL has the tags {listing(written) or '(none)'}, but the file's name has {named}"
        )
        severity = warning_if(related)
        yield Problem(message, wheel.info("WHEEL"), hint=_RETAG, severity=severity)


def _are_neighbours(inner: Tag, outer: Tag) -> bool:
    first, second = Platform.parse(inner.platform), Platform.parse(outer.platform)
    same_system = (
        first and second and first.format == second.format and first.machines & second.machines
    )
    same_python = inner.interpreter == outer.interpreter or (inner.abi, outer.abi) == (
        "none",
        "none",
    )
    return same_python and (inner.platform in ("any", outer.platform) or bool(same_system))


@rule("tag-unusable", needs=["filename", "metadata"])
def tag_unusable(wheel: Wheel) -> Iterator[Problem]:
    """Installers select the wheel's tags, on a Python that Requires-Python admits.

    With `macosx_10_9_arm64`, say, users get the sdist or nothing. It is a warning while another
    of the wheel's tags is usable.
    """
    reasons = {str(tag): why_never_selected(tag) for tag in wheel.filename.tags}
    severity = error_if(all(reasons.values()))
    for tag, reason in sorted(reasons.items()):
        if reason:
            yield Problem(f"no installer selects {tag}: {reason}", hint=_RETAG, severity=severity)
    if not all(reasons.values()) and not wheel.minors:
        requires = wheel.metadata.requires_python or "(any)"
        message = f"no Python from 3.6 meets both its tags and Requires-Python {requires}"
        is_legacy = any(
            version in wheel.metadata.requires_python for version in ("2.7.18", "3.5.9")
        )
        yield Problem(message, hint="correct one of them", severity=warning_if(is_legacy))


@rule("platform-tag", needs=["filename"])
def platform_tag(wheel: Wheel) -> Iterator[Problem]:
    """PyPI takes each platform tag."""
    for platform in _refused_platforms(wheel):
        if not platform.startswith("linux_"):
            yield Problem(f"PyPI refuses the platform tag {platform}", hint=_RETAG)


@rule("linux-tag", severity=WARNING, needs=["filename"])
def linux_tag(wheel: Wheel) -> Iterator[Problem]:
    """The wheel has no plain `linux_*` tag. A private index may take one; `publish` does not."""
    for platform in _refused_platforms(wheel):
        if platform.startswith("linux_"):
            hint = 'run `auditwheel repair`, or set build.builder to "cibuildwheel"'
            yield Problem(f"PyPI refuses the platform tag {platform}", hint=hint)


@rule("local-version", severity=WARNING, needs=["filename"])
def local_version(wheel: Wheel) -> Iterator[Problem]:
    """The version has no `+local` part. A private index may take one; `publish` does not.

    It usually comes from building a commit that has no tag, or a tree with changes.
    """
    if wheel.filename.version.local:
        message = f"PyPI refuses the local version {wheel.filename.version}"
        yield Problem(message, hint="build from a clean checkout of a tag")


def _refused_platforms(wheel: Wheel) -> list[str]:
    return sorted({tag.platform for tag in wheel.filename.tags if not pypi_takes(tag.platform)})
