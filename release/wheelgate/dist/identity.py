# SPDX-License-Identifier: Apache-2.0
"""What identifies a wheel or an sdist: its name, and the hash of its bytes."""

from __future__ import annotations

import hashlib
from pathlib import Path
from typing import NamedTuple

from packaging.tags import Tag
from packaging.utils import BuildTag, parse_sdist_filename, parse_wheel_filename
from packaging.version import Version


class Identity(NamedTuple):
    """Equal for two files that an index takes for the same, however each is spelled."""

    name: str
    version: Version
    build: BuildTag = ()
    #: Empty for an sdist.
    tags: frozenset[Tag] = frozenset()

    @property
    def release(self) -> tuple[str, Version]:
        return self.name, self.version


def identify(filename: str) -> Identity | None:
    """None for a file that is not named like a wheel or an sdist."""
    try:
        if filename.endswith(".whl"):
            return Identity(*parse_wheel_filename(filename))
        return Identity(*parse_sdist_filename(filename))
    except ValueError:
        return None


def sha256(file: Path) -> str:
    digest = hashlib.sha256()
    with file.open("rb") as stream:
        while chunk := stream.read(1 << 20):
            digest.update(chunk)
    return digest.hexdigest()
