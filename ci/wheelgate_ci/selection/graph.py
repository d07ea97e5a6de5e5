# SPDX-License-Identifier: Apache-2.0
"""Which files of a project import which.

Nobody knows what `sys.path` will be, so a file answers to every name that it could have:
`src/pkg/core.py` is `core`, `pkg.core` and `src.pkg.core`.
"""

from __future__ import annotations

import os
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path, PurePosixPath

from wheelgate_ci.selection.references import References, scan

# What these import cannot be read from them.
_COMPILED = (".pyx", ".c", ".cc", ".cpp", ".rs")


class ImportGraph:
    """Paths are relative to `root`. Deleted files count, as others may still import them."""

    def __init__(self, root: Path, paths: Iterable[str]) -> None:
        self._root = root
        modules = [path for path in paths if path.endswith((".py", *_COMPILED))]
        self.references = {path: self._read(path) for path in modules}
        self._named: dict[str, set[str]] = defaultdict(set)
        self._inside: dict[str, set[str]] = defaultdict(set)
        for path in modules:
            for name in _names_of(path):
                self._named[name].add(path)
                self._inside[name.rpartition(".")[0]].add(path)
        self._imports = {path: set(self._imported_by(path)) for path in modules}
        self._importers: dict[str, set[str]] = defaultdict(set)
        for path, imported in self._imports.items():
            for each in imported:
                self._importers[each].add(path)

    def named(self, name: str) -> set[str]:
        return self._named.get(name, set())

    def used_by(self, paths: Iterable[str]) -> set[str]:
        """`paths`, and all that they import, however indirectly."""
        return _closure(paths, self._imports)

    def users_of(self, paths: Iterable[str]) -> set[str]:
        """`paths`, and all that import them, however indirectly."""
        return _closure(paths, self._importers)

    def _read(self, path: str) -> References:
        file = self._root / path
        if not file.is_file():
            return References()
        if not path.endswith(".py"):
            return References(opaque=True)
        return scan(file.read_bytes(), path.split("/")[:-1])

    def _imported_by(self, path: str) -> Iterator[str]:
        references = self.references[path]
        for name in references.names | references.whole:
            parts = name.split(".")
            for end in range(1, len(parts) + 1):
                yield from self.named(".".join(parts[:end]))
        for package in references.whole:
            yield from self._inside.get(package, ())
        for word in references.words:
            yield from filter(self._is_top_level, self.named(word))
        for folder in PurePosixPath(path).parents:
            yield str(folder / "__init__.py")
        if (self._root / path).is_symlink() or (self._root / path).parent.is_symlink():
            yield Path(os.path.relpath((self._root / path).resolve(), self._root)).as_posix()

    def _is_top_level(self, path: str) -> bool:
        folder = PurePosixPath(path.removesuffix("/__init__.py")).parent
        return str(folder / "__init__.py") not in self.references


def _names_of(path: str) -> Iterator[str]:
    parts = PurePosixPath(path).with_suffix("").parts
    if parts[-1] == "__init__":
        parts = parts[:-1]
    return (".".join(parts[start:]) for start in range(len(parts)))


def _closure(start: Iterable[str], edges: Mapping[str, set[str]]) -> set[str]:
    reached = set(start)
    waiting = list(reached)
    while waiting:
        new = edges.get(waiting.pop(), set()) - reached
        reached |= new
        waiting += new
    return reached
