# SPDX-License-Identifier: Apache-2.0
"""What a run of `publish` knows, for its rules to judge."""

from __future__ import annotations

import shutil
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from wheelgate.dist.artifacts import Artifacts
from wheelgate.dist.identity import Identity, identify, sha256
from wheelgate.errors import Refusal, UsageError
from wheelgate.versions.tags import Tag


@dataclass(frozen=True)
class File:
    """A private copy of an artifact, so that the bytes we check are the bytes we upload."""

    path: Path
    identity: Identity
    sha256: str

    @property
    def name(self) -> str:
        return self.path.name


@dataclass(frozen=True)
class Release:
    """The files to publish, and what is known of them before they are opened."""

    files: Sequence[File]
    #: The release tags on HEAD; None outside a project's git repository.
    head_tags: Sequence[Tag] | None
    #: For each file, the rules of the gate that its bytes failed when they were last verified.
    failed_rules: Mapping[str, Sequence[str]]


@dataclass(frozen=True)
class Comparison:
    """What the index holds of the files that are being published."""

    files: Sequence[File]
    #: The index's hash for each of our files that it has, by name.
    hashes: Mapping[str, str]
    #: The names of the index's further files in the same release.
    others: Sequence[str] = field(default_factory=list)

    @property
    def missing(self) -> list[File]:
        return [file for file in self.files if file.name not in self.hashes]


def snapshot(given: Artifacts, folder: Path) -> Artifacts:
    """Copy the artifacts into `folder`."""
    for file in given.files:
        if (folder / file.name).exists():
            raise UsageError(f"{file.name} is given twice, from different folders")
        shutil.copyfile(file, folder / file.name)
    wheels, sdists = (tuple(folder / f.name for f in each) for each in (given.wheels, given.sdists))
    return Artifacts(wheels, sdists, given.origin)


def in_upload_order(artifacts: Artifacts) -> list[File]:
    """Wheels first: while an sdist is alone on the index, pip builds it on users' machines."""
    files = []
    for path in (*artifacts.wheels, *artifacts.sdists):
        identity = identify(path.name)
        if identity is None:
            raise Refusal(f"{path.name} is not a valid name for a wheel or an sdist")
        files.append(File(path, identity, sha256(path)))
    return files
