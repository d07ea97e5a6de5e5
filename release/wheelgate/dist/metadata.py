# SPDX-License-Identifier: Apache-2.0
"""Core metadata, read leniently so that one bad field does not hide the faults of the others."""

from __future__ import annotations

import re
from contextlib import suppress
from functools import cached_property
from typing import cast

from packaging.metadata import RawMetadata, parse_email
from packaging.requirements import InvalidRequirement, Requirement
from packaging.specifiers import InvalidSpecifier, SpecifierSet
from packaging.utils import canonicalize_name
from packaging.version import Version

_CLASSIFIED_PYTHON = re.compile(r"Programming Language :: Python :: 3\.(\d\d?)")


class Metadata:
    """A wheel's METADATA or an sdist's PKG-INFO."""

    def __init__(self, path: str, content: bytes) -> None:
        self.path = path
        self.content = content
        raw, self.unparsed = parse_email(content)
        # PyPI drops the placeholder that old versions of setuptools wrote for an empty field.
        self.raw = cast(RawMetadata, {k: v for k, v in raw.items() if v not in ("UNKNOWN", "")})

    @property
    def name(self) -> str:
        return canonicalize_name(self.raw.get("name", "").strip())

    @property
    def version(self) -> Version | None:
        return parse_version(self.raw.get("version", ""))

    def is_at_least(self, metadata_version: str) -> bool:
        declared = parse_version(self.raw.get("metadata_version", ""))
        return declared is not None and declared >= Version(metadata_version)

    @property
    def classifiers(self) -> list[str]:
        return self.raw.get("classifiers", [])

    @property
    def classified_minors(self) -> list[int]:
        """The minor versions of Python 3 that the classifiers name, such as 9 for 3.9."""
        return sorted(int(m[1]) for m in map(_CLASSIFIED_PYTHON.fullmatch, self.classifiers) if m)

    @cached_property
    def requires_python(self) -> SpecifierSet:
        try:
            return SpecifierSet(self.raw.get("requires_python", ""))
        except InvalidSpecifier:
            return SpecifierSet()

    @cached_property
    def requirements(self) -> list[Requirement]:
        """Every valid requirement, including those that only an extra has."""
        valid = []
        for text in self.raw.get("requires_dist", []):
            with suppress(InvalidRequirement):
                valid.append(Requirement(text))
        return valid

    @property
    def extras(self) -> list[str]:
        """The normalised names of the extras that it declares."""
        return [canonicalize_name(name) for name in self.raw.get("provides_extra", [])]

    @property
    def dependencies(self) -> list[Requirement]:
        """The requirements that need no extra, whichever platform their markers name."""
        return [each for each in self.requirements if not extras_of(each)]

    @property
    def demands(self) -> set[str]:
        """Requires-Python and all requirements, as normalised text that can be compared."""
        return self.demands_with(set().union(*map(extras_of, self.requirements)))

    def demands_with(self, extras: set[str]) -> set[str]:
        """The demands of a plain install and of these extras."""
        python = [f"Python {self.requires_python}"] if self.requires_python else []
        return {*python, *(_spelling(r) for r in self.requirements if extras_of(r) <= extras)}


def parse_version(text: str) -> Version | None:
    try:
        return Version(text)
    except ValueError:
        return None


def extras_of(requirement: Requirement) -> set[str]:
    """The extras that a requirement's marker names."""
    found = re.findall(r'extra == "(.*?)"|"([^"]*)" == extra', str(requirement.marker or ""))
    return {canonicalize_name(left or right) for left, right in found}


def _spelling(requirement: Requirement) -> str:
    return canonicalize_name(requirement.name) + str(requirement).removeprefix(requirement.name)
