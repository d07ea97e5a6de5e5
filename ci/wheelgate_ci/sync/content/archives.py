# SPDX-License-Identifier: Apache-2.0
"""Unpacks zip, tar, gzip, bzip2 and xz files in memory, so that their content can be searched.

Formats are told by their first bytes, since a docx, a wheel or a jar is a zip file by another name.
"""

from __future__ import annotations

import gzip
import io
import re
import tarfile
import zipfile
from collections.abc import Callable, Iterator
from functools import partial
from typing import IO, NamedTuple, cast

from wheelgate.config.values import format_size

#: How many archives may lie inside each other. A .tar.gz counts as two.
MAX_DEPTH = 6
MAX_MEMBERS = 50_000
MAX_MEMBER_BYTES = 64 << 20
#: For all the members of one file in the repository together.
MAX_TOTAL_BYTES = 256 << 20

_CHUNK = 1 << 20
# A zip file's directory is at its end, so anything may come before it, such as a `#!` line.
_ZIP_END, _LONGEST_ZIP_END = b"PK\x05\x06", (1 << 16) + 22
_STREAM = re.compile(rb"(?P<gzip>\x1f\x8b\x08)|(?P<bz2>BZh[1-9]1AY&SY)|(?P<xz>\xfd7zXZ\0)")
_OTHER_FORMATS = {
    b"7z\xbc\xaf\x27\x1c": "7z",
    b"Rar!\x1a\x07": "RAR",
    b"\x28\xb5\x2f\xfd": "Zstandard",
    b"\x04\x22\x4d\x18": "LZ4",
    b"\x1f\x9d": "compress",
    b"\x5d\0\0": "LZMA",
    b"MSCF\0": "cabinet",
    b"!<arch>\ndebian": "Debian package",
    b"\xed\xab\xee\xdb": "RPM",
    b"PAR1\x15": "Parquet",
    b"%PDF-": "PDF",
    b"# v2 git bundle": "git bundle",
    b"# v3 git bundle": "git bundle",
    b"PACK\0\0\0": "git pack",
}
_OTHER_STARTS = tuple(_OTHER_FORMATS)


class UnpackedFile(NamedTuple):
    """A file inside an archive, or the part of one that could be read."""

    #: The way to it, such as `dist.zip!data.tar!notes.txt`.
    place: str
    name: str
    data: bytes


class Unread(NamedTuple):
    place: str
    reason: str


def unpack(path: str, data: bytes) -> Iterator[UnpackedFile | Unread]:
    """All that an archive holds, at any depth, and what was left unread. Other files hold none."""
    return _Unpacker().members(UnpackedFile(path, path, data), depth=0)


class _LimitReached(Exception):
    pass


_Opener = Callable[[], IO[bytes]]


class _Unpacker:
    def __init__(self) -> None:
        self._members_left, self._bytes_left = MAX_MEMBERS, MAX_TOTAL_BYTES

    def members(self, archive: UnpackedFile, depth: int) -> Iterator[UnpackedFile | Unread]:
        listing = _listing(archive)
        if listing is None:
            if archive.data.startswith(_OTHER_STARTS):
                kind = next(v for k, v in _OTHER_FORMATS.items() if archive.data.startswith(k))
                yield Unread(archive.place, f"the {kind} format is not unpacked")
            return
        if depth == MAX_DEPTH:
            yield Unread(archive.place, f"it lies inside {MAX_DEPTH} other archives")
            return
        try:
            for name, opener in listing:
                yield from self._member(f"{archive.place}!{name}", name, opener, depth)
        except _LimitReached:
            if depth:
                raise
            limits = f"{MAX_MEMBERS:,} files or {format_size(MAX_TOTAL_BYTES)}"
            yield Unread(archive.place, f"it holds more than {limits}, and the rest was not read")
        except Exception as error:  # The readers raise many kinds of error for a damaged file.
            yield Unread(archive.place, f"it cannot be unpacked: {error}")

    def _member(
        self, place: str, name: str, opener: _Opener, depth: int
    ) -> Iterator[UnpackedFile | Unread]:
        if self._members_left <= 0 or self._bytes_left <= 0:
            raise _LimitReached
        data, fault = _read(opener)
        self._members_left -= 1
        self._bytes_left -= len(data)
        member = UnpackedFile(place, name, data)
        yield from self.members(member, depth + 1)
        yield member
        if fault:
            yield Unread(place, fault)


def _read(opener: _Opener) -> tuple[bytes, str]:
    """As much of a member as can be read, and why that is not all of it."""
    data = bytearray()
    try:
        with cast(io.BufferedIOBase, opener()) as stream:
            while chunk := stream.read1(_CHUNK):
                data += chunk
                if len(data) > MAX_MEMBER_BYTES:
                    return bytes(data), f"only its first {format_size(MAX_MEMBER_BYTES)} were read"
    except Exception as error:  # As above.
        return bytes(data), f"it cannot be unpacked: {error}"
    return bytes(data), ""


def _listing(archive: UnpackedFile) -> Iterator[tuple[str, _Opener]] | None:
    """The name of each member and a way to open it, or None if this is no archive that we know."""
    data = archive.data
    if found := _STREAM.match(data):
        name = re.sub(r"\.\w+$", "", archive.name.rpartition("/")[2])
        return iter([(name, lambda: _decompress(str(found.lastgroup), data))])
    if b"\0" not in data:
        return None
    if data[257:262] == b"ustar":
        return _tar_listing(data)
    if data.startswith(b"PK\x03\x04") or _ZIP_END in data[-_LONGEST_ZIP_END:]:
        return _zip_listing(data)
    return None


def _decompress(kind: str, data: bytes) -> IO[bytes]:
    # Python can be built without these two modules, which then costs only such files.
    if kind == "bz2":
        import bz2

        return bz2.open(io.BytesIO(data))
    if kind == "xz":
        import lzma

        return lzma.open(io.BytesIO(data))
    return cast(IO[bytes], gzip.open(io.BytesIO(data)))


def _tar_listing(data: bytes) -> Iterator[tuple[str, _Opener]]:
    with tarfile.open(fileobj=io.BytesIO(data), mode="r:", ignore_zeros=True) as archive:
        for info in archive:
            content = archive.extractfile(info) if info.isfile() else None
            yield info.name, partial(_opened, content)


def _opened(content: IO[bytes] | None) -> IO[bytes]:
    return content or io.BytesIO()


def _zip_listing(data: bytes) -> Iterator[tuple[str, _Opener]]:
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        for info in archive.infolist():
            yield info.filename, partial(_open_zip_member, archive, info)


def _open_zip_member(archive: zipfile.ZipFile, info: zipfile.ZipInfo) -> IO[bytes]:
    if info.flag_bits & 1:
        raise ValueError("it is encrypted")
    # zipfile unpacks the other methods whole, however little is asked for.
    if info.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise ValueError(f"it uses compression method {info.compress_type}")
    return archive.open(info)
