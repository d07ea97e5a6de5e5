# SPDX-License-Identifier: Apache-2.0
"""Rewrite calls, `and`, `or`, `not`, chained comparisons and conditional expressions."""

from __future__ import annotations

import ast
from collections.abc import Sequence

from tensorlet.graph.autograph.names import contains
from tensorlet.graph.tracing.unconverted import RUNTIME


def load(name: str) -> ast.expr:
    return ast.Name(name, ast.Load())


def call(owner: str, method: str, *arguments: ast.expr) -> ast.expr:
    return ast.Call(ast.Attribute(load(owner), method, ast.Load()), list(arguments), [])


def parameters(names: Sequence[str] = ()) -> ast.arguments:
    return ast.arguments([], [ast.arg(name) for name in names], None, [], [], None, [])


def deferred(value: ast.expr, *names: str) -> ast.expr:
    return ast.Lambda(parameters(names), value)


def _can_defer(nodes: Sequence[ast.expr]) -> bool:
    """Inside a lambda, `:=` would bind the lambda's own variable."""
    return not contains(nodes, ast.NamedExpr)


class Expressions(ast.NodeTransformer):
    """Rewrites every expression below a node. `receiver` is what a bare `super()` stands for."""

    def __init__(self, receiver: str | None) -> None:
        self._receiver = receiver

    def rewrite(self, node: ast.expr) -> ast.expr:
        rewritten: ast.expr = self.visit(node)
        return ast.copy_location(rewritten, node)

    def rewrite_test(self, node: ast.expr) -> ast.expr:
        """Rewrite an expression of which only the truth matters."""
        return self.rewrite(_as_test(node))

    def visit_Call(self, node: ast.Call) -> ast.expr:
        self.generic_visit(node)
        if isinstance(node.func, ast.Attribute) and getattr(node.func.value, "id", "") == RUNTIME:
            return node
        is_super = isinstance(node.func, ast.Name) and node.func.id == "super"
        if is_super and not node.args and self._receiver:
            node.args = [load("__class__"), load(self._receiver)]
        node.func = ast.copy_location(call(RUNTIME, "converted", node.func), node.func)
        return node

    def visit_UnaryOp(self, node: ast.UnaryOp) -> ast.expr:
        if not isinstance(node.op, ast.Not):
            self.generic_visit(node)
            return node
        return ast.copy_location(call(RUNTIME, "not_", self.rewrite_test(node.operand)), node)

    def visit_BoolOp(self, node: ast.BoolOp) -> ast.expr:
        self.generic_visit(node)
        if not _can_defer(node.values[1:]):
            return node
        operator = "and_" if isinstance(node.op, ast.And) else "or_"
        result = node.values[-1]
        for value in reversed(node.values[:-1]):
            result = ast.copy_location(call(RUNTIME, operator, value, deferred(result)), node)
        return result

    def visit_IfExp(self, node: ast.IfExp) -> ast.expr:
        node.test = _as_test(node.test)
        self.generic_visit(node)
        if not _can_defer([node.body, node.orelse]):
            return node
        choice = call(RUNTIME, "if_exp", node.test, deferred(node.body), deferred(node.orelse))
        return ast.copy_location(choice, node)

    def visit_Compare(self, node: ast.Compare) -> ast.expr:
        self.generic_visit(node)
        if len(node.ops) == 1 or not _can_defer(node.comparators):
            return node
        return ast.copy_location(_chain(node.left, node.ops, node.comparators), node)


def _as_test(node: ast.expr) -> ast.expr:
    """In a test, the operands of `and` and `or` need not be of one type."""
    if isinstance(node, ast.BoolOp):
        operands = [call(RUNTIME, "truth", _as_test(value)) for value in node.values]
        node.values = [ast.copy_location(operand, node) for operand in operands]
    return node


def _chain(left: ast.expr, operators: list[ast.cmpop], rest: list[ast.expr]) -> ast.expr:
    """`a < b < c` is `a < b and b < c`, with `b` evaluated once."""
    if len(operators) == 1:
        return ast.Compare(left, operators, rest)
    first, second = f"{RUNTIME}left", f"{RUNTIME}right"
    link = ast.Compare(load(first), operators[:1], [load(second)])
    both = call(RUNTIME, "and_", link, deferred(_chain(load(second), operators[1:], rest[1:])))
    return ast.Call(deferred(both, first, second), [left, rest[0]], [])
