# SPDX-License-Identifier: Apache-2.0
"""Tells a change to what a file does from a change to how it looks."""

from __future__ import annotations

import ast
import re
import symtable
import sys
import warnings
from collections.abc import Iterator, Mapping, Sequence

from wheelgate.git.objects import FileChange, TreeEntry
from wheelgate.git.store import ObjectStore

# This bounds the memory that a pull request can take. A larger file counts as changed.
_LARGEST_COMPARED = 1 << 20

_PROSE = re.compile(
    r"\.(md|markdown|rst|adoc)$|(^|/)(readme|changes|changelog|news|contributing)(\.txt)?$",
    re.IGNORECASE,
)
_DOCUMENTED = (ast.Module, ast.ClassDef, ast.FunctionDef, ast.AsyncFunctionDef)


def is_prose(path: str) -> bool:
    return bool(_PROSE.search(path))


def cosmetic_changes(store: ObjectStore, changes: Sequence[FileChange]) -> Iterator[FileChange]:
    """Of these changes to text files, those that leave what the file does as it was."""
    sizes = store.sizes([entry.id for change in changes for entry in _entries(change)])
    comparable = [change for change in changes if _is_comparable(change, sizes)]
    contents = store.contents([entry for each in comparable for entry in (each.old, each.new)])
    for change in comparable:
        if does_the_same(change.path, next(contents), next(contents)):
            yield change


def does_the_same(path: str, old: bytes, new: bytes) -> bool:
    """Python is compared by syntax tree; other files, but for blank lines and trailing space."""
    if old == new:
        return True
    if path.endswith((".py", ".pyi")):
        try:
            return _shebang(old) == _shebang(new) and _syntax(old) == _syntax(new)
        except (SyntaxError, ValueError, RecursionError, MemoryError):
            pass  # Broken, or written for a later Python than this one: compare it as text.
    return _filled_lines(old) == _filled_lines(new)


def _entries(change: FileChange) -> list[TreeEntry]:
    return [entry for entry in (change.old, change.new) if entry]


def _is_comparable(change: FileChange, sizes: Mapping[str, int]) -> bool:
    """Whether both sides are small files of the same mode. A submodule has no size."""
    entries = _entries(change)
    are_small = all(entry.id in sizes and sizes[entry.id] <= _LARGEST_COMPARED for entry in entries)
    return are_small and len({entry.mode for entry in entries}) == 1


def _syntax(source: bytes) -> str:
    """The syntax tree, without docstrings."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        if sys.version_info < (3, 11):
            # There, ast.parse overflows the C stack on a very long chain such as 1+1+1...
            # This raises RecursionError for it first.
            symtable.symtable(source, "<source>", "exec")  # type: ignore[arg-type, unused-ignore]
        tree = ast.parse(source)
    for node in ast.walk(tree):
        if isinstance(node, _DOCUMENTED) and ast.get_docstring(node, clean=False) is not None:
            del node.body[0]
        elif isinstance(node, ast.Constant):
            node.kind = None  # The `u` of u"text".
    return ast.dump(tree)


def _shebang(source: bytes) -> bytes:
    return source.splitlines()[0].rstrip() if source.startswith(b"#!") else b""


def _filled_lines(content: bytes) -> list[bytes]:
    return [line.rstrip() for line in content.splitlines() if line.strip()]
