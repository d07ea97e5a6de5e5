# SPDX-License-Identifier: Apache-2.0
"""A zip file that may be damaged or hostile. No name in it is ever used as a path.

zipfile reads the directory. Members are inflated here, since zlib-ng is much faster than
zlib, and since zipfile hides the local headers that PyPI compares with the directory.
"""

from __future__ import annotations

import stat
import struct
import zipfile
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import BinaryIO, cast

from zlib_ng import zlib_ng

from wheelgate.config.values import format_size
from wheelgate.errors import Refusal

MAX_MEMBERS = 500_000
MAX_INFLATED = 16 << 30
#: For a member that is held in memory whole.
MAX_READ = 64 << 20
_MAX_DIRECTORY = 128 << 20
_MAX_NAME, _MAX_DEPTH = 1024, 64
_MAX_RATIO, _RATIO_APPLIES_ABOVE = 50, 64 << 20
# Large, since a thread waits for the GIL again after each chunk.
_CHUNK = 1 << 20

_LOCAL_HEADER = struct.Struct("<4s2xHH4xIIIHH")
_END = struct.Struct("<4s6xHI4xH")
_END_64 = struct.Struct("<4s28xQQ8x20x")
_ENCRYPTED, _DESCRIPTOR, _UTF8 = 0x1, 0x8, 0x800
_IN_ZIP64_FIELD = 0xFFFFFFFF
# zlib-ng's own types declare this as an instance.
_InflateError = cast(type[Exception], zlib_ng.error)


class Damaged(Refusal):
    """The archive, or a member of it, cannot be read."""

    def __init__(self, message: str, path: str | None = None) -> None:
        super().__init__(message, path=path, hint="build it again; look at what changed it since")


@dataclass(frozen=True)
class Member:
    """A file or a folder in the archive."""

    name: str
    info: zipfile.ZipInfo
    data_offset: int
    #: Whether its local header says the same as the archive's directory.
    headers_agree: bool

    @property
    def size(self) -> int:
        return self.info.file_size

    @property
    def end(self) -> int:
        return self.data_offset + self.info.compress_size

    @property
    def is_executable(self) -> bool:
        """Whether installers set its execute bit. pip does so only for a regular file's mode."""
        mode = self.info.external_attr >> 16
        return stat.S_ISREG(mode) and bool(mode & 0o111)

    @property
    def has_descriptor(self) -> bool:
        return bool(self.info.flag_bits & _DESCRIPTOR)


@dataclass
class Archive:
    """An open zip file: where its members are, and a way to read each."""

    path: Path
    #: In the order in which they are stored. Folders and duplicate names are included.
    members: list[Member] = field(default_factory=list)
    directory_offset: int = 0
    trailing_bytes: int = 0

    @classmethod
    def open(cls, path: Path) -> Archive:
        """Read the directory and the local headers. Raises Damaged."""
        try:
            with path.open("rb") as file:
                trailing = _check_end(file, path)
                with zipfile.ZipFile(file) as directory:
                    infos = sorted(directory.infolist(), key=lambda info: info.header_offset)
                    offset = directory.start_dir
                check_limits(path, len(infos), sum(info.file_size for info in infos))
                members = [_locate(file, info) for info in infos]
        except (zipfile.BadZipFile, NotImplementedError, ValueError, OverflowError) as error:
            raise Damaged(f"{path.name} is not a whole zip file: {error}") from None
        except (OSError, struct.error) as error:
            raise Damaged(f"{path.name} cannot be read: {error}") from None
        archive = cls(path, members, offset, trailing)
        for member, gap in archive.gaps():
            if gap < 0:
                raise Damaged(f"{member.name} overlaps what follows it", member.name)
        return archive

    def gaps(self) -> Iterator[tuple[Member, int]]:
        """Each member, with the number of bytes between its end and whatever follows it."""
        starts = [member.info.header_offset for member in self.members[1:]]
        for member, following in zip(self.members, [*starts, self.directory_offset]):
            yield member, following - member.end

    def read(self, member: Member) -> bytes:
        if member.size > MAX_READ:
            limit = format_size(MAX_READ)
            raise Damaged(f"{member.name} is over {limit}, too large to examine", member.name)
        return b"".join(self.chunks(member))

    def chunks(self, member: Member) -> Iterator[bytes]:
        """A member's content in pieces. Raises Damaged if it outgrows its stated size."""
        size = crc = 0
        try:
            for chunk in self._inflated(member):
                size += len(chunk)
                if size > member.size:
                    break
                crc = zlib_ng.crc32(chunk, crc)
                yield chunk
        except _InflateError as error:
            raise Damaged(f"{member.name} does not inflate: {error}", member.name) from None
        if (size, crc) != (member.size, member.info.CRC):
            raise Damaged(f"{member.name} fails the zip's own size or CRC check", member.name)

    def _inflated(self, member: Member) -> Iterator[bytes]:
        method = member.info.compress_type
        if member.info.flag_bits & _ENCRYPTED:
            raise Damaged(f"{member.name} is encrypted", member.name)
        if method == zipfile.ZIP_STORED:
            yield from self._packed(member)
        elif method == zipfile.ZIP_DEFLATED:
            inflater = zlib_ng.decompressobj(-15)
            for packed in self._packed(member):
                yield inflater.decompress(packed, 4 * _CHUNK)
                while inflater.unconsumed_tail and not inflater.eof:
                    yield inflater.decompress(inflater.unconsumed_tail, 4 * _CHUNK)
                if inflater.eof:
                    return
            yield inflater.flush()
        else:
            how = {12: "bzip2", 14: "lzma", 93: "zstd"}.get(method, f"method {method}")
            message = f"{member.name} has {how} compression; PyPI takes only stored or deflate"
            raise Damaged(message, member.name)

    def _packed(self, member: Member) -> Iterator[bytes]:
        with open(self.path, "rb", buffering=0) as file:
            file.seek(member.data_offset)
            for start in range(member.data_offset, member.end, _CHUNK):
                yield file.read(min(_CHUNK, member.end - start))


def check_limits(path: Path, count: int, inflated: int = 0) -> None:
    """Refuse an archive by what it declares, before any work in proportion to that."""
    packed = path.stat().st_size
    size = f"{path.name} inflates to {format_size(inflated)}"
    if count > MAX_MEMBERS:
        raise Damaged(f"{path.name} has more members than the limit of {MAX_MEMBERS:,}")
    if inflated > MAX_INFLATED:
        raise Damaged(f"{size}, over the limit of {format_size(MAX_INFLATED)}")
    if inflated > max(_RATIO_APPLIES_ABOVE, _MAX_RATIO * packed):
        raise Damaged(f"{size}, a compression ratio over PyPI's limit of {_MAX_RATIO}")


def _check_end(file: BinaryIO, path: Path) -> int:
    """Apply the limits to the zip's closing record. Returns the number of bytes after it."""
    file.seek(max(0, path.stat().st_size - (1 << 16) - _END.size - _END_64.size))
    tail = file.read()
    start = tail.rfind(b"PK\5\6", 0, len(tail) - _END.size + 4)
    if start < 0 or len(tail) < _END.size:
        raise zipfile.BadZipFile("it is cut short, or is no zip at all")
    _, count, directory_size, comment_size = _END.unpack_from(tail, start)
    if start >= _END_64.size and tail.startswith(b"PK\6\6", start - _END_64.size):
        _, count, directory_size = _END_64.unpack_from(tail, start - _END_64.size)
    check_limits(path, count)
    if directory_size > _MAX_DIRECTORY:
        limit = format_size(_MAX_DIRECTORY)
        raise Damaged(f"the list of members in {path.name} is over the limit of {limit}")
    return int(len(tail) - start - _END.size - comment_size)


def _locate(file: BinaryIO, info: zipfile.ZipInfo) -> Member:
    name = info.orig_filename
    if len(name) > _MAX_NAME or name.count("/") > _MAX_DEPTH:
        limit = f"{_MAX_NAME} characters and {_MAX_DEPTH} folders"
        raise Damaged(f"the path {name:.80}... is over the limit of {limit}")
    file.seek(info.header_offset)
    header = _LOCAL_HEADER.unpack(file.read(_LOCAL_HEADER.size))
    signature, flags, method, crc, packed, size, name_size, extra_size = header
    if signature != b"PK\3\4":
        raise Damaged(f"{name} has no local header", name)
    local_name = file.read(name_size).decode("utf-8" if flags & _UTF8 else "cp437", "replace")
    figures_agree = (
        crc == info.CRC
        and packed in (info.compress_size, _IN_ZIP64_FIELD)
        and size in (info.file_size, _IN_ZIP64_FIELD)
    )
    same_kind = (method, flags & _DESCRIPTOR) == (info.compress_type, info.flag_bits & _DESCRIPTOR)
    agree = local_name == name and same_kind and (figures_agree or bool(flags & _DESCRIPTOR))
    return Member(name, info, file.tell() + extra_size, agree)
