# SPDX-License-Identifier: Apache-2.0
"""Writes the expression that lists the variables of a block, for when the block is staged."""

from __future__ import annotations

import ast
from collections.abc import Sequence

from tensorlet.graph.autograph import names
from tensorlet.graph.autograph.expressions import call, deferred, load
from tensorlet.graph.autograph.liveness import Live
from tensorlet.graph.autograph.places import Wanted
from tensorlet.graph.tracing.unconverted import RUNTIME


def describe_state(block: Sequence[ast.AST], scope: names.Scope, live: Live) -> ast.expr:
    """Returns a lambda, so that the list is made only if the block depends on a tensor.

    Syntax shows only which of the function's variables a block assigns. Every other write is
    recorded as it happens.
    """
    assigned = names.writes(block)
    if names.contains(block, ast.Call):
        assigned |= scope.written_by_closures
    private = (names.reads(block) & scope.locals) - scope.read_at_any_time - assigned
    lists = [
        ast.List([place_of(name, _wanted(name, scope, live)) for name in sorted(group)], ast.Load())
        for group in (assigned, private)
    ]
    return deferred(call(RUNTIME, "BlockVariables", *lists))


def function_prologue(function: ast.FunctionDef, scope: names.Scope) -> list[ast.stmt]:
    """Returns the statements that tell the journals of a call that begins."""
    calls = []
    if outer := (scope.globals | scope.nonlocals) & names.writes(function.body):
        places = [place_of(name, Wanted.OUTSIDE) for name in sorted(outer)]
        calls.append(call(RUNTIME, "record_variables", *places))
    if scope.written_by_closures:
        shared = ast.Tuple(list(map(load, sorted(scope.written_by_closures))), ast.Load())
        calls.append(call(RUNTIME, "made_here", deferred(shared)))
    if function.args.kwarg:
        calls.append(call(RUNTIME, "mark_born", load(function.args.kwarg.arg)))
    return [ast.Expr(each) for each in calls]


def place_of(name: str, wanted: Wanted) -> ast.expr:
    arguments = ast.Constant(name), deferred(load(name)), ast.Constant(wanted.value)
    return call(RUNTIME, "variable", *arguments)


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
