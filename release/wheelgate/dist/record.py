# SPDX-License-Identifier: Apache-2.0
"""RECORD: a wheel's own list of its files."""

from __future__ import annotations

import csv
import hashlib
import io
from dataclasses import dataclass, field
from typing import NamedTuple

#: The wheel format asks for sha256 or better.
STRONG_HASHES = {
    name
    for name in hashlib.algorithms_guaranteed
    if hashlib.new(name, usedforsecurity=False).digest_size >= 32
}


class RecordRow(NamedTuple):
    """The hash and the size that RECORD gives for one file."""

    algorithm: str
    digest: str
    size: str


@dataclass
class Record:
    """The rows of RECORD by path, and a message for each row that is malformed."""

    entries: dict[str, RecordRow] = field(default_factory=dict)
    faults: list[str] = field(default_factory=list)

    @classmethod
    def parse(cls, content: bytes) -> Record:
        record = cls()
        try:
            rows = csv.reader(io.StringIO(content.decode("utf-8-sig"), newline=""))
            for row in rows:
                record._add(row, rows.line_num)
        except (UnicodeDecodeError, csv.Error) as error:
            record.faults.append(f"RECORD is not CSV in UTF-8: {error}")
        return record

    def _add(self, row: list[str], line: int) -> None:
        if not "".join(row).strip():
            return
        if len(row) != 3:
            self.faults.append(f"line {line} of RECORD is not path,hash,size: {','.join(row):.200}")
            return
        # Installers and PyPI both take the backslashes that old builds on Windows wrote.
        path = row[0].replace("\\", "/")
        algorithm, _, digest = row[1].partition("=")
        entry = RecordRow(algorithm, digest, row[2].strip())
        if self.entries.setdefault(path, entry) != entry:
            self.faults.append(f"RECORD has two different lines for {path}")

    def algorithm(self, path: str) -> str:
        """The hash algorithm to check a file with: RECORD's own if it is strong, else sha256."""
        entry = self.entries.get(path)
        return entry.algorithm if entry and entry.algorithm in STRONG_HASHES else "sha256"
