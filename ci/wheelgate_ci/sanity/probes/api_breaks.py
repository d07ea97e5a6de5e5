# SPDX-License-Identifier: Apache-2.0
"""Prints, as JSON, how sources break their API.

The arguments come in threes: an import name, its old import root, and its new one.
"""

from __future__ import annotations

import json
import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import PurePath

import griffe


def _load(name: str, import_root: str) -> griffe.Object | griffe.Alias:
    loader = griffe.GriffeLoader(search_paths=[import_root], allow_inspection=False)
    loaded = loader.load(name, try_relative_path=False)
    loader.resolve_aliases(external=False)
    return loaded


def _breaks(name: str, old: str, new: str) -> Iterator[dict[str, object]]:
    for breakage in griffe.find_breaking_changes(_load(name, old), _load(name, new)):
        # A constant that has another value, such as the version, can still be used.
        if breakage.kind is griffe.BreakageKind.ATTRIBUTE_CHANGED_VALUE:
            continue
        subject = breakage.obj.path
        parameter = breakage.old_value or breakage.new_value
        if isinstance(parameter, griffe.Parameter):
            subject += f"({parameter.name})"
        file = line = None
        with suppress(griffe.AliasResolutionError, griffe.CyclicAliasError):
            file, line = breakage.obj.filepath, breakage.obj.lineno
        message = f"{subject}: {breakage.kind.value.lower()}"
        yield {
            "message": message,
            "file": str(file if isinstance(file, PurePath) else new),
            "line": line,
        }


def main(arguments: list[str]) -> None:
    sources = zip(arguments[::3], arguments[1::3], arguments[2::3])
    json.dump([each for source in sources for each in _breaks(*source)], sys.stdout)


if __name__ == "__main__":
    main(sys.argv[1:])
