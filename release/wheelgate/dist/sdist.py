# SPDX-License-Identifier: Apache-2.0
"""An sdist, read as a stream. Nothing is unpacked."""

from __future__ import annotations

import gzip
import hashlib
import re
import tarfile
import zlib
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO

from wheelgate.dist.archive import MAX_READ, Damaged, check_limits
from wheelgate.dist.metadata import Metadata
from wheelgate.scanning.credentials import secret_in


@dataclass
class Sdist:
    """What one pass over an sdist found. If it is damaged, `damage` says how."""

    path: Path
    members: list[tarfile.TarInfo] = field(default_factory=list)
    #: The `source_digest` of each Python file, by its path.
    sources: dict[str, bytes] = field(default_factory=dict)
    #: From the PKG-INFO in the top folder.
    metadata: Metadata | None = None
    credentials: list[str] = field(default_factory=list)
    damage: Damaged | None = None

    @classmethod
    def read(cls, path: Path) -> Sdist:
        sdist = cls(path)
        try:
            with _LimitedGzipFile(path) as stream:
                with tarfile.open(fileobj=stream, mode="r|") as archive:
                    sdist._take(archive)
                # Only reading to the end checks gzip's CRC.
                while stream.read(1 << 20):
                    pass
        except Damaged as damage:
            sdist.damage = damage
        except (
            tarfile.TarError,
            OSError,
            EOFError,
            zlib.error,
            ValueError,
            RecursionError,
        ) as error:
            sdist.damage = Damaged(f"{path.name} is not a whole .tar.gz file: {error}")
        return sdist

    def _take(self, archive: tarfile.TarFile) -> None:
        inflated = 0
        for member in archive:
            self.members.append(member)
            inflated += member.size
            check_limits(self.path, len(self.members), inflated)
            file = archive.extractfile(member) if member.isfile() else None
            if file and member.size <= MAX_READ:
                self._examine(member, file)

    def _examine(self, member: tarfile.TarInfo, file: IO[bytes]) -> None:
        name = member.name
        if name.partition("/")[2] == "PKG-INFO":
            self.metadata = Metadata(name, file.read())
        elif name.endswith(".py"):
            self.sources[name] = source_digest(file.read())
        elif (secret := secret_in(name, member.size)) and re.search(secret, file.read()):
            self.credentials.append(name)


class _LimitedGzipFile(gzip.GzipFile):
    """Applies the size limits to all that is inflated, since tar's own headers can be huge."""

    def __init__(self, path: Path) -> None:
        super().__init__(path, "rb")
        self._path = path
        self._inflated = 0

    def read(self, size: int | None = -1) -> bytes:
        content = super().read(-1 if size is None else size)
        self._inflated += len(content)
        check_limits(self._path, 0, self._inflated)
        return content


def source_digest(content: bytes) -> bytes:
    """A hash of a source file that ignores whether its lines end in LF or CRLF."""
    return hashlib.sha256(content.replace(b"\r\n", b"\n")).digest()
