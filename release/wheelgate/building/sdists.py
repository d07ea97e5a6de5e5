# SPDX-License-Identifier: Apache-2.0
"""Unpacks sdists, and packs them so that only their content decides their bytes."""

from __future__ import annotations

import gzip
import sys
import zlib
from pathlib import Path

from wheelgate.errors import Refusal

# Some Pythons before 3.12, Debian 12's among them, lack the filter that makes unpacking safe.
if sys.version_info >= (3, 12):
    import tarfile
else:
    from backports import tarfile


def unpack(sdist: Path, folder: Path) -> Path:
    """Extract below `folder`, and return the sdist's one top folder."""
    try:
        with tarfile.open(sdist) as archive:
            archive.extractall(folder, filter="data")
    except (tarfile.TarError, EOFError, KeyError, zlib.error, gzip.BadGzipFile) as error:
        raise Refusal(f"cannot unpack {sdist.name}: {error}", rule="build") from None
    tops = list(folder.glob("*"))
    if len(tops) != 1 or not tops[0].is_dir():
        raise Refusal(f"{sdist.name} does not hold exactly one top folder", rule="build")
    return tops[0]


def pack(top: Path, sdist: Path, epoch: int) -> Path:
    """Write `top` in order of name, with one time, no owner and plain modes."""

    def anonymous(member: tarfile.TarInfo) -> tarfile.TarInfo:
        member.mtime = epoch
        member.uid = member.gid = 0
        member.uname = member.gname = ""
        member.mode = 0o755 if member.mode & 0o100 else 0o644
        return member

    with (
        sdist.open("wb") as raw,
        gzip.GzipFile(filename="", mode="wb", fileobj=raw, mtime=0) as compressed,
        tarfile.open(fileobj=compressed, mode="w", format=tarfile.PAX_FORMAT) as archive,
    ):
        for path in sorted(top.rglob("*"), key=lambda each: each.parts):
            if path.is_symlink() or not path.is_dir() or not any(path.iterdir()):
                archive.add(path, path.relative_to(top.parent).as_posix(), False, filter=anonymous)
    return sdist
