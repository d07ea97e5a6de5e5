# SPDX-License-Identifier: Apache-2.0
"""A wheel beside the one released before it, and what the step between their versions promises."""

from __future__ import annotations

import re
from dataclasses import dataclass
from enum import Enum
from functools import cached_property

from packaging.version import Version

from wheelgate.dist.extensions import extensions
from wheelgate.dist.layout import installed_path
from wheelgate.dist.wheel import Wheel
from wheelgate.gate.code.program import Program
from wheelgate.gate.comparing.omissions import Omissions

# Tools that bundle libraries or scripts put a hash of the content into the name.
_CONTENT_HASH = re.compile(r"[-.][0-9a-f]{8,}(?=[-._])|[0-9a-f]{8,}(?=__mypyc)")
_BUNDLED = re.compile(r"(\.libs|\.dylibs)/")
_BINARY = re.compile(r"\.(so|pyd|dll|dylib|exe|lib|a)(\.|$)")


class Bump(Enum):
    """The part of the version that a release raises. A patch release promises to remove nothing."""

    MAJOR = "major"
    MINOR = "minor"
    PATCH = "patch"

    @classmethod
    def between(cls, old: Version, new: Version) -> Bump:
        if (new.epoch, new.major) != (old.epoch, old.major):
            return cls.MAJOR
        # A pre-release makes no promise, and a development version is not numbered for good.
        if new.minor != old.minor or old.is_prerelease or new.is_devrelease:
            return cls.MINOR
        return cls.PATCH


@dataclass(frozen=True)
class Comparison:
    """A new wheel, and the wheel of the baseline that is most like it."""

    old: Wheel
    #: The code of the new wheel.
    program: Program
    #: Whether the new release has a wheel for some particular platform.
    has_platform_wheels: bool = False

    @property
    def new(self) -> Wheel:
        return self.program.wheel

    @property
    def bump(self) -> Bump:
        return Bump.between(self.old.filename.version, self.new.filename.version)

    @cached_property
    def old_program(self) -> Program:
        return Program(self.old)

    @property
    def binaries_compare(self) -> bool:
        """Whether the new wheel should have the old one's binaries.

        It need not if it is for another system, or is the pure fallback beside platform wheels.
        """
        if self.new.is_pure:
            return self.old.is_pure or not self.has_platform_wheels
        formats = [{each.format for each in wheel.platforms} for wheel in (self.old, self.new)]
        return self.old.is_pure or formats[0] == formats[1]

    @cached_property
    def lost_all_extensions(self) -> list[str]:
        """The baseline's extension modules, if the new wheel has none at all."""
        if not self.old.layout.compiled or not self.binaries_compare or extensions(self.new):
            return []
        return [each.module for each in extensions(self.old) if "__mypyc" not in each.module]

    @cached_property
    def omissions(self) -> Omissions:
        kept = set(map(lasting_name, self.new.layout.files))
        # Whether a bundled library is missed is for the binaries that link to it to say.
        absent = [
            path
            for path in self.old.layout.files
            if lasting_name(path) not in kept
            and not _BUNDLED.search(path)
            and (self.binaries_compare or not _BINARY.search(path))
        ]
        return Omissions(self.old.layout, self.program, absent)


def lasting_name(member: str) -> str:
    """A member's path, without the parts that change with every version, build or Python."""
    path = re.sub(r"^[^/]+\.data/", "*.data/", installed_path(member))
    return re.sub(r"(\.[\w-]+)?\.(so|pyd)(\.\d+)*$", ".so", _CONTENT_HASH.sub("", path))
