# SPDX-License-Identifier: Apache-2.0
"""The files inside a wheel or an sdist, hashed so that they can be compared with a checkout's.

The hash disregards what packing changes: line ends, a script's shebang, the layout that setuptools
gives setup.cfg, and the lines that delvewheel adds to a package.
"""

from __future__ import annotations

import configparser
import hashlib
import os
import re
import tarfile
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import chain
from pathlib import Path
from typing import IO, Optional

from wheelgate.dist.metadata import Metadata
from wheelgate.dist.sdist import Sdist
from wheelgate.dist.wheel import Wheel

Normaliser = Optional[Callable[[bytes], bytes]]

_CHUNK = 1 << 20
_METADATA = re.compile(
    r"PKG-INFO|.+/\.git|(.*/)?[^/]+\.egg-info/(PKG-INFO|[\w-]+\.(txt|json)|(not-)?zip-safe)"
    r"|[^/]+\.dist-info/(METADATA|WHEEL|RECORD|DELVEWHEEL|zip-safe|sboms/.*"
    r"|(entry_points|top_level|namespace_packages)\.txt)"
)
_WHEEL_FOLDER = re.compile(r"^[^/]+\.(data/\w+|dist-info(/licenses|/license_files)?)/")
_COMPILED_NAME = re.compile(
    r"\.(so(\.[\d.]+)?|pyd|dll|dylib|exe|lib|a|pdb|mo)$|\.libs/\.load-order"
)
_COMPILED_START = re.compile(rb"\x7fELF|\0asm|[\xce\xcf]\xfa\xed\xfe|\xca\xfe\xba\xbe")
_LFS_POINTER = re.compile(rb"version https://git-lfs\S+\s+oid sha256:([0-9a-f]{64})")
_DELVEWHEEL = re.compile(rb'(?ms)^("""""" +)?# start delvewheel patch$.*?^# end delvewheel patch$')


@dataclass(frozen=True)
class Member:
    #: Without the sdist's top folder, or the wheel's own `.data` or `.dist-info` folder.
    path: str
    digest: str
    #: Of the bytes as they are, which is what an LFS pointer records.
    sha256: str
    is_compiled: bool
    normaliser: Normaliser

    def equals(self, file: Path) -> bool:
        """Whether a file has the same content, or is the LFS pointer to it."""
        with file.open("rb") as stream:
            head = stream.read(_CHUNK)
            if pointer := _LFS_POINTER.match(head):
                return pointer[1].decode() == self.sha256 or _sha256(head) == self.sha256
            return _digests(chain([head], _chunks(stream)), self.normaliser)[0] == self.digest


@dataclass(frozen=True)
class Contents:
    """A wheel or an sdist that has passed the static gate. Metadata files are not members."""

    members: dict[str, Member]
    metadata: Metadata
    #: None for an sdist.
    wheel: Wheel | None = None

    @classmethod
    def read(cls, file: Path) -> Contents:
        if not file.name.endswith(".whl"):
            metadata = Sdist.read(file).metadata or Metadata("PKG-INFO", b"")
            return cls({each.path: each for each in _in_sdist(file)}, metadata)
        wheel = Wheel(file)
        members = {
            # The kind of folder stays in the key, since two of them may hold the same path.
            re.sub(r"^[^/]+(?=\.(data|dist-info)/)", "", name): _member(
                name, _WHEEL_FOLDER.sub("", name), wheel.archive.chunks(member)
            )
            for name, member in wheel.files.items()
            if not _METADATA.fullmatch(name)
        }
        return cls(members, wheel.metadata, wheel)

    @property
    def is_native(self) -> bool:
        return self.wheel is not None and not self.wheel.is_pure

    def metadata_differences(self, other: Contents) -> list[str]:
        """The parts of the metadata, among those that come from the source, that differ."""
        ours, theirs = self._facts(), other._facts()
        return [part for part in ours if part in theirs and ours[part] != theirs[part]]

    def _facts(self) -> dict[str, object]:
        facts: dict[str, object] = {
            "requirements": self.metadata.demands,
            "description": self.metadata.raw.get("description", "").split(),
            "summary": self.metadata.raw.get("summary", "").split(),
        }
        if self.wheel:
            facts["entry points"] = set(self.wheel.valid_entry_points)
        return facts


def _in_sdist(file: Path) -> Iterator[Member]:
    with tarfile.open(file) as archive:
        for entry in archive:
            path = entry.name.partition("/")[2]
            if entry.issym():
                yield _member(path, path, iter([os.fsencode(f"a link to {entry.linkname}")]))
            stream = archive.extractfile(entry) if entry.isfile() or entry.islnk() else None
            if stream and not _METADATA.fullmatch(path):
                member = _member(path, path, _chunks(stream))
                # setuptools adds a setup.cfg to a project that has none.
                if not (path == "setup.cfg" and member.digest == _sha256(b"")):
                    yield member


def _member(name: str, path: str, chunks: Iterator[bytes]) -> Member:
    head = next(chunks, b"")
    normaliser: Normaliser = None
    if name == "setup.cfg":
        normaliser = _settings_of_setup_cfg
    elif ".data/scripts/" in name and head.startswith(b"#!"):
        normaliser = _without_first_line
    elif name.endswith(".py") and b"# start delvewheel patch" in head:
        normaliser = _without_delvewheel_patch
    is_compiled = bool(_COMPILED_NAME.search(name) or _COMPILED_START.match(head))
    return Member(path, *_digests(chain([head], chunks), normaliser), is_compiled, normaliser)


def _digests(chunks: Iterable[bytes], normaliser: Normaliser) -> tuple[str, str]:
    """The hash of the normalised content, and that of the content as it is."""
    normal, raw = hashlib.sha256(), hashlib.sha256()
    pending = b""
    for chunk in [b"".join(chunks)] if normaliser else chunks:
        raw.update(chunk)
        # A line end may be split between two chunks.
        text = pending + chunk
        pending = b"\r" if text.endswith(b"\r") else b""
        text = text.removesuffix(pending).replace(b"\r\n", b"\n")
        normal.update(normaliser(text) if normaliser else text)
    normal.update(pending)
    return normal.hexdigest(), raw.hexdigest()


def _chunks(stream: IO[bytes]) -> Iterator[bytes]:
    return iter(partial(stream.read, _CHUNK), b"")


def _sha256(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def _without_first_line(content: bytes) -> bytes:
    return content.partition(b"\n")[2]


def _without_delvewheel_patch(content: bytes) -> bytes:
    return b"\n".join(line for line in _DELVEWHEEL.sub(b"", content).splitlines() if line.strip())


def _settings_of_setup_cfg(content: bytes) -> bytes:
    parser = configparser.RawConfigParser()
    try:
        parser.read_string(content.decode("utf-8-sig"))
    except (configparser.Error, UnicodeError):
        return content
    sections = [name for name in parser.sections() if name != "egg_info"]
    settings = [(name, k, v.split()) for name in sections for k, v in parser.items(name)]
    return "".join(map(ascii, settings)).encode()
