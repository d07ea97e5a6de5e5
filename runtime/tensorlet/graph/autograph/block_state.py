# SPDX-License-Identifier: Apache-2.0
"""Write the expression that lists the places that a block may change."""

from __future__ import annotations

import ast
import copy
from collections.abc import Iterator, Sequence

from tensorlet.graph.autograph import names
from tensorlet.graph.autograph.expressions import call, deferred, load
from tensorlet.graph.autograph.liveness import Live
from tensorlet.graph.autograph.places import Wanted
from tensorlet.graph.tracing.unconverted import RUNTIME

_MUTATORS = {"add", "append", "appendleft", "clear", "extend", "insert", "pop", "remove", "update"}


def describe_state(block: Sequence[ast.AST], scope: names.Scope, live: Live) -> ast.expr:
    """A lambda, so that the list is made only when the block turns out to depend on a tensor."""
    written = names.writes(block)
    if names.contains(block, ast.Call):
        written |= scope.written_by_closures
    places = [
        _place("Name", load(name), ast.Constant(_wanted(name, scope, live).value))
        for name in sorted(written)
    ]
    objects = {ast.unparse(x): _container("Watched", x, scope) for x in _reachable(block, scope)}
    objects.update(_stores(block, written, scope))
    places += [objects[label] for label in sorted(objects)]
    return deferred(ast.List(places, ast.Load()))


def _place(kind: str, value: ast.expr, *details: ast.expr) -> ast.expr:
    return call(RUNTIME, kind, ast.Constant(ast.unparse(value)), deferred(value), *details)


def _container(kind: str, value: ast.expr, scope: names.Scope) -> ast.expr:
    is_private = ast.unparse(value) in scope.made_here - scope.read_at_any_time
    wanted = Wanted.UNTIL_RETURN if is_private else Wanted.ALWAYS
    return _place(kind, value, ast.Constant((wanted | Wanted.BY_OTHERS).value))


def _wanted(name: str, scope: names.Scope, live: Live) -> Wanted:
    if name not in scope.locals:
        return Wanted.OUTSIDE
    if name in scope.read_at_any_time:
        return Wanted.ALWAYS
    wanted = Wanted.NEVER
    for flag, live_names in [
        (Wanted.AFTER, live.after),
        (Wanted.AFTER_JUMP, live.after_jump),
        (Wanted.ON_ENTRY, live.on_entry),
    ]:
        if name in live_names:
            wanted |= flag
    return wanted


def _reachable(block: Sequence[ast.AST], scope: names.Scope) -> Iterator[ast.expr]:
    """What may be a container of the function's own, for a call to change: `self.log.append(x)`."""
    yield from map(load, names.reads(block) & scope.locals)
    for node in names.walk_scope(block):
        if isinstance(node, ast.Attribute) and node.attr in _MUTATORS:
            roots = names.reads([node.value])
            if roots & scope.locals and not names.contains([node.value], ast.Call, ast.NamedExpr):
                yield copy.deepcopy(node.value)


def _stores(
    block: Sequence[ast.AST], written: set[str], scope: names.Scope
) -> Iterator[tuple[str, ast.expr]]:
    """Attributes and containers that are assigned to, in objects that exist before the block."""
    for node in names.walk_scope(block):
        if not isinstance(node, (ast.Attribute, ast.Subscript)) or isinstance(node.ctx, ast.Load):
            continue
        if names.reads([node.value]) & written or names.contains([node.value], ast.Call):
            continue
        owner = copy.deepcopy(node.value)
        if isinstance(node, ast.Subscript):
            yield ast.unparse(owner), _container("Contents", owner, scope)
        else:
            attribute = deferred(ast.Attribute(load(RUNTIME), node.attr, ast.Load()))
            yield f"{ast.unparse(node)} =", _place("Attribute", owner, attribute)
