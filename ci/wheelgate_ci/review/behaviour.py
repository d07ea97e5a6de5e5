# SPDX-License-Identifier: Apache-2.0
"""Tells a change to what a file does from a change to how it looks."""

from __future__ import annotations

import ast
import re
import symtable
import sys
import warnings
from collections.abc import Iterator, Mapping, Sequence

from wheelgate_ci.review.history import Change, History

# These two bound the memory that a pull request can take. A larger file counts as changed.
_LARGEST_COMPARED = 1 << 20
_CHANGES_AT_ONCE = 100

_PROSE = re.compile(
    r"\.(md|markdown|rst|adoc)$|(^|/)(readme|changes|changelog|news|contributing)(\.txt)?$",
    re.IGNORECASE,
)
_DOCUMENTED = (ast.Module, ast.ClassDef, ast.FunctionDef, ast.AsyncFunctionDef)


def is_prose(path: str) -> bool:
    return bool(_PROSE.search(path))


def cosmetic_changes(history: History, changes: Sequence[Change]) -> Iterator[Change]:
    """Those of `changes` that leave what their file does as it was."""
    textual = [change for change in changes if not change.is_binary]
    for start in range(0, len(textual), _CHANGES_AT_ONCE):
        batch = textual[start : start + _CHANGES_AT_ONCE]
        ids = [version.blob for change in batch for version in change.versions]
        blobs = history.blobs(ids, _LARGEST_COMPARED)
        yield from (change for change in batch if _is_cosmetic(change, blobs))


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


def _is_cosmetic(change: Change, blobs: Mapping[str, bytes]) -> bool:
    modes = {version.mode for version in change.versions}
    if len(modes) > 1 or any(version.blob not in blobs for version in change.versions):
        return False
    old, new = (blobs[version.blob] if version else b"" for version in (change.old, change.new))
    return does_the_same(change.path, old, new)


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
