# SPDX-License-Identifier: Apache-2.0
"""Calls a traced graph so that tapes see one step, whose gradient is another traced graph."""

from __future__ import annotations

import functools
from collections.abc import Sequence
from itertools import compress
from typing import NamedTuple

from tensorlet.core.context import thread
from tensorlet.core.dispatch import is_recorded
from tensorlet.core.registry import Gradients, Step
from tensorlet.core.shapes import compatible
from tensorlet.core.tensor import Tensor
from tensorlet.graph.ir.graphdef import Keep
from tensorlet.graph.kernels.execution import run_function
from tensorlet.graph.kernels.lists import LIST
from tensorlet.graph.tracing.backward_graph import (
    BackwardGraph,
    announce_variables,
    record_composite,
    spread,
)
from tensorlet.graph.tracing.function_graph import FunctionGraph
from tensorlet.ops.basic import shape_of
from tensorlet.ops.broadcasting import broadcast_to


class _Backward(NamedTuple):
    graph: FunctionGraph
    connected: Sequence[bool]
    """For each input of the forward call, whether the graph returns a gradient for it."""


def call_graph(graph: FunctionGraph, arguments: Sequence[Tensor]) -> Sequence[Tensor]:
    """Calls a finished graph, and tells the tapes of the call as one step."""
    watchable: list[Tensor] = []
    if thread.context.recorders:
        announce_variables(graph)
        watchable = [*arguments, *graph.differentiable_externals]
    recorded = any(map(is_recorded, watchable))
    outputs = run_function(
        graph.definition,
        [*arguments, *graph.external_captures],
        Keep.ALL if recorded else Keep.NOTHING,
        [tensor._spec for tensor in graph.outputs],
    )
    if recorded:
        gradient = functools.partial(_call_gradient, graph)
        record_composite(graph.name, [graph], watchable, outputs, gradient)
    return outputs[:-1]


def _call_gradient(forward: FunctionGraph, step: Step, *grads: Tensor | None) -> Gradients:
    given = tuple([grad is not None for grad in grads])
    # The gradient of a frame has a part for each value that has been read from such frames.
    saved = sum(len(each.saved) for each in forward.definition.family) if given[-1] else 0
    key = (given, tuple(step.needs), saved)
    if key not in forward.gradients:
        forward.gradients[key] = _trace_backward(forward, given, step.needs)
    backward: _Backward = forward.gradients[key]
    present = [_fitted(grad, y) for grad, y in zip(grads, step.outputs) if grad is not None]
    return spread(backward.connected, call_graph(backward.graph, [step.outputs[-1], *present]))


def _fitted(grad: Tensor, result: Tensor) -> Tensor:
    """Broadcasts a gradient to its result's shape, since a user may give just one number."""
    return grad if compatible(grad._dims, result._dims) else broadcast_to(grad, shape_of(result))


def _trace_backward(
    forward: FunctionGraph, given: Sequence[bool], needs: Sequence[bool]
) -> _Backward:
    graph = BackwardGraph(forward)
    graph.jit_compile = forward.jit_compile
    specs = [*[tensor._spec for tensor in forward.outputs], LIST]
    sources = [*forward.parameters, *forward.differentiable_externals]
    with graph.tracing():
        frame = graph.add_parameter(LIST, "frame")
        grads = spread(
            given, [graph.add_parameter(spec, "grad") for spec in compress(specs, given)]
        )
        results = spread(needs, graph.differentiate(frame, grads, list(compress(sources, needs))))
    graph.finish(result for result in results if result is not None)
    return _Backward(graph, [result is not None for result in results])
