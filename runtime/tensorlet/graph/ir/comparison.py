# SPDX-License-Identifier: Apache-2.0
"""Tells whether two traces of the same code compute the same thing."""

from __future__ import annotations

import numpy as np

from tensorlet.graph.ir.graphdef import GraphDef, Node, assigns


def same_computation(first: GraphDef, second: GraphDef) -> bool:
    """Whether two graphs apply the same ops to the same constants, in the same order."""
    same_size = len(first.nodes) == len(second.nodes) and first.fetches == second.fetches
    return same_size and all(map(_same_node, first.nodes, second.nodes))


def _same_node(first: Node, second: Node) -> bool:
    if first.op is not second.op or first.inputs != second.inputs:
        return False
    values = first.attrs.get("value"), second.attrs.get("value")
    if isinstance(values[0], np.ndarray) and isinstance(values[1], np.ndarray):
        is_float = values[0].dtype.kind == values[1].dtype.kind == "f"
        return bool(np.array_equal(values[0], values[1], equal_nan=is_float))
    pairs = zip(first.functions.values(), second.functions.values())
    return all(same_computation(one.graph_def, other.graph_def) for one, other in pairs)


def same_assignments(first: GraphDef, second: GraphDef) -> bool:
    """Whether two graphs assign values that are computed in the same way, whatever else they do."""
    numbers: dict[object, int] = {}
    return _assignments(first, numbers) == _assignments(second, numbers)


def _assignments(graph: GraphDef, numbers: dict[object, int]) -> tuple[object, ...]:
    """Gives each node a number that stands for its op and for all that leads to its inputs."""
    number_of: dict[str, int] = {}
    found: list[object] = []
    for node in graph.nodes:
        if node.functions:
            key: object = node.op
            for function in node.functions.values():
                found += _assignments(function.graph_def, numbers)
        else:
            value = node.attrs.get("value")
            is_scalar = isinstance(value, np.ndarray) and not value.ndim
            inputs = [(number_of[source.node], source.position) for source in node.inputs]
            key = node.op, repr(value) if is_scalar else None, *inputs
        number_of[node.name] = numbers.setdefault(key, len(numbers))
        if assigns(node) and not node.functions:
            found.append(number_of[node.name])
    return tuple(found)
