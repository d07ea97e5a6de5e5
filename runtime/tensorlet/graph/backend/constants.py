# SPDX-License-Identifier: Apache-2.0
"""Computes values of a graph before it runs.

Constant folding, attributes that are given as tensors, and the initial values of variables all
get their values here.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import Any, Optional

from tensorlet.core.dispatch import run_kernel
from tensorlet.graph.ir.graphdef import PLACEHOLDER, GraphDef, Node, Output
from tensorlet.ops.basic import CONST

Values = Optional[Sequence[Any]]
"""The value of each output of a node, or `None` if they cannot be known yet."""

RunNode = Callable[[Node, Sequence[Any]], Values]


def is_pure(node: Node) -> bool:
    """Whether a node's outputs depend on its inputs alone."""
    return not node.op.stateful and node.op is not PLACEHOLDER


def inferred_values(node: Node) -> Values:
    """Returns the outputs that tracing already knows, such as a constant or a static shape."""
    if node.op is CONST:
        return [node.attrs["value"]]
    values = [spec.constant for spec in node.specs]
    return values if values and all(value is not None for value in values) else None


def _run_if_pure(node: Node, inputs: Sequence[Any]) -> Values:
    # A node that calls a function may be a loop that never ends.
    return run_kernel(node.op, inputs, node.attrs) if is_pure(node) and not node.functions else None


def evaluate_node(node: Node, known: Mapping[Output, Any], run: RunNode = _run_if_pure) -> Values:
    """Returns a node's outputs if they are inferred, or if `run` can compute them from `known`."""
    values = inferred_values(node)
    if values is None and all(source in known for source in node.inputs):
        return run(node, [known[source] for source in node.inputs])
    return values


def evaluate(graph: GraphDef, output: Output, run: RunNode = _run_if_pure) -> Any:
    """Returns the value of one output, or `None` if it depends on what `run` cannot compute."""
    wanted, needed = {output.node}, []
    for node in reversed(graph.nodes):
        if node.name in wanted:
            needed.append(node)
            if inferred_values(node) is None:  # A static shape does not need its tensor.
                wanted.update(source.node for source in node.inputs)
    known: dict[Output, Any] = {}
    for node in reversed(needed):
        known.update(zip(node.outputs, evaluate_node(node, known, run) or ()))
    return known.get(output)
