# SPDX-License-Identifier: Apache-2.0
"""Prints, as JSON, how sources break their API. The arguments are pairs of paths, OLD NEW."""

from __future__ import annotations

import json
import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import griffe


def _load(source: Path) -> griffe.Object | griffe.Alias:
    loader = griffe.GriffeLoader(search_paths=[source.parent], allow_inspection=False)
    loaded = loader.load(source.stem, try_relative_path=False)
    loader.resolve_aliases(external=False)
    return loaded


def _breaks(old: Path, new: Path) -> Iterator[dict[str, object]]:
    for breakage in griffe.find_breaking_changes(_load(old), _load(new)):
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
        yield {"message": message, "file": str(file or new), "line": line}


def main(paths: list[Path]) -> None:
    found = [each for old, new in zip(paths[::2], paths[1::2]) for each in _breaks(old, new)]
    json.dump(found, sys.stdout)


if __name__ == "__main__":
    main([Path(argument) for argument in sys.argv[1:]])
