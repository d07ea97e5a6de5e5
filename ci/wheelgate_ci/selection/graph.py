# SPDX-License-Identifier: Apache-2.0
"""Which files of a project use which.

Nobody knows what `sys.path` will be, so a file answers to every name that it could have:
`src/pkg/core.py` is `core`, `pkg.core` and `src.pkg.core`. The names are nodes of the graph too.
A file leads to the names that it uses, and a name to the files that answer to it, so a name that
many files use and many answer to costs their sum in edges, not their product.
"""

from __future__ import annotations

import os
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path, PurePosixPath
from typing import Union

from wheelgate.scanning.imports import lineage
from wheelgate_ci.selection.references import References, scan

#: A file's path, or a kind of name with that name.
Node = Union[str, tuple[str, str]]

# The kinds of name: a module, all that is in a package, and a module at the top of `sys.path`.
_MODULE, _WHOLE, _TOP_LEVEL = "module", "whole", "top level"
# What these import cannot be read from them.
_COMPILED = (".pyx", ".c", ".cc", ".cpp", ".rs")
_NAME_IN_DATA = re.compile(rb"(?<![\w.])[A-Za-z_]\w*(?:[./:]\w+)+")
_SNIFFED_BYTES = 8000


class ImportGraph:
    """Paths are relative to `root`. Deleted files count, as others may still import them."""

    def __init__(self, root: Path, paths: Iterable[str]) -> None:
        self._root = root
        modules = [path for path in paths if path.endswith((".py", *_COMPILED))]
        self.references = {path: self._read(path) for path in modules}
        self._uses: dict[Node, list[Node]] = defaultdict(list)
        self._users: dict[Node, list[Node]] = defaultdict(list)
        for path in modules:
            self._add_names(path)
        for path in modules:
            self._add_aliases(path)
        for path in modules:
            for node in set(self._used_in(path)):
                if node in self._uses or node in self.references:
                    self._link(path, node)

    def named(self, name: str) -> set[str]:
        return {node for node in self._uses.get((_MODULE, name), ()) if isinstance(node, str)}

    def used_by(self, paths: Iterable[str]) -> set[str]:
        """`paths`, and all that they import, however indirectly."""
        return _closure(paths, self._uses)

    def users_of(self, paths: Iterable[str]) -> set[str]:
        """`paths`, and all that import them, however indirectly."""
        return _closure(paths, self._users)

    def naming(self, modules: Iterable[str], data: Iterable[str]) -> list[str]:
        """Those of the `data` files whose text has the dotted name or the path of a module."""
        names = {name for path in modules for name in _names_of(path) if self._is_full(name, path)}
        return [path for path in data if not names.isdisjoint(self._names_in_data(path))]

    def _names_in_data(self, path: str) -> Iterator[str]:
        if not (self._root / path).is_file():
            return
        with (self._root / path).open("rb") as lines:
            if b"\0" in lines.read(_SNIFFED_BYTES):
                return
            lines.seek(0)
            for found in (each for line in lines for each in _NAME_IN_DATA.findall(line)):
                for name in re.sub(r":(?=\w+$)|/", ".", found.decode()).split(":"):
                    yield from lineage(name)

    def _is_full(self, name: str, path: str) -> bool:
        """Whether a name says more than a word such as `models`, which any text may have."""
        return "." in name or self._is_top_level(path)

    def _link(self, user: Node, used: Node) -> None:
        self._uses[user].append(used)
        self._users[used].append(user)

    def _read(self, path: str) -> References:
        file = self._root / path
        if not file.is_file():
            return References()
        if not path.endswith(".py"):
            return References(opaque=True)
        return scan(file.read_bytes(), path.split("/")[:-1])

    def _add_names(self, path: str) -> None:
        for name in _names_of(path):
            self._link((_MODULE, name), path)
            for package in lineage(name.rpartition(".")[0]):
                self._link((_WHOLE, package), path)
            if "." not in name and self._is_top_level(path):
                self._link((_TOP_LEVEL, name), path)

    def _add_aliases(self, path: str) -> None:
        """After `import demo as d` in helpers.py, `helpers.d` leads to anything in `demo`."""
        for bound, meanings in self.references[path].bindings.items():
            packages = [(_WHOLE, each) for each in meanings if (_WHOLE, each) in self._uses]
            for name in _names_of(path) if packages else ():
                if not self.named(f"{name}.{bound}"):
                    for package in packages:
                        self._link((_MODULE, f"{name}.{bound}"), package)

    def _used_in(self, path: str) -> Iterator[Node]:
        references = self.references[path]
        for name in references.names | references.whole:
            yield from ((_MODULE, each) for each in lineage(name))
        yield from ((_WHOLE, package) for package in references.whole)
        yield from ((_TOP_LEVEL, word) for word in references.words)
        yield from (str(folder / "__init__.py") for folder in PurePosixPath(path).parents)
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


def _closure(start: Iterable[str], edges: Mapping[Node, list[Node]]) -> set[str]:
    """The files that can be reached from `start`."""
    reached: set[Node] = set(start)
    waiting = list(reached)
    while waiting:
        new = set(edges.get(waiting.pop(), ())) - reached
        reached |= new
        waiting += new
    return {node for node in reached if isinstance(node, str)}
