# SPDX-License-Identifier: Apache-2.0
"""Differentiates a finished function, reading its intermediate values from a frame.

A frame holds the values of one run of the function. Nothing is computed twice, so a function may
assign variables and draw random numbers. A frame is itself a differentiable tensor, so the same
code gives every higher derivative.
"""

from __future__ import annotations

import functools
from collections.abc import Sequence

from tensorlet.autodiff.backward import backpropagate
from tensorlet.autodiff.forward import transposed_gradient
from tensorlet.core.context import scoped, thread
from tensorlet.core.convert import as_tensor
from tensorlet.core.dispatch import NO_ATTRS, record
from tensorlet.core.registry import Differentiable, Gradient, Gradients, Step
from tensorlet.core.tensor import Tensor
from tensorlet.graph.kernels import lists
from tensorlet.graph.tracing.function_graph import DIFFERENTIABLE, FunctionGraph, fixed_value
from tensorlet.graph.tracing.graph import current_graph
from tensorlet.graph.tracing.symbolic import OwningGraph, SymbolicTensor
from tensorlet.ops.creation import zeros, zeros_like


class BackwardGraph(FunctionGraph):
    """A graph in which the tensors of `forward` may be used, once it is given their frame."""

    def __init__(self, forward: FunctionGraph) -> None:
        super().__init__(f"{forward.name}_grad")
        self.forward = forward
        self.history.borrowed = forward.history.borrowed
        self._frames: dict[OwningGraph, Tensor] = {}
        if isinstance(forward, BackwardGraph):
            self._frames.update(forward._frames)

    def differentiate(
        self, frame: Tensor, grads: Gradients, sources: Sequence[Tensor]
    ) -> list[Tensor | None]:
        """Returns the gradients of `sources`, given those of the results and the frame."""
        forward = self.forward
        self._frames[forward] = frame
        *result_grads, frame_grad = grads
        seeded: list[tuple[Tensor, Tensor]] = [
            (result, grad)
            for result, grad in zip(forward.outputs, result_grads)
            if grad is not None
        ]
        if frame_grad is not None:
            for slot in sorted(forward.definition.saved):
                tensor = forward.intermediates[slot]
                if tensor.dtype in DIFFERENTIABLE:
                    seeded.append((tensor, lists.get_item_like(frame_grad, slot, tensor)))
        targets, seeds = [pair[0] for pair in seeded], [pair[1] for pair in seeded]
        return backpropagate(forward.history.entries, targets, seeds, sources)

    def owns(self, tensor: Tensor) -> bool:
        return super().owns(tensor) or self._is_in_a_frame(tensor)

    def _is_in_a_frame(self, tensor: Tensor) -> bool:
        return isinstance(tensor, SymbolicTensor) and tensor.graph in self._frames

    def _bring_in(self, tensor: Tensor) -> SymbolicTensor:
        if not self._is_in_a_frame(tensor) or fixed_value(tensor) is not None:
            return super()._bring_in(tensor)
        assert isinstance(tensor, SymbolicTensor)
        owner = tensor.graph
        assert isinstance(owner, FunctionGraph)
        frame, slot = self._frames[owner], as_tensor(owner.save(tensor))
        with scoped(graph=self, recorders=(), device=None):
            local = self.capture(lists.get_item(frame, slot, tensor._known))
        local._known = tensor._known
        # Recorders know a tensor by the object that ops were given, which is the forward one.
        self.history.record(lists.GET_ITEM, (frame, slot, slot), (tensor,), NO_ATTRS)
        return local


def zero_gradient(source: Tensor, *graphs: FunctionGraph) -> Tensor:
    """Returns zeros like a tensor, or like the variable that it is the handle of."""
    for graph in graphs:
        variable = graph.history.variables.get(id(source))
        if variable is not None:
            is_static = variable.shape.is_fully_defined()
            return zeros(variable.shape, variable.dtype) if is_static else zeros_like(variable)
    return zeros_like(source)


def announce_variables(*graphs: FunctionGraph) -> None:
    """Lets tapes watch the variables that functions about to be called will read."""
    for recorder in thread.context.recorders:
        for graph in graphs:
            for variable in graph.variables:
                recorder.variable_accessed(variable)


def record_composite(
    name: str,
    graphs: Sequence[FunctionGraph],
    inputs: Sequence[Tensor],
    outputs: Sequence[Tensor],
    gradient: Gradient,
) -> None:
    """Tells the recorders of a node that runs functions, as one step."""
    announce_variables(*graphs)
    outer = current_graph()
    if outer is not None:
        outer.history.has_custom_gradients |= any(x.history.has_custom_gradients for x in graphs)
    op = Differentiable(name, gradient)
    op.jvp = functools.partial(_jvp, graphs)
    record(op, inputs, outputs)


def _jvp(graphs: Sequence[FunctionGraph], step: Step, tangents: Gradients) -> Gradients:
    """Computes tangents, for all of the frame: a gradient traced later may read any of it."""
    for graph in graphs:
        for function in graph.definition.family:
            function.saved.update(function.readable)
    return transposed_gradient(step, tangents)


def spread(present: Sequence[bool], values: Sequence[Tensor | None]) -> list[Tensor | None]:
    """Returns a list with `values` at the true places of `present`, and `None` at the others."""
    remaining = iter(values)
    return [next(remaining) if is_present else None for is_present in present]
