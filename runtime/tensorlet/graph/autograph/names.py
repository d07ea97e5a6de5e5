# SPDX-License-Identifier: Apache-2.0
"""Which names a piece of syntax reads and writes."""

from __future__ import annotations

import ast
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef, ast.Lambda)
LOOPS = (ast.For, ast.While)
_COMPREHENSIONS = (ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp)


def walk_scope(nodes: Iterable[ast.AST]) -> Iterator[ast.AST]:
    """Walks nodes, leaving out the insides of nested functions and classes."""
    pending = list(nodes)
    while pending:
        node = pending.pop()
        yield node
        if not isinstance(node, DEFINITIONS):
            pending.extend(ast.iter_child_nodes(node))


def contains(nodes: Iterable[ast.AST], *kinds: type[ast.AST]) -> bool:
    return any(isinstance(node, kinds) for node in walk_scope(nodes))


def jumps_out(node: ast.AST) -> bool:
    """Whether a `return`, `break` or `continue` in a statement can skip what follows it."""
    if isinstance(node, (ast.Return, ast.Break, ast.Continue)):
        return True
    if isinstance(node, LOOPS):
        return contains(node.body, ast.Return) or any(map(jumps_out, node.orelse))
    if isinstance(node, (*DEFINITIONS, ast.expr)):
        return False
    return any(map(jumps_out, ast.iter_child_nodes(node)))


def reads(nodes: Iterable[ast.AST]) -> set[str]:
    """Returns the names of this scope that the nodes may read, now or from a closure."""
    found: set[str] = set()
    for node in nodes:
        inner = reads(ast.iter_child_nodes(node))
        if isinstance(node, ast.Name) and not isinstance(node.ctx, ast.Store):
            inner.add(node.id)
        elif isinstance(node, ast.AugAssign) and isinstance(node.target, ast.Name):
            inner.add(node.target.id)
        elif isinstance(node, _COMPREHENSIONS):
            inner -= writes(clause.target for clause in node.generators)
            inner |= reads([node.generators[0].iter])
        elif isinstance(node, (ast.FunctionDef, ast.Lambda)):
            inner -= local_names(node)
            inner |= reads([node.args, *getattr(node, "decorator_list", [])])
        found |= inner
    return found


def writes(nodes: Iterable[ast.AST]) -> set[str]:
    """Returns the names of this scope that the nodes may bind or delete."""
    found: set[str] = set()
    private: set[ast.AST] = set()
    for node in walk_scope(nodes):
        if isinstance(node, ast.comprehension):
            private.update(ast.walk(node.target))
        elif isinstance(node, ast.Name):
            if not isinstance(node.ctx, ast.Load) and node not in private:
                found.add(node.id)
        elif isinstance(node, ast.alias):
            found.add((node.asname or node.name).partition(".")[0])
        else:  # def, class, `except ... as`, and the captures of `match`.
            bound = [getattr(node, field, None) for field in ("name", "rest")]
            found.update(name for name in bound if isinstance(name, str))
    return found


def certain_writes(node: ast.AST) -> set[str]:
    """Returns the names that are always bound once a simple statement or expression completes."""
    if isinstance(node, ast.BoolOp):
        return certain_writes(node.values[0])
    if isinstance(node, ast.IfExp):
        return certain_writes(node.test)
    if isinstance(node, _COMPREHENSIONS) or (isinstance(node, ast.AnnAssign) and not node.value):
        return set()
    if isinstance(node, (ast.Name, ast.alias, *DEFINITIONS)):
        return writes([node])
    return {name for child in ast.iter_child_nodes(node) for name in certain_writes(child)}


def declared(nodes: Iterable[ast.AST], kind: type[ast.Global | ast.Nonlocal]) -> set[str]:
    return {name for node in nodes if isinstance(node, kind) for name in vars(node)["names"]}


def local_names(function: ast.FunctionDef | ast.Lambda) -> set[str]:
    body: list[ast.AST] = [function.body] if isinstance(function, ast.Lambda) else [*function.body]
    own = list(walk_scope(body))
    outer = declared(own, ast.Global) | declared(own, ast.Nonlocal)
    return (_parameters(function) | writes(body)) - outer


def _parameters(function: ast.FunctionDef | ast.Lambda) -> set[str]:
    return {node.arg for node in walk_scope([function.args]) if isinstance(node, ast.arg)}


@dataclass(frozen=True)
class Scope:
    """The names of one function."""

    locals: set[str]
    globals: set[str]
    nonlocals: set[str]
    read_at_any_time: set[str]
    written_by_closures: set[str]

    @classmethod
    def of(cls, function: ast.FunctionDef) -> Scope:
        own = list(walk_scope(function.body))
        closures = [node for node in own if isinstance(node, (*DEFINITIONS, ast.GeneratorExp))]
        cleanup = [statement for node in own for statement in getattr(node, "finalbody", [])]
        in_closures = [node for closure in closures for node in ast.walk(closure)]
        local = local_names(function)
        return cls(
            locals=local,
            globals=declared(own, ast.Global),
            nonlocals=declared(own, ast.Nonlocal),
            read_at_any_time=reads([*closures, *cleanup]),
            written_by_closures=declared(in_closures, ast.Nonlocal) & local,
        )
