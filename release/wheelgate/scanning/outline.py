# SPDX-License-Identifier: Apache-2.0
"""A parsed module: its statements, and when each of them runs."""

from __future__ import annotations

import ast
import operator
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from typing import Any

from wheelgate.scanning.imports import Import, When, in_statement, named_in_calls, parse

FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)
_HANDLES_IMPORTS = {"ImportError", "ModuleNotFoundError", "Exception", "BaseException"}
_HANDLES_IMPORTS |= {"AttributeError", "SyntaxError", "TypeError"}
_ABOUT_THE_SYSTEM = ("version", "platform", "type_checking", "win", "darwin", "linux", "py2", "py3")
_COMPARISONS: dict[type, Callable[[Any, Any], bool]] = {
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
}


class Outline:
    """Every statement of a module, however deeply nested, paired with when it runs."""

    def __init__(self, tree: ast.Module, package: str, oldest_minor: int | None) -> None:
        self.tree = tree
        self._package = package
        self._oldest_minor = oldest_minor
        self.statements = list(self._walk(tree.body, When.ON_IMPORT))

    @classmethod
    def parse(cls, source: str, package: str, oldest_minor: int | None) -> Outline | None:
        """None if the Python that runs the gate cannot parse it."""
        tree = parse(source)
        return cls(tree, package, oldest_minor) if tree else None

    @cached_property
    def imports(self) -> list[Import]:
        found = []
        for node, when in self.statements:
            if isinstance(node, (ast.Import, ast.ImportFrom)):
                found += in_statement(node, self._package, when)
            elif isinstance(call := getattr(node, "value", None), ast.Call):
                found += [Import(name, (), when, node.lineno) for name in self._called_for(call)]
        return found

    def _called_for(self, call: ast.Call) -> list[str]:
        is_import = "import_module" in _words(call.func)
        return named_in_calls(ast.unparse(call), self._package) if is_import else []

    @property
    def run_on_import(self) -> list[ast.stmt]:
        """The statements that are sure to run when the oldest claimed Python imports it."""
        return [node for node, when in self.statements if when in (When.ON_IMPORT, When.ON_OLDEST)]

    @cached_property
    def bindings(self) -> dict[str, list[ast.AST]]:
        """Each global name, with what binds it. `from . import x` in a package only needs an x."""
        found: dict[str, list[ast.AST]] = {}
        pending: list[ast.AST] = list(self.tree.body)
        pending += [node for node, _ in self.statements if isinstance(node, ast.Global)]
        while pending:
            node = pending.pop()
            for name in self._bound_by(node):
                found.setdefault(name, []).append(node)
            if not isinstance(node, (*FUNCTIONS, ast.ClassDef)):
                pending += ast.iter_child_nodes(node)
        return found

    def _bound_by(self, node: ast.AST) -> list[str]:
        if isinstance(node, (*FUNCTIONS, ast.ClassDef)):
            return [node.name]
        if isinstance(node, (ast.Import, ast.ImportFrom)):
            return [alias.asname or alias.name.partition(".")[0] for alias in node.names]
        if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
            return [node.id]
        return node.names if isinstance(node, ast.Global) else []

    def _walk(self, body: Sequence[ast.stmt], when: When) -> Iterator[tuple[ast.stmt, When]]:
        for node in body:
            yield node, when
            for block, inner in self._blocks(node, when):
                yield from self._walk(block, When.GUARDED if when is When.GUARDED else inner)
            if _leaves_on_some_systems(node):
                when = When.GUARDED

    def _blocks(self, node: ast.stmt, when: When) -> Iterator[tuple[Sequence[ast.stmt], When]]:
        if isinstance(node, FUNCTIONS):
            yield node.body, When.ON_CALL if when is not When.ON_OLDEST else When.GUARDED
        elif isinstance(node, ast.ClassDef):
            yield node.body, when
        elif isinstance(node, ast.If):
            yield from self._branches(node, when)
        else:
            in_function = when is When.ON_CALL and not _handles_failure(node)
            inner = when if in_function else When.GUARDED
            for holder in (node, *getattr(node, "handlers", ()), *getattr(node, "cases", ())):
                for part in ("body", "orelse", "finalbody"):
                    yield getattr(holder, part, ()), inner

    def _branches(self, node: ast.If, when: When) -> Iterator[tuple[Sequence[ast.stmt], When]]:
        if when is When.ON_CALL:
            inner = When.GUARDED if _is_about_the_system(node.test) else when
            yield [*node.body, *node.orelse], inner
            return
        holds = self._holds_on_oldest(node.test)
        yield node.body, When.ON_OLDEST if holds is True else When.GUARDED
        yield node.orelse, When.ON_OLDEST if holds is False else When.GUARDED

    def _holds_on_oldest(self, test: ast.expr) -> bool | None:
        """The value of a test such as `sys.version_info < (3, 11)`; None for any other."""
        if not isinstance(test, ast.Compare) or len(test.ops) > 1 or not self._oldest_minor:
            return None
        version = {
            "sys.version_info": (3, self._oldest_minor, 99),
            "sys.version_info[:2]": (3, self._oldest_minor),
        }.get(ast.unparse(test.left))
        try:
            return _COMPARISONS[type(test.ops[0])](version, ast.literal_eval(test.comparators[0]))
        except (KeyError, TypeError, ValueError):
            return None


def _words(node: ast.AST) -> Iterator[str]:
    for each in ast.walk(node):
        if isinstance(each, (ast.Name, ast.Attribute)):
            yield each.id if isinstance(each, ast.Name) else each.attr


def _is_about_the_system(test: ast.expr) -> bool:
    words = [word.lower() for word in _words(test)]
    return "os" in words or any(sign in word for word in words for sign in _ABOUT_THE_SYSTEM)


def _handles_failure(node: ast.stmt) -> bool:
    if isinstance(node, ast.With):
        return any("suppress" in _words(item) for item in node.items)
    handlers = getattr(node, "handlers", ())
    return any(not each.type or _HANDLES_IMPORTS & set(_words(each.type)) for each in handlers)


def _leaves_on_some_systems(node: ast.stmt) -> bool:
    leaves = isinstance(node, ast.If) and isinstance(node.body[-1], (ast.Raise, ast.Return))
    if isinstance(node, ast.Assert) or (isinstance(node, ast.If) and leaves):
        return _is_about_the_system(node.test)
    return False
