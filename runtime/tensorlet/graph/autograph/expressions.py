# SPDX-License-Identifier: Apache-2.0
"""Rewrites expressions: calls, logical operators, comparisons, and the targets of assignments."""

from __future__ import annotations

import ast
from collections.abc import Sequence

from tensorlet.graph.autograph.names import contains
from tensorlet.graph.tracing.unconverted import RUNTIME

_COMPARISONS = {ast.Is: "is_", ast.IsNot: "is_not", ast.In: "in_", ast.NotIn: "not_in"}


def load(name: str) -> ast.expr:
    return ast.Name(name, ast.Load())


def call(owner: str, method: str, *arguments: ast.expr) -> ast.expr:
    return ast.Call(ast.Attribute(load(owner), method, ast.Load()), list(arguments), [])


def parameters(names: Sequence[str] = ()) -> ast.arguments:
    return ast.arguments([], [ast.arg(name) for name in names], None, [], [], None, [])


def deferred(value: ast.expr, *names: str) -> ast.expr:
    return ast.Lambda(parameters(names), value)


def label(node: ast.expr) -> ast.expr:
    """Returns how messages name an expression."""
    return ast.Constant(ast.unparse(node))


def _hook(name: str, node: ast.expr, *details: ast.expr) -> ast.expr:
    return ast.copy_location(call(RUNTIME, name, node, *details), node)


def maybe_new(node: ast.expr) -> ast.expr:
    """Wraps an expression whose value may be an object that did not exist before."""
    return ast.copy_location(call(RUNTIME, "new", ast.List([node], ast.Load())), node)


def is_runtime_call(node: ast.AST) -> bool:
    function = getattr(node, "func", None)
    return isinstance(function, ast.Attribute) and getattr(function.value, "id", "") == RUNTIME


def _can_defer(nodes: Sequence[ast.expr]) -> bool:
    """Whether the nodes may move into a lambda, where `:=` would bind the lambda's own variable."""
    return not contains(nodes, ast.NamedExpr)


class Expressions(ast.NodeTransformer):
    """Rewrites every expression below a node. `receiver` is what a bare `super()` stands for."""

    def __init__(self, receiver: str | None) -> None:
        self._receiver = receiver

    def rewrite(self, node: ast.expr) -> ast.expr:
        rewritten: ast.expr = self.visit(node)
        return ast.copy_location(rewritten, node)

    def rewrite_test(self, node: ast.expr) -> ast.expr:
        """Rewrites an expression of which only the truth matters."""
        return self.rewrite(_as_test(node))

    def rewrite_call(self, node: ast.Call) -> ast.expr:
        receiver = []
        if isinstance(node.func, ast.Attribute):
            receiver, node.func.value = [label(node.func.value)], self.rewrite(node.func.value)
        else:
            node.func = self.rewrite(node.func)
        node.args = list(map(self.rewrite, node.args))
        node.keywords = list(map(self.visit, node.keywords))
        is_super = isinstance(node.func, ast.Name) and node.func.id == "super"
        if is_super and not node.args and self._receiver:
            node.args = [load("__class__"), load(self._receiver)]
        node.func = _hook("converted", node.func, *receiver)
        return node

    def visit_Call(self, node: ast.Call) -> ast.expr:
        if is_runtime_call(node):
            node.args = list(map(self.visit, node.args))
            return node
        return maybe_new(self.rewrite_call(node))

    def _visit_display(self, node: ast.expr) -> ast.expr:
        self.generic_visit(node)
        return maybe_new(node) if isinstance(getattr(node, "ctx", ast.Load()), ast.Load) else node

    visit_List = visit_Dict = visit_Set = _visit_display
    visit_ListComp = visit_DictComp = visit_SetComp = visit_GeneratorExp = _visit_display

    def _visit_target(self, node: ast.Attribute | ast.Subscript) -> ast.expr:
        owner = label(node.value)
        self.generic_visit(node)
        if not isinstance(node.ctx, ast.Load):
            node.value = _hook("Target", node.value, owner)
            return node
        name = node.attr if isinstance(node, ast.Attribute) else "__getitem__"
        node.value = _hook("reading", node.value, ast.Constant(name))
        return maybe_new(node) if isinstance(getattr(node, "slice", None), ast.Slice) else node

    visit_Attribute = visit_Subscript = _visit_target

    def visit_BinOp(self, node: ast.BinOp) -> ast.expr:
        self.generic_visit(node)
        if isinstance(node.op, (ast.LShift, ast.RShift)):  # Streams and builders overload these.
            node.left = _hook("changing", node.left, ast.Constant("an operand"))
        return maybe_new(node)  # Lists and numpy arrays have operators too.

    def visit_JoinedStr(self, node: ast.JoinedStr) -> ast.expr:
        for part in node.values:
            if isinstance(part, ast.FormattedValue):
                part.value = self.rewrite(part.value)
        return maybe_new(node)

    def visit_Starred(self, node: ast.Starred) -> ast.expr:
        self.generic_visit(node)
        if isinstance(node.ctx, ast.Load):
            node.value = _hook("advancing", node.value)
        return node

    def visit_Assign(self, node: ast.Assign) -> ast.stmt:
        self.generic_visit(node)
        if any(isinstance(target, (ast.Tuple, ast.List)) for target in node.targets):
            node.value = _hook("advancing", node.value)
        return node

    def visit_comprehension(self, node: ast.comprehension) -> ast.comprehension:
        self.generic_visit(node)
        node.iter = _hook("advancing", node.iter)
        return node

    def visit_withitem(self, node: ast.withitem) -> ast.withitem:
        name = label(node.context_expr)
        self.generic_visit(node)
        node.context_expr = _hook("changing", node.context_expr, name)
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
        if len(node.ops) > 1 and not _can_defer(node.comparators):
            return node
        return ast.copy_location(_chain(node.left, node.ops, node.comparators), node)


def _as_test(node: ast.expr) -> ast.expr:
    """Reduces each operand of `and` and `or` to its truth, so that they need not be of one type."""
    if isinstance(node, ast.BoolOp):
        operands = [call(RUNTIME, "truth", _as_test(value)) for value in node.values]
        node.values = [ast.copy_location(operand, node) for operand in operands]
    return node


def _chain(left: ast.expr, operators: list[ast.cmpop], rest: list[ast.expr]) -> ast.expr:
    """Rewrites `a < b < c` as `a < b and b < c`, with `b` evaluated once."""
    if len(operators) == 1:
        return _compare(left, operators[0], rest[0])
    first, second = f"{RUNTIME}left", f"{RUNTIME}right"
    link = _compare(load(first), operators[0], load(second))
    both = call(RUNTIME, "and_", link, deferred(_chain(load(second), operators[1:], rest[1:])))
    return ast.Call(deferred(both, first, second), [left, rest[0]], [])


def _compare(left: ast.expr, operator: ast.cmpop, right: ast.expr) -> ast.expr:
    """Returns one comparison. Tensors cannot overload `is` and `in`, so those become calls."""
    if type(operator) in _COMPARISONS:
        return call(RUNTIME, _COMPARISONS[type(operator)], left, right)
    return ast.Compare(left, [operator], [right])
