# SPDX-License-Identifier: Apache-2.0
"""A wheel file, as the gate and the test matrix both see it."""

from __future__ import annotations

import configparser
import re
from email.message import Message
from email.parser import BytesHeaderParser
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from packaging.tags import Tag
from packaging.utils import canonicalize_name, parse_wheel_filename
from packaging.version import Version

from wheelgate.dist.archive import Archive, Member
from wheelgate.dist.layout import Layout
from wheelgate.dist.metadata import Metadata
from wheelgate.dist.platforms import Platform
from wheelgate.dist.record import Record
from wheelgate.dist.scan import Scan

#: The minor versions of Python 3 that the gate reasons about.
MINORS = range(6, 30)
SCRIPT_GROUPS = ("console_scripts", "gui_scripts")
_TARGET = re.compile(r"([\w.]+)\s*(?::\s*([\w.]+)\s*)?(\[.*\])?")


class Filename(NamedTuple):
    """What a wheel's file name says. The name is normalised."""

    name: str
    version: Version
    tags: frozenset[Tag]


class EntryPoint(NamedTuple):
    """One line of entry_points.txt."""

    group: str
    name: str
    value: str
    #: Empty if the value is malformed.
    module: str
    attribute: str
    needs_extra: bool


class Wheel:
    """A read-only view of a wheel, in which each part is read on first use.

    Nothing is checked on opening. `filename` raises ValueError for a malformed name, and all that
    reads the archive raises Damaged for a broken one.
    """

    def __init__(self, path: Path) -> None:
        self.path = path

    @cached_property
    def filename(self) -> Filename:
        name, version, _, tags = parse_wheel_filename(self.path.name)
        return Filename(name, version, tags)

    @cached_property
    def platforms(self) -> list[Platform]:
        """The Linux, macOS and Windows platforms in its tags. An alias does not count again."""
        names = sorted({tag.platform for tag in self.filename.tags})
        known = filter(None, map(Platform.parse, names))
        return list({(each.system, each.version, each.machines): each for each in known}.values())

    @property
    def is_pure(self) -> bool:
        """Whether installers take it on every platform. One tag for `any` is enough for that."""
        return any(tag.platform == "any" for tag in self.filename.tags)

    @property
    def is_for_python_2(self) -> bool:
        return all(re.fullmatch(r"\D+2\d*", tag.interpreter) for tag in self.filename.tags)

    @cached_property
    def archive(self) -> Archive:
        return Archive.open(self.path)

    @cached_property
    def files(self) -> dict[str, Member]:
        return {each.name: each for each in self.archive.members if not each.name.endswith("/")}

    def read(self, name: str) -> bytes:
        """A member's content; empty if there is no such member."""
        return self.archive.read(self.files[name]) if name in self.files else b""

    @cached_property
    def scan(self) -> Scan:
        return Scan.of(self.archive, self.record)

    @cached_property
    def dist_infos(self) -> list[str]:
        folders = {name.partition("/")[0] for name in self.files if "/" in name}
        return sorted(folder for folder in folders if folder.endswith(".dist-info"))

    def info(self, name: str) -> str:
        """The path of a file in the dist-info folder."""
        return "/".join([*self.dist_infos[:1], name])

    @cached_property
    def record(self) -> Record:
        return Record.parse(self.read(self.info("RECORD")))

    @cached_property
    def metadata(self) -> Metadata:
        return Metadata(self.info("METADATA"), self.read(self.info("METADATA")))

    @cached_property
    def wheel_file(self) -> Message:
        return BytesHeaderParser().parsebytes(self.read(self.info("WHEEL")))

    @cached_property
    def layout(self) -> Layout:
        return Layout(self.files, canonicalize_name(self.path.name.partition("-")[0]))

    @cached_property
    def entry_points(self) -> list[EntryPoint]:
        """Every entry point. A malformed file raises configparser.Error or UnicodeDecodeError."""
        parser = configparser.RawConfigParser(delimiters=["="])
        parser.optionxform = str  # type: ignore[assignment, method-assign]
        parser.read_string(self.read(self.info("entry_points.txt")).decode(), "entry_points.txt")
        entries = []
        for group in parser.sections():
            for name, value in parser.items(group):
                target = _TARGET.fullmatch(value)
                module, attribute, extras = target.groups(default="") if target else ("", "", "")
                entries.append(EntryPoint(group, name, value, module, attribute, bool(extras)))
        return entries

    @property
    def valid_entry_points(self) -> list[EntryPoint]:
        try:
            return [each for each in self.entry_points if each.module]
        except (configparser.Error, UnicodeDecodeError):
            return []

    @property
    def scripts(self) -> list[EntryPoint]:
        entries = self.valid_entry_points
        return [each for each in entries if each.group in SCRIPT_GROUPS and each.attribute]

    @cached_property
    def minors(self) -> list[int]:
        """The minor versions of Python 3 on which an installer accepts it, such as 9 for 3.9."""
        allowed = self.metadata.requires_python
        return [
            minor
            for minor in MINORS
            if any(f"3.{minor}.{micro}" in allowed for micro in (0, 5, 99))
            and any(_admits(tag, minor) for tag in self.filename.tags)
        ]

    @cached_property
    def declares_python(self) -> bool:
        """Whether Requires-Python or a tag says which Python is the oldest."""
        tagged = all(re.fullmatch(r"\D+3\d+", tag.interpreter) for tag in self.filename.tags)
        return tagged or "2.0" not in self.metadata.requires_python

    @cached_property
    def oldest_minor(self) -> int | None:
        """The minor version of the oldest Python 3 that it claims, even if only by a classifier."""
        classified = self.metadata.classified_minors
        if not self.declares_python and not classified:
            return None
        lowest = 0 if self.declares_python else classified[0]
        return next((minor for minor in self.minors if minor >= lowest), None)


def _admits(tag: Tag, minor: int) -> bool:
    found = re.fullmatch(r"(\D+)3(\d{0,2})", tag.interpreter)
    if not found or not found[2]:
        return bool(found)
    and_later = found[1] == "py" or tag.abi.startswith("abi3")
    return minor >= int(found[2]) if and_later else minor == int(found[2])
