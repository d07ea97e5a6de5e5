# SPDX-License-Identifier: Apache-2.0
"""Finds the imports of a Python file, in one of two ways that give the same kind of result.

`in_statement` reads a parsed statement, and is exact. `search` reads the text, which is many times
faster than parsing it, but can be fooled by a string that looks like code. So use `search` to
choose which files to parse, or where one import too many does no harm.
"""

from __future__ import annotations

import ast
import re
import warnings
from collections.abc import Iterator
from enum import Enum, auto
from typing import NamedTuple

_KEYWORD = re.compile(r"import\b[ \t]*(\([^()]*(?:\([^()]*\)[^()]*)*\)|(?:\\\r?\n|[^\n;#])*)")
_LEAD = re.compile(r"([ \t]*)(.*[:;][ \t]*)?(?:from[ \t]*(\.*)[ \t]*([\w.]*)[ \t]+)?")
_NAME = re.compile(r"#.*|([\w.*]+)(?:\s+as\s+\w+)?")
_IMPORT_MODULE = re.compile(
    r"""import_module\(["'](\.?)(\w[\w.]*)["'](?:, (?:package=)?__(?:package|name)__)?\)"""
)
_LOOK_BACK = 1500


class When(Enum):
    """When a statement runs."""

    ON_IMPORT = auto()
    #: On import, in the branch of a version test that the oldest claimed Python takes.
    ON_OLDEST = auto()
    ON_CALL = auto()
    #: Only on some systems, or where a failure is handled.
    GUARDED = auto()


class Import(NamedTuple):
    """One module that a statement imports."""

    #: Its absolute name, even if the statement is a relative import.
    module: str
    #: What `from module import` takes.
    names: tuple[str, ...]
    when: When
    line: int = 0

    @property
    def top_level(self) -> str:
        return self.module.partition(".")[0]

    @property
    def targets(self) -> list[str]:
        """Each dotted name that it reaches."""
        return [f"{self.module}.{name}" for name in self.names if name != "*"] or [self.module]


def lineage(module: str) -> Iterator[str]:
    """A dotted name and each package above it: `a.b.c`, `a.b` and `a`."""
    while module:
        yield module
        module = module.rpartition(".")[0]


def parse(source: str | bytes) -> ast.Module | None:
    """The syntax tree of a file, or None if the running Python cannot parse it."""
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            return ast.parse(source)
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return None


def in_statement(
    node: ast.Import | ast.ImportFrom, package: str, when: When = When.ON_IMPORT
) -> list[Import]:
    """What an import statement imports. Relative names are resolved against `package`."""
    if isinstance(node, ast.Import):
        return [Import(alias.name, (), when, node.lineno) for alias in node.names]
    module = absolute(package, node.level, node.module or "")
    names = tuple(alias.name for alias in node.names)
    return [Import(module, names, when, node.lineno)] if module else []


def absolute(package: str, level: int, module: str) -> str:
    """The name that a relative import means; empty if it climbs above the top."""
    if not level:
        return module
    base = package.split(".")[: -(level - 1) or None]
    return ".".join(filter(None, [*base, module])) if any(base) else ""


def named_in_calls(source: str, package: str) -> list[str]:
    """The modules that calls such as `importlib.import_module("demo.png")` spell out."""
    names = (absolute(package, len(dot), name) for dot, name in _IMPORT_MODULE.findall(source))
    return list(filter(None, names))


def search(source: str, package: str) -> Iterator[Import]:
    """The imports that a file's text seems to have. They carry no line numbers."""
    yield from (Import(name, (), When.ON_CALL) for name in named_in_calls(source, package))
    quotes = seen = 0
    for found in _KEYWORD.finditer(source):
        start = source.rfind("\n", max(0, found.start() - _LOOK_BACK), found.start()) + 1
        if found.start() - start > _LOOK_BACK:
            continue
        lead = _LEAD.fullmatch(source, start, found.start())
        if not lead:
            continue
        quotes += source.count('"""', seen, start) + source.count("'''", seen, start)
        seen = start
        indent, prefix, dots, module = lead.groups()
        when = (
            When.GUARDED
            if quotes % 2 or ":" in (prefix or "")
            else _when(source, start, len(indent))
        )
        names = tuple(filter(None, _NAME.findall(found[1])))
        if when and dots is None:
            yield from (Import(name, (), when) for name in names)
        elif when and (name := absolute(package, len(dots), module)):
            yield Import(name, names, when)


def _when(source: str, start: int, indent: int) -> When | None:
    """Guess when a statement runs, from the line that opens its block. None means never."""
    if not indent:
        return When.ON_IMPORT
    before = source[max(0, start - _LOOK_BACK) : start]
    lines = (line.lstrip() for line in reversed(before.splitlines()) if line[:indent].strip())
    opener = next((line for line in lines if not line.startswith("#")), "")
    if opener.startswith("if") and "TYPE_CHECKING" in opener and "not " not in opener:
        return None
    if opener.startswith(("if", "el")) and "version_info" in before[-300:]:
        return When.ON_OLDEST
    return (
        When.GUARDED if opener.startswith(("if", "el", "try", "except", "with")) else When.ON_CALL
    )
