# SPDX-License-Identifier: Apache-2.0
"""`FunctionDef`: a traced function as data, compiled when it is first run."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from typing import Any

from tensorlet.graph import optimizer
from tensorlet.graph.compiler import compile_graph
from tensorlet.graph.graphdef import GraphDef, Keep, Node, Output
from tensorlet.graph.lowering import lower
from tensorlet.graph.slots import EMPTY, Frame
from tensorlet.ops.resource import READ_VARIABLE

Runner = Callable[..., Sequence[Any]]
"""From a function's inputs to its results, followed by its frame."""


def assigns(node: Node) -> bool:
    """Whether a node may change a variable."""
    if any(declared.type == "resource" for declared in node.op.inputs):
        return node.op is not READ_VARIABLE
    return any(function.assigns for function in node.functions.values())


class FunctionDef:
    """An entry of a graph's library. It holds no captured tensor, so it can go to a worker.

    `slots` numbers the intermediate values. Gradients may read those that are `readable`, and the
    ones traced so far read those in `saved`.
    """

    def __init__(
        self,
        name: str,
        graph_def: GraphDef,
        slots: Sequence[Output] = (),
        readable: Sequence[int] = (),
    ) -> None:
        self.name = name
        self.graph_def = graph_def
        self.slots = slots
        self.readable = readable
        self.saved: set[int] = set()
        nodes = graph_def.nodes
        called = [function for node in nodes for function in node.functions.values()]
        self.stateful = any(node.op.stateful for node in nodes)
        self.is_placed: bool = any(x.is_placed for x in nodes) or any(x.is_placed for x in called)
        self.assigns: bool = any(map(assigns, nodes))
        self._runners: dict[Keep, tuple[object, int, Runner]] = {}

    @functools.cached_property
    def family(self) -> list[FunctionDef]:
        """This function, and all that it calls."""
        return [self, *self.graph_def.library().values()]

    def compiled(self, keep: Keep) -> Runner:
        passes, saved = optimizer.passes, len(self.saved) if keep is Keep.SAVED else 0
        cached = self._runners.get(keep)
        if cached is None or cached[0] is not passes or cached[1] != saved:
            cached = self._runners[keep] = passes, saved, self._compile(keep)
        return cached[2]

    def with_frame(self, keep: Keep) -> tuple[GraphDef, dict[int, int]]:
        """The graph with kept values as further fetches, and the place of each slot among those."""
        kept = {Keep.NOTHING: (), Keep.SAVED: sorted(self.saved), Keep.ALL: self.readable}
        fetches = (*self.graph_def.fetches, *[self.slots[slot] for slot in kept[keep]])
        positions = {slot: position for position, slot in enumerate(kept[keep])}
        return self.graph_def._replace(fetches=fetches), positions

    def _compile(self, keep: Keep) -> Runner:
        graph, positions = self.with_frame(keep)
        graph = optimizer.optimize(lower(graph, keep))
        if keep is Keep.NOTHING:
            return compile_graph(graph, also_return=[EMPTY])
        run, count = compile_graph(graph), len(self.graph_def.fetches)

        def run_with_frame(*inputs: Any) -> Sequence[Any]:
            values = run(*inputs)
            return (*values[:count], Frame(positions, values[count:]))

        return run_with_frame

    def __reduce__(self) -> tuple[Any, ...]:
        parts = self.name, self.graph_def, self.slots, self.readable
        return FunctionDef, parts, {"saved": self.saved}

    def __repr__(self) -> str:
        return f"<FunctionDef {self.name}>"
