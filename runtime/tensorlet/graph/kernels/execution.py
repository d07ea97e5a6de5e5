# SPDX-License-Identifier: Apache-2.0
"""Runs a function on tensors: whole on one device if it can be, else op by op across several."""

from __future__ import annotations

import functools
from collections.abc import Sequence
from typing import Any

from tensorlet.core import dtypes
from tensorlet.core.context import scoped, thread
from tensorlet.core.dispatch import as_value, dispatch_many
from tensorlet.core.spec import Spec
from tensorlet.core.tensor import EagerTensor, Tensor
from tensorlet.core.xla import Unsupported
from tensorlet.graph.backend.optimizer import nodes_to_preserve
from tensorlet.graph.backend.protocol import Runner
from tensorlet.graph.backend.xla.compiler import say_once
from tensorlet.graph.ir.graphdef import FunctionDef, GraphDef, Keep, Node, Output, needed_by
from tensorlet.graph.ir.slots import EMPTY, Frame, Slots
from tensorlet.graph.kernels import lists
from tensorlet.graph.kernels.control_ops import CALL


class _ScatteredFrame(Frame):
    """The frame of an interpreted run, whose values may be on any device."""


def run_function(
    function: FunctionDef, inputs: Sequence[Tensor], keep: Keep, results: Sequence[Spec]
) -> Sequence[Tensor]:
    """Returns a function's results, then its frame. While tracing, they are a node's outputs."""
    if thread.context.graph is None and _spans_devices(function, inputs):
        if function.jit_compile:
            say_once(function.label, Unsupported("its ops or its variables span devices"))
        with scoped(recorders=()):
            values = _interpret_function(function, keep, *map(unwrapped, inputs))
        return list(map(wrapped, values))
    attrs = {"f": function, "keep": keep, "Tout": tuple(results)}
    return dispatch_many(CALL.calling(function), inputs, attrs)


def _spans_devices(function: FunctionDef, inputs: Sequence[Tensor]) -> bool:
    if function.is_placed or any(type(unwrapped(each)) is _ScatteredFrame for each in inputs):
        return True
    if not function.assigns:  # A device copies in the variables that are only read.
        return False
    sites = {tensor._owner() for tensor in inputs if tensor.dtype is dtypes.resource}
    scope: Any = thread.context.device
    sites |= set() if scope is None else {scope.resolve()}
    return len({None if getattr(site, "shares_variables", True) else site for site in sites}) > 1


def _interpret_function(function: FunctionDef, keep: Keep, *inputs: Any) -> Sequence[Any]:
    graph, positions = function.with_frame(keep)
    values, count = interpret(graph, inputs), len(function.graph_def.fetches)
    return (*values[:count], _ScatteredFrame(positions, values[count:]) if positions else EMPTY)


def interpret(graph: GraphDef, inputs: Sequence[Any]) -> list[Any]:
    """Dispatches each node in turn. Values are what kernels take, or tensors held by a device."""
    values: dict[Output, Any] = dict(zip(graph.feeds, inputs))
    fed = {feed.node for feed in graph.feeds}
    for node in needed_by(graph.nodes, nodes_to_preserve(graph)):
        if node.name not in fed:
            values.update(zip(node.outputs, run_node(node, [values[i] for i in node.inputs])))
    return [values[fetch] for fetch in graph.fetches]


def run_node(node: Node, inputs: Sequence[Any]) -> Sequence[Any]:
    with scoped(device=node.placement or thread.context.device):
        if node.op in CALL:
            attrs = node.attrs
            tensors = list(map(wrapped, inputs))
            outputs = run_function(attrs["f"], tensors, attrs["keep"], attrs["Tout"])
        elif node.functions:
            values: Sequence[Any] = node.op.kernel(*inputs, **node.attrs, prepare=_interpreted)
            return values
        elif node.op is lists.GET_ITEM and isinstance(inputs[0], (Slots, Frame)):
            # Read here, since what is in a frame must not follow it to another device.
            index, gap = [wrapped(value)._fetch() for value in inputs[1:]]
            return [node.op.kernel(inputs[0], index, gap, **node.attrs)]
        else:
            outputs = dispatch_many(node.op, list(map(wrapped, inputs)), node.attrs)
    return list(map(unwrapped, outputs))


def _interpreted(function: FunctionDef, keep: Keep) -> Runner:
    """Takes the place of the compiler for a branch or loop body, so its ops are dispatched too."""
    return functools.partial(_interpret_function, function, keep)


def wrapped(value: Any) -> Tensor:
    return value if isinstance(value, Tensor) else EagerTensor(as_value(value))


def unwrapped(tensor: Tensor) -> Any:
    return tensor._array if isinstance(tensor, EagerTensor) else tensor
