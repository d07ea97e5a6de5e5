# SPDX-License-Identifier: Apache-2.0
"""Reads pylock.toml, the standard lock file, through `packaging`."""

from __future__ import annotations

from collections.abc import Collection
from pathlib import Path

from packaging.pylock import Package, Pylock, PylockValidationError
from packaging.utils import canonicalize_name

from wheelgate.config.project import parse_toml
from wheelgate.dist.wheel import Wheel
from wheelgate.errors import Refusal
from wheelgate.host.interpreters import Interpreter
from wheelgate_ci.testing import requirements
from wheelgate_ci.testing.dependencies import Dependencies


def pins(file: Path, interpreter: Interpreter, needed: Dependencies) -> tuple[str, ...]:
    """A constraint for each package that the file has for this interpreter, extras and groups."""
    try:
        lock = Pylock.from_dict(parse_toml(file.read_bytes(), str(file)))
    except PylockValidationError as error:
        raise Refusal(f"{file.name} is not valid: {error}") from None
    values: dict[str, str | frozenset[str]] = {
        **interpreter.markers(),
        "extras": frozenset(needed.extras),
        "dependency_groups": frozenset([*needed.groups, *(lock.default_groups or ())]),
    }
    return tuple(
        _pin(package, file.parent)
        for package in lock.packages
        if not package.directory
        and (not package.marker or package.marker.evaluate(values, context="lock_file"))
    )


def _pin(package: Package, folder: Path) -> str:
    if vcs := package.vcs:
        address = f"{vcs.type}+{vcs.url or (folder / str(vcs.path)).as_uri()}@{vcs.commit_id}"
        below = f"#subdirectory={vcs.subdirectory}" if vcs.subdirectory else ""
        return f"{package.name} @ {address}{below}"
    files = [each for each in (package.archive, package.sdist, *(package.wheels or ())) if each]
    digests = (each.hashes.get("sha256") for each in files)
    hashes = "".join(f" --hash=sha256:{digest}" for digest in digests if digest)
    if archive := package.archive:
        return f"{package.name} @ {archive.url or (folder / str(archive.path)).as_uri()}{hashes}"
    return f"{package.name}=={package.version}{hashes}" if package.version else package.name


def unmet(
    pins: tuple[str, ...], wheel: Wheel | None, interpreter: Interpreter, local: Collection[str]
) -> str:
    """A requirement of the wheel that the pins fail. The file records nothing else to compare."""
    locked = {requirements.name_of(line): requirements.parse(line) for line in pins}
    for each in requirements.of_wheel(wheel, (), interpreter) if wheel else ():
        name = canonicalize_name(each.name)
        pin = locked.get(name)
        if not pin and name not in local:
            return f"it lacks {each}"
        for exact in pin.specifier if pin else ():
            if not each.specifier.contains(exact.version, prereleases=True):
                return f"it has {name} {exact.version}, and the project requires {each}"
    return ""
