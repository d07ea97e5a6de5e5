# SPDX-License-Identifier: Apache-2.0
"""Prints, as JSON, how sources break their API.

The arguments come in threes: an import name, its old import root, and its new one.
"""

from __future__ import annotations

import json
import sys
from collections.abc import Iterator
from pathlib import Path

from wheelgate.scanning import public_api


def _breaks(name: str, old: str, new: str) -> Iterator[dict[str, object]]:
    before, after = public_api.load(name, Path(old)), public_api.load(name, Path(new))
    for each in public_api.breaks(before, after):
        yield {"message": each.message, "file": each.file or new, "line": each.line}


def main(arguments: list[str]) -> None:
    sources = zip(arguments[::3], arguments[1::3], arguments[2::3])
    json.dump([each for source in sources for each in _breaks(*source)], sys.stdout)


if __name__ == "__main__":
    main(sys.argv[1:])
