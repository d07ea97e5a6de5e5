# SPDX-License-Identifier: Apache-2.0
"""`--keep-newest`: moves the files of earlier builds aside. It deletes and overwrites nothing."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import count
from pathlib import Path

from packaging.version import Version

from wheelgate.dist.artifacts import Artifacts
from wheelgate.dist.identity import identify
from wheelgate.errors import Refusal
from wheelgate.gate.policy import Policy

FOLDER = "extra_wheels"


def keep_newest(artifacts: Artifacts, policy: Policy) -> tuple[Artifacts, list[str]]:
    """The files that are left, and a note for each file that was moved."""
    stale = set(_stale(artifacts, policy))
    notes = [f"moved {path.name} to {move_aside(path)}" for path in sorted(stale)]
    wheels = tuple(path for path in artifacts.wheels if path not in stale)
    sdists = tuple(path for path in artifacts.sdists if path not in stale)
    return Artifacts(wheels, sdists, artifacts.origin), notes


def _stale(artifacts: Artifacts, policy: Policy) -> Iterator[Path]:
    if not artifacts.wheels:
        return
    by_age = sorted(artifacts.wheels, key=_recency, reverse=True)
    release = _release_to_keep(by_age, policy)
    yield from (path for path in artifacts.files if _release(path) != release)
    if isinstance(policy.wheels, int):
        yield from [path for path in by_age if _release(path) == release][policy.wheels :]


def _release_to_keep(by_age: list[Path], policy: Policy) -> tuple[str, Version]:
    """That of the wheel written last, among those that the project would build now.

    A file's time alone would mislead, since copying or downloading an old wheel makes it new.
    """
    own = [path for path in by_age if policy.owns(path)]
    for path in own or by_age:
        if not own or policy.is_declared(_release(path)[1]):
            return _release(path)
    found = ", ".join(path.name for path in own)
    raise Refusal(
        f"the project declares version {policy.declared_version}, and no wheel has it: {found}",
        hint="run `wheelgate build`",
        rule="wheel-count",
    )


def _release(path: Path) -> tuple[str, Version]:
    identity = identify(path.name)
    return (identity.name, identity.version) if identity else ("", Version("0"))


def _recency(path: Path) -> tuple[int, Version]:
    return path.stat().st_mtime_ns, _release(path)[1]


def move_aside(path: Path) -> Path:
    # A wheel must keep its name, so a second one of that name goes into a numbered folder.
    folders = (path.parent / FOLDER / (str(number) if number else "") for number in count())
    folder = next(each for each in folders if not (each / path.name).exists())
    folder.mkdir(parents=True, exist_ok=True)
    path.rename(folder / path.name)
    return folder
