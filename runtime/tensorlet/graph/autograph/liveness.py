# SPDX-License-Identifier: Apache-2.0
"""Which variables are still wanted around each statement.

Only these become results of a `cond` or variables of a `while_loop`, so a temporary may change
type or exist in one branch alone.
"""

from __future__ import annotations

import ast
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from tensorlet.graph.autograph.names import LOOPS, certain_writes, reads

Names = frozenset[str]


@dataclass(frozen=True)
class Live:
    """Names whose value may be read later, at the ends of a block."""

    after: Names
    after_jump: Names
    on_entry: Names = frozenset()


@dataclass(frozen=True)
class _Targets:
    """Names that are live where `break`, `continue` and an exception would land."""

    on_break: Names = frozenset()
    on_continue: Names = frozenset()
    on_error: Names = frozenset()


class Liveness:
    """A backward analysis of one function body."""

    def __init__(self, body: Sequence[ast.stmt]) -> None:
        self.around: dict[ast.stmt, Live] = {}
        self.each_iteration: dict[ast.stmt, Live] = {}
        self._block(body, frozenset(), _Targets())

    def _block(self, block: Sequence[ast.stmt], live: Names, targets: _Targets) -> Names:
        for statement in reversed(block):
            self.around[statement] = Live(live, targets.on_break | targets.on_continue)
            live = self._statement(statement, live, targets) | targets.on_error
        return live

    def _statement(self, node: ast.stmt, live: Names, targets: _Targets) -> Names:
        if isinstance(node, ast.Break):
            return targets.on_break
        if isinstance(node, ast.Continue):
            return targets.on_continue
        if isinstance(node, (ast.Return, ast.Raise)):
            return frozenset(reads([node]))
        if isinstance(node, ast.If):
            taken = self._block(node.body, live, targets)
            return _before([node.test], taken | self._block(node.orelse, live, targets))
        if isinstance(node, LOOPS):
            return self._loop(node, live, targets)
        if isinstance(node, ast.With):
            return _before(node.items, self._block(node.body, live, targets))
        if hasattr(node, "handlers"):
            return self._try(node, live, targets)
        if hasattr(node, "cases"):
            cases = [self._block(case.body, live, targets) for case in node.cases]
            return live.union(reads([node]), *cases)
        return _before([node], live)

    def _loop(self, node: ast.For | ast.While, after: Names, targets: _Targets) -> Names:
        finished = self._block(node.orelse, after, targets)
        head = entry = frozenset[str]()
        for _ in range(2):  # What one iteration leaves live is live for every other.
            head = entry | finished
            if isinstance(node, ast.While):
                head = _before([node.test], head)
            entry = self._block(node.body, head, replace(targets, on_break=after, on_continue=head))
            if isinstance(node, ast.For):
                entry = _before([node.target], entry)
        self.each_iteration[node] = Live(head | entry | finished, after, on_entry=entry)
        return _before([node.iter], head) if isinstance(node, ast.For) else head

    def _try(self, node: ast.stmt, live: Names, targets: _Targets) -> Names:
        parts = vars(node)  # `try` and `try*` have the same fields.
        live = self._block(parts["finalbody"], live, targets)
        on_error = targets.on_error
        for handler in parts["handlers"]:
            on_error |= _before(filter(None, [handler.type]), frozenset())
            on_error |= self._block(handler.body, live, targets) - {handler.name}
        live = self._block(parts["orelse"], live, targets)
        return self._block(parts["body"], live, replace(targets, on_error=on_error))


def _before(nodes: Iterable[ast.AST], live: Names) -> Names:
    for node in reversed(list(nodes)):
        live = (live - certain_writes(node)) | reads([node])
    return live
