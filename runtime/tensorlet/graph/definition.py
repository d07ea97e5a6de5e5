# SPDX-License-Identifier: Apache-2.0
"""`FunctionDef`: a traced function as data, compiled when it is first run."""

from __future__ import annotations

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


def _assigns(node: Node) -> bool:
    is_given_variable = any(declared.type == "resource" for declared in node.op.inputs)
    return is_given_variable and node.op is not READ_VARIABLE


class FunctionDef:
    """An entry of a graph's library. It holds no captured tensor, so it can go to a worker.

    `slots` numbers the intermediate values, and `saved` lists those that gradients read.
    """

    def __init__(
        self, name: str, graph_def: GraphDef, slots: Sequence[Output], saved: set[int]
    ) -> None:
        self.name = name
        self.graph_def = graph_def
        self.slots = slots
        self.saved = saved
        nodes = graph_def.nodes
        called = [function for node in nodes for function in node.functions.values()]
        self.stateful = any(node.op.stateful for node in nodes)
        self.is_placed: bool = any(x.is_placed for x in nodes) or any(x.is_placed for x in called)
        self.assigns: bool = any(map(_assigns, nodes)) or any(each.assigns for each in called)
        self._runners: dict[Keep, tuple[object, int, Runner]] = {}

    def compiled(self, keep: Keep) -> Runner:
        passes, saved = optimizer.passes, len(self.saved) if keep is Keep.SAVED else 0
        cached = self._runners.get(keep)
        if cached is None or cached[0] is not passes or cached[1] != saved:
            cached = self._runners[keep] = passes, saved, self._compile(keep)
        return cached[2]

    def with_frame(self, keep: Keep) -> tuple[GraphDef, dict[int, int]]:
        """The graph with kept values as further fetches, and the place of each slot among those."""
        kept = {Keep.NOTHING: (), Keep.SAVED: sorted(self.saved), Keep.ALL: range(len(self.slots))}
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
        return FunctionDef, (self.name, self.graph_def, self.slots, self.saved)

    def __repr__(self) -> str:
        return f"<FunctionDef {self.name}>"
