# SPDX-License-Identifier: Apache-2.0
"""The `While` node and its gradient, which is another `While` that walks the frames backwards."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from itertools import compress
from typing import NamedTuple

from tensorlet.core import dtypes
from tensorlet.core.dispatch import dispatch, dispatch_many
from tensorlet.core.registry import Gradients, Step
from tensorlet.core.spec import Spec
from tensorlet.core.tensor import Tensor
from tensorlet.graph.control_flow.conditional import as_predicate
from tensorlet.graph.ir.graphdef import Keep
from tensorlet.graph.kernels import lists
from tensorlet.graph.kernels.control_ops import WHILE
from tensorlet.graph.tracing.backward_graph import (
    BackwardGraph,
    record_composite,
    spread,
    zero_gradient,
)
from tensorlet.graph.tracing.function_graph import DIFFERENTIABLE, FunctionGraph
from tensorlet.ops.creation import zeros_like

COUNTER = Spec(dtypes.int32, ())


def emit_while(
    test: Callable[[Sequence[Tensor]], object],
    body: FunctionGraph,
    initial: Sequence[Tensor],
    results: Sequence[Tensor],
    name: str,
) -> Sequence[Tensor]:
    """Finishes a body, whose parameters are the loop variables, and adds the node that runs it."""
    body.finish(results)
    specs = body.parameter_specs
    cond = FunctionGraph(f"{name}_cond")
    with cond.tracing():
        predicate = as_predicate(test([cond.add_parameter(spec) for spec in specs]))
    cond.finish([predicate])
    attrs = {"cond": cond.definition, "body": body.definition, "keep": Keep.ALL, "Tout": specs}
    op = WHILE.calling(cond.definition, body.definition)
    inputs = [*initial, *cond.external_captures, *body.external_captures]
    outputs = dispatch_many(op, inputs, attrs, name)
    sources = [*initial, *body.differentiable_externals]
    record_composite(op.name, [body], sources, outputs, functools.partial(_while_gradient, body))
    return outputs[:-1]


class _BackwardIteration(NamedTuple):
    """One iteration, backwards: its graph, and the gradients that it gives."""

    graph: BackwardGraph
    remaining: Tensor
    of_variables: Gradients
    of_externals: Gradients


def _while_gradient(forward: FunctionGraph, step: Step, *grads: Tensor | None) -> Gradients:
    count = len(forward.parameters)
    externals = list(compress(step.inputs[count:], step.needs[count:]))
    varying = _depend_on_sources(forward, step.needs[:count], externals)
    carried = [varies and grad is not None for varies, grad in zip(varying, grads)]
    while True:  # A variable that one iteration gives a gradient needs it from the next.
        iteration = _trace_iteration(forward, step, grads[-1], carried, varying, externals)
        reached = [was or grad is not None for was, grad in zip(carried, iteration.of_variables)]
        if reached == carried:
            break
        carried = reached

    graph, summed = iteration.graph, [grad is not None for grad in iteration.of_externals]
    final = compress(zip(step.outputs, grads), carried)
    initial = [dispatch(lists.LENGTH, (step.outputs[-1],))]
    initial += [zeros_like(value) if grad is None else grad for value, grad in final]
    totals = [zero_gradient(source, forward) for source in compress(externals, summed)]
    with graph.tracing():
        passed_on = compress(zip(forward.parameters, iteration.of_variables), carried)
        results = [iteration.remaining, *[zeros_like(x) if g is None else g for x, g in passed_on]]
        for total, grad in zip(totals, compress(iteration.of_externals, summed)):
            assert grad is not None  # Only the externals that have a gradient are summed.
            results.append(graph.add_parameter(total._spec, "total") + grad)
    outputs = emit_while(lambda state: state[0] > 0, graph, initial + totals, results, "while_grad")
    of_externals = spread(step.needs[count:], spread(summed, outputs[len(initial) :]))
    return [*spread(carried, outputs[1 : len(initial)]), *of_externals]


def _trace_iteration(
    forward: FunctionGraph,
    step: Step,
    frames_grad: Tensor | None,
    carried: Sequence[bool],
    varying: Sequence[bool],
    externals: Sequence[Tensor],
) -> _BackwardIteration:
    graph = BackwardGraph(forward)
    with graph.tracing():
        index = graph.add_parameter(COUNTER, "remaining") - 1
        incoming = [
            graph.add_parameter(x, "grad") for x in compress(forward.parameter_specs, carried)
        ]
        frame = lists.get_item(step.outputs[-1], index, lists.LIST)
        frame_grad = None if frames_grad is None else lists.get_item(frames_grad, index, lists.LIST)
        variables = list(compress(forward.parameters, varying))
        grads = [*spread(carried, incoming), frame_grad]
        found = graph.differentiate(frame, grads, [*variables, *externals])
    return _BackwardIteration(graph, index, spread(varying, found), found[len(variables) :])


def _depend_on_sources(
    body: FunctionGraph, initially: Sequence[bool], externals: Sequence[Tensor]
) -> list[bool]:
    """Says for each loop variable whether some iteration makes it depend on what is watched."""
    eligible = [parameter.dtype in DIFFERENTIABLE for parameter in body.parameters]
    varying = [can and does for can, does in zip(eligible, initially)]
    while True:
        reached = set(map(id, [*compress(body.parameters, varying), *externals]))
        for _, inputs, outputs, _ in body.history.entries:
            if not reached.isdisjoint(map(id, inputs)):
                reached.update(map(id, outputs))
        after = zip(varying, eligible, body.outputs)
        widened = [was or (can and id(result) in reached) for was, can, result in after]
        if widened == varying:
            return varying
        varying = widened
