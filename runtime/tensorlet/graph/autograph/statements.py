# SPDX-License-Identifier: Apache-2.0
"""Rewrites a function's control statements as calls to its `Flow`.

Each block becomes a nested function that shares the original's variables. A jump (`break`,
`continue` or `return`) only sets flags, and the statements that it would skip move into a block
that tests them.
"""

from __future__ import annotations

import ast
import contextlib
import copy
import itertools
from collections.abc import Iterable, Sequence

from tensorlet.graph.autograph import names
from tensorlet.graph.autograph.block_state import describe_state, function_prologue
from tensorlet.graph.autograph.expressions import (
    Expressions,
    call,
    deferred,
    label,
    load,
    parameters,
)
from tensorlet.graph.autograph.liveness import Live, Liveness
from tensorlet.graph.autograph.source import FunctionNode, UnconvertibleError
from tensorlet.graph.tracing.unconverted import RUNTIME

FLOW = f"{RUNTIME}flow"
_ITEM = f"{RUNTIME}item"
_READS_THE_FRAME = {"locals": 0, "vars": 0, "eval": 1, "exec": 1}

Statements = list[ast.stmt]


def rewrite_function(node: FunctionNode, *, is_method: bool) -> None:
    """Rewrites a definition in place, or raises `UnconvertibleError` and leaves it as it was."""
    positional = [*node.args.posonlyargs, *node.args.args]
    expressions = Expressions(positional[0].arg if is_method and positional else None)
    if isinstance(node, ast.Lambda):
        _check_convertible([node.body])
        node.body = expressions.rewrite(node.body)
    else:
        _check_convertible(node.body)
        node.body = _StatementRewriter(node, expressions, is_method).function_body()


def _check_convertible(body: Sequence[ast.AST]) -> None:
    for node in names.walk_scope(body):
        if isinstance(node, (ast.Yield, ast.YieldFrom)):
            raise UnconvertibleError("it is a generator")
        if any(map(names.jumps_out, getattr(node, "finalbody", []))):
            raise UnconvertibleError("it jumps out of a `finally` block")
        if (
            isinstance(node, ast.Call)
            and isinstance(node.func, ast.Name)
            and _READS_THE_FRAME.get(node.func.id) == len(node.args)
        ):
            raise UnconvertibleError(f"it reads its own variables through {node.func.id}()")


def _always_jumps(block: Statements) -> bool:
    last = block[-1] if block else None
    if isinstance(last, ast.If):
        return _always_jumps(last.body) and _always_jumps(last.orelse)
    return isinstance(last, (ast.Return, ast.Break, ast.Continue, ast.Raise))


def _move_skipped_statements(block: Statements) -> None:
    """Moves what follows `if c: return` into its `else`, so that one `cond` does for both."""
    for index, node in enumerate(block):
        if isinstance(node, ast.If) and _always_jumps(node.body) != _always_jumps(node.orelse):
            (node.orelse if _always_jumps(node.body) else node.body).extend(block[index + 1 :])
            del block[index + 1 :]
            return


def _located(new: ast.stmt, original: ast.stmt) -> ast.stmt:
    """Gives `new` the line of the statement that it stands for, for tracebacks and messages."""
    if new is not original:
        new.lineno = new.end_lineno = original.lineno
        new.col_offset = new.end_col_offset = original.col_offset
    return new


def _flow(method: str, *arguments: ast.expr) -> ast.stmt:
    return ast.Expr(call(FLOW, method, *arguments))


def _declare(kind: type[ast.Global | ast.Nonlocal], declared: set[str]) -> Statements:
    return [kind(sorted(declared))] if declared else []


class _StatementRewriter:
    def __init__(self, function: ast.FunctionDef, expressions: Expressions, is_method: bool):
        _move_skipped_statements(function.body)
        for node in names.walk_scope(function.body):
            for field in ("body", "orelse"):
                if isinstance(getattr(node, field, None), list):
                    _move_skipped_statements(getattr(node, field))
        self._function = function
        self._expressions = expressions
        self._is_method = is_method
        self._scope = names.Scope.of(function)
        self._liveness = Liveness(function.body)
        self._numbers = itertools.count(1)

    def function_body(self) -> Statements:
        scope = self._scope
        # A bare annotation makes a name local, as `nonlocal` requires, without binding it.
        owned = [
            ast.AnnAssign(ast.Name(name, ast.Store()), ast.Constant(...), None, 1)
            for name in sorted(scope.locals & names.writes(self._function.body))
        ]
        last = self._function.body[-1]
        result = _located(ast.Return(call(FLOW, "result")), last)
        flow = ast.withitem(call(RUNTIME, "Flow"), ast.Name(FLOW, ast.Store()))
        return [
            *_declare(ast.Global, scope.globals),
            *_declare(ast.Nonlocal, scope.nonlocals),
            *owned,
            *function_prologue(self._function, scope),
            ast.With([flow], [*self._block(self._function.body), result]),
        ]

    def _block(self, block: Statements) -> Statements:
        rewritten: Statements = []
        for index, node in enumerate(block):
            rest = block[index + 1 :] if names.jumps_out(node) else []
            rewritten += [_located(new, node) for new in self._statement(node)]
            if rest:
                return rewritten + self._unless_skipping(rest)
        return rewritten

    def _unless_skipping(self, block: Statements) -> Statements:
        state = self._state(block, self._liveness.around[block[-1]])
        rest = self._define("rest", block)
        guarded = _flow("unless_skipping", load(rest.name), state)
        return [_located(new, block[0]) for new in (rest, guarded)]

    def _statement(self, node: ast.stmt) -> Statements:
        rewrite = self._expressions.rewrite
        if isinstance(node, ast.If):
            return self._if(node)
        if isinstance(node, names.LOOPS):
            return self._loop(node)
        if isinstance(node, ast.Return):
            return [_flow("return_", rewrite(node.value or ast.Constant(None)))]
        if isinstance(node, (ast.Break, ast.Continue)):
            return [_flow("break_" if isinstance(node, ast.Break) else "continue_")]
        if isinstance(node, ast.Assert):
            test = self._expressions.rewrite_test(node.test)
            node.test = ast.copy_location(call(RUNTIME, "asserted", test, *_message(node)), node)
            return [node]
        if isinstance(node, ast.AnnAssign):  # An annotated name cannot be nonlocal.
            plain = ast.Assign([node.target], node.value) if node.value else ast.Pass()
            return self._simple(plain)
        if isinstance(node, (ast.Global, ast.Nonlocal)):
            return [ast.Pass()]
        if isinstance(node, names.DEFINITIONS):
            return [self._definition(node)]
        if hasattr(node, "handlers"):
            return [self._try(node)]
        if isinstance(node, ast.With):
            node.items = [self._expressions.visit(item) for item in node.items]
            node.body = self._block(node.body)
        elif hasattr(node, "cases"):
            vars(node)["subject"] = call(RUNTIME, "matched", rewrite(vars(node)["subject"]))
            for case in node.cases:
                case.body = self._block(case.body)
        else:
            return self._simple(node)
        return [node]

    def _simple(self, node: ast.stmt) -> Statements:
        """Rewrites a statement that holds no block."""
        if isinstance(node, ast.Expr) and isinstance(node.value, ast.Call):
            return [
                ast.Expr(call(RUNTIME, "discarded", self._expressions.rewrite_call(node.value)))
            ]
        self._expressions.visit(node)
        if isinstance(node, ast.AugAssign) and isinstance(node.target, ast.Name):
            in_place = call(RUNTIME, "changing", load(node.target.id), label(node.target))
            return [ast.Expr(in_place), node]
        starred = [
            ast.Expr(call(RUNTIME, "mark_born", load(part.value.id)))  # `first, *rest = items`
            for target in getattr(node, "targets", [])
            for part in ast.walk(target)
            if isinstance(part, ast.Starred) and isinstance(part.value, ast.Name)
            if isinstance(part.ctx, ast.Store)
        ]
        return [node, *starred]

    def _if(self, node: ast.If) -> Statements:
        state = self._state([*node.body, *node.orelse], self._liveness.around[node])
        then, otherwise = self._define("then", node.body), self._define("else", node.orelse)
        test = self._expressions.rewrite_test(node.test)
        return [then, otherwise, _flow("if_", test, load(then.name), load(otherwise.name), state)]

    def _loop(self, node: ast.For | ast.While) -> Statements:
        header = node.target if isinstance(node, ast.For) else node.test
        state = self._state([header, *node.body], self._liveness.each_iteration[node])
        options = _loop_options(node.body)
        if isinstance(node, ast.For):
            bind = _located(ast.Assign([node.target], load(_ITEM)), node)
            blocks = [self._define("body", [bind, *node.body], _ITEM)]
            method, driver = "for_", self._expressions.rewrite(node.iter)
        else:
            test = self._define("test", [], shares=names.writes([node.test]))
            test.body.append(ast.Return(self._expressions.rewrite_test(node.test)))
            blocks = [test, self._define("body", node.body)]
            method, driver = "while_", load(test.name)
        left = call(FLOW, method, driver, load(blocks[-1].name), state, *options)
        if not node.orelse:
            return [*blocks, ast.Expr(left)]
        state = self._state(node.orelse, self._liveness.around[node])
        otherwise = self._define("else", node.orelse)
        return [*blocks, otherwise, _flow("unless", left, load(otherwise.name), state)]

    def _try(self, node: ast.stmt) -> ast.stmt:
        parts = vars(node)  # `try` and `try*` have the same fields.
        if parts["orelse"] and any(map(names.jumps_out, parts["body"])):
            parts["orelse"] = self._unless_skipping(parts["orelse"])
        else:
            parts["orelse"] = self._block(parts["orelse"])
        parts["body"] = self._block(parts["body"])
        for handler in parts["handlers"]:
            handler.body = [_flow("handle_exception"), *self._block(handler.body)]
        if parts["finalbody"]:
            suspended = ast.withitem(call(FLOW, "jumps_suspended"))
            parts["finalbody"] = [ast.With([suspended], self._block(parts["finalbody"]))]
        return node

    def _definition(self, node: ast.stmt) -> ast.stmt:
        """Rewrites a nested function now: library code may be what calls it."""
        if isinstance(node, ast.FunctionDef):
            opted_out = any("do_not_convert" in ast.dump(part) for part in node.decorator_list)
            if not opted_out:
                with contextlib.suppress(UnconvertibleError):
                    rewrite_function(node, is_method=self._is_method)
        return node

    def _define(
        self, role: str, block: Statements, *arguments: str, shares: Iterable[str] = ()
    ) -> ast.FunctionDef:
        written = names.writes(block).union(shares)
        shared = [
            *_declare(ast.Global, written & self._scope.globals),
            *_declare(ast.Nonlocal, written - self._scope.globals),
        ]
        function = ast.parse(f"def {RUNTIME}{role}_{next(self._numbers)}(): pass").body[0]
        assert isinstance(function, ast.FunctionDef)
        function.args = parameters(arguments)
        function.body = [*shared, *self._block(block)] or [ast.Pass()]
        return function

    def _state(self, nodes: Sequence[ast.AST], live: Live) -> ast.expr:
        return describe_state(nodes, self._scope, live)


def _message(node: ast.Assert) -> list[ast.expr]:
    if node.msg is None or names.contains([node.msg], ast.NamedExpr):
        return []
    return [deferred(node.msg)]


def _loop_options(body: Statements) -> list[ast.expr]:
    """If a body starts with `set_loop_options(...)`, returns a lambda that makes that call."""
    first = body[0]
    if not (isinstance(first, ast.Expr) and isinstance(first.value, ast.Call)):
        return []
    is_directive = ast.unparse(first.value.func).endswith("set_loop_options")
    return [deferred(copy.deepcopy(first.value))] if is_directive else []
