# SPDX-License-Identifier: Apache-2.0
"""One pass over every member of an archive, in bounded memory, for its hash and its kind."""

from __future__ import annotations

import hashlib
import os
import re
import tempfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from itertools import chain
from pathlib import Path

from wheelgate.dist import binaries
from wheelgate.dist.archive import Archive, Damaged, Member
from wheelgate.dist.binaries import Binary
from wheelgate.dist.record import Record

# Inflating and hashing release the GIL. Below this size, handing it over costs more than it gains.
_WORTH_A_THREAD = 1 << 20
_LFS_POINTER = re.compile(
    rb"version https://git-lfs\.github\.com/spec/v1\r?\n(ext-.*\n)*oid sha256:"
)
_LARGEST_POINTER = 1024


@dataclass
class Scan:
    """What reading every member showed. Each table is keyed by the member's name."""

    digests: dict[str, bytes] = field(default_factory=dict)
    binaries: dict[str, Binary] = field(default_factory=dict)
    #: The first line of each file that starts with `#!`, with its carriage return if it has one.
    shebangs: dict[str, str] = field(default_factory=dict)
    #: The files that Git LFS keeps in a repository in place of their content.
    lfs_pointers: list[str] = field(default_factory=list)
    damage: list[Damaged] = field(default_factory=list)

    @classmethod
    def of(cls, archive: Archive, record: Record) -> Scan:
        scan = cls()

        def examine(member: Member) -> None:
            try:
                scan._examine(archive, member, record.algorithm(member.name))
            except Damaged as damage:
                scan.damage.append(damage)

        by_size = sorted(archive.members, key=lambda member: member.size, reverse=True)
        pool = ThreadPoolExecutor(min(4, os.cpu_count() or 1))
        try:
            large = [pool.submit(examine, each) for each in by_size if each.size >= _WORTH_A_THREAD]
            for member in by_size[len(large) :]:
                examine(member)
            for work in large:
                work.result()
        finally:
            pool.shutdown(cancel_futures=True)
        scan.binaries = dict(sorted(scan.binaries.items()))
        scan.shebangs = dict(sorted(scan.shebangs.items()))
        scan.lfs_pointers.sort()
        scan.damage.sort(key=lambda damage: damage.message)
        return scan

    def _examine(self, archive: Archive, member: Member, algorithm: str) -> None:
        chunks = archive.chunks(member)
        first = next(chunks, b"")
        digest = hashlib.new(algorithm)
        if first.startswith(b"#!"):
            self.shebangs[member.name] = first[:300].partition(b"\n")[0].decode(errors="replace")
        elif member.size < _LARGEST_POINTER and _LFS_POINTER.match(first):
            self.lfs_pointers.append(member.name)
        kind = binaries.format_of(member.name, first)
        if kind:
            # The parsers need to seek, and a binary can be larger than our whole memory budget.
            with tempfile.TemporaryDirectory(prefix="wheelgate-") as folder:
                copy = Path(folder, "binary")
                with copy.open("wb") as file:
                    for chunk in chain([first], chunks):
                        digest.update(chunk)
                        file.write(chunk)
                self.binaries[member.name] = binaries.read(copy, member.name, kind)
        else:
            for chunk in chain([first], chunks):
                digest.update(chunk)
        self.digests[member.name] = digest.digest()
