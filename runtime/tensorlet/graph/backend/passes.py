# SPDX-License-Identifier: Apache-2.0
"""The built-in passes. None uses algebra, which does not hold for floats: `x * 0` may be NaN."""

from __future__ import annotations

from collections.abc import Set
from typing import Any

import numpy as np

from tensorlet.core.errors import OpError
from tensorlet.core.shapes import size_of
from tensorlet.core.spec import Spec
from tensorlet.graph.backend.constants import Values, evaluate_node, inferred_values, is_pure
from tensorlet.graph.ir.graphdef import GraphDef, Node, Output, needed_by
from tensorlet.graph.ir.names import NodeNames
from tensorlet.ops.basic import CONST

_MOST_FOLDED = 1 << 22  # Elements in all. They stay in memory for as long as the function does.
_LARGEST_COMPARED = 256  # Elements. Larger constants are equal only if they are one array.


def prune(graph: GraphDef, preserve: Set[str]) -> GraphDef:
    """Drops the nodes that no preserved node depends on."""
    return graph.with_nodes(needed_by(graph.nodes, preserve))


def fold_constants(graph: GraphDef, preserve: Set[str]) -> GraphDef:
    """Computes now what depends only on constants and static shapes."""
    names = NodeNames(node.name for node in graph.nodes)
    known: dict[Output, Any] = {}
    replacements: dict[Output, Output] = {}
    nodes, room = [], _MOST_FOLDED
    for original in graph.nodes:
        node = original.rewired(replacements)
        values = _folded(node, known, room)
        if values is not None and node.op is not CONST:
            room -= sum(size_of(spec.shape) or 0 for spec in node.specs)
        if values is None or len(values) != 1:
            nodes.append(node)
        for output, value in zip(node.outputs, values or ()):
            name = node.name if len(node.specs) == 1 else names.unique(node.name)
            nodes.append(Node(name, CONST, (), {"value": value}, (Spec.of(value),)))
            replacements[output] = Output(name)
            known[Output(name)] = value
    return graph.with_nodes(nodes)


def _folded(node: Node, known: dict[Output, Any], room: int) -> Values:
    """Returns the constants that can replace a node, if they fit in `room` elements."""
    if not is_pure(node) or node.is_placed or node.functions:
        return None
    sizes = [size_of(spec.shape) for spec in node.specs]
    if any(size is None or size > room for size in sizes):
        return inferred_values(node)
    try:
        return evaluate_node(node, known)
    except OpError:
        return None  # The node may be in a branch that is never taken.


def merge_duplicates(graph: GraphDef, preserve: Set[str]) -> GraphDef:
    """Computes once what several stateless nodes compute from the same inputs."""
    first: dict[object, Node] = {}
    replacements: dict[Output, Output] = {}
    nodes = []
    for original in graph.nodes:
        node = original.rewired(replacements)
        if is_pure(node):
            key = (node.op, node.inputs, node.device, _exactly(tuple(node.attrs.items())))
            earlier = first.setdefault(key, node)
            if earlier is not node and node.name not in preserve:
                replacements.update(zip(node.outputs, earlier.outputs))
                continue
        nodes.append(node)
    return graph.with_nodes(nodes)


def _exactly(value: Any) -> object:
    """Returns a key that, unlike `==`, tells 0.0 from -0.0 and 1 from True."""
    if isinstance(value, tuple):
        return tuple(map(_exactly, value))
    if isinstance(value, (np.ndarray, np.generic)) and value.size <= _LARGEST_COMPARED:
        return value.dtype, value.shape, value.tobytes()
    if isinstance(value, (str, bytes, int, float, complex)):
        return type(value), repr(value)
    return id(value)
