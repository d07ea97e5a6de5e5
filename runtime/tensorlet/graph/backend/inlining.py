# SPDX-License-Identifier: Apache-2.0
"""Prepares a function for a compiler: inlines calls, trims frames, and runs the passes."""

from __future__ import annotations

from collections.abc import Iterator

from tensorlet.graph.backend import optimizer
from tensorlet.graph.ir.graphdef import FunctionDef, GraphDef, Keep, Node, Output
from tensorlet.graph.ir.names import NodeNames


def prepare(function: FunctionDef, keep: Keep) -> tuple[GraphDef, list[int]]:
    """Returns the graph to compile, and the slots of the frame, which are its last fetches."""
    graph, positions = function.with_frame(keep)
    return optimizer.optimize(inline_calls(graph, keep)), list(positions)


def inline_calls(graph: GraphDef, keep: Keep) -> GraphDef:
    """Inlines calls, and decides how much each remaining call, branch and loop keeps.

    `keep` says whether the graph's own frame may be read by gradients yet to be traced.
    """
    if not any(node.functions for node in graph.nodes):
        return graph
    names = NodeNames(node.name for node in graph.nodes)
    replacements: dict[Output, Output] = {}
    nodes = tuple(_lowered(graph, keep, names, replacements))
    return GraphDef(nodes, graph.feeds, tuple([replacements.get(o, o) for o in graph.fetches]))


def _lowered(
    graph: GraphDef, keep: Keep, names: NodeNames, replacements: dict[Output, Output]
) -> Iterator[Node]:
    used = {source for node in graph.nodes for source in node.inputs}.union(graph.fetches)
    for original in graph.nodes:
        node = original.rewired(replacements)
        if not node.functions or "keep" not in node.attrs:
            yield node
        elif node.outputs[-1] in used:
            kept = Keep.ALL if keep is Keep.ALL else Keep.SAVED
            yield node._replace(attrs={**node.attrs, "keep": kept})
        elif "f" in node.attrs and not node.attrs["f"].jit_compile:
            yield from _inlined(node, names, replacements)
        else:
            yield node._replace(attrs={**node.attrs, "keep": Keep.NOTHING})


def _inlined(call: Node, names: NodeNames, replacements: dict[Output, Output]) -> Iterator[Node]:
    body = inline_calls(call.attrs["f"].graph_def, Keep.NOTHING)
    renamed = dict(zip(body.feeds, call.inputs))
    parameters = {feed.node for feed in body.feeds}
    for node in body.nodes:
        if node.name not in parameters:
            copy = node.rewired(renamed)._replace(name=names.unique(f"{call.name}/{node.name}"))
            renamed.update(zip(node.outputs, copy.outputs))
            yield copy
    replacements.update(zip(call.outputs, [renamed[fetch] for fetch in body.fetches]))
