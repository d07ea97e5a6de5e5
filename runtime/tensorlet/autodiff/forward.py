# SPDX-License-Identifier: Apache-2.0
"""Forward mode. An op's gradient is linear in what it is given, so transposing it gives a JVP."""

from __future__ import annotations

import weakref
from collections.abc import Sequence
from typing import Any, Callable

from tensorlet.autodiff.backward import backpropagate, input_gradients
from tensorlet.autodiff.recording import (
    Tape,
    UnconnectedGradients,
    operands,
    start,
    stop,
    tracked_as,
    unrecorded_zeros,
    wants_zeros,
)
from tensorlet.core import nest
from tensorlet.core.context import scoped, thread
from tensorlet.core.dtypes import INEXACT, variant
from tensorlet.core.errors import MissingGradientError
from tensorlet.core.registry import Differentiable, Gradients, Step
from tensorlet.core.signature import Attrs
from tensorlet.core.tensor import Tensor
from tensorlet.ops.basic import convert_to_tensor, shape_of
from tensorlet.ops.broadcasting import broadcast_to


def transposed_gradient(
    step: Step, tangents: Gradients, zeros: Callable[[Tensor], Tensor | None] = unrecorded_zeros
) -> Gradients:
    """The tangents of a step's outputs, given those of its inputs."""
    probes = [zeros(y) if y.dtype in INEXACT or y.dtype is variant else None for y in step.outputs]
    sources = [probe for probe in probes if probe is not None]
    tape = Tape()
    for probe in sources:
        tape.watch(probe)
    with scoped(recorders=(*thread.context.recorders, tape)):
        grads = input_gradients(step, probes)
    pairs = [(g, t) for g, t in zip(grads, tangents) if g is not None and t is not None]
    targets, seeds = [grad for grad, _ in pairs], [tangent for _, tangent in pairs]
    found = iter(backpropagate(tape.entries, targets, seeds, sources))
    return [None if probe is None else next(found) for probe in probes]


class _Tangents:
    """The recorder: each tensor's tangent, for only as long as the tensor lives."""

    def __init__(self) -> None:
        self._by_id: dict[int, tuple[weakref.ref[Tensor], Tensor | MissingGradientError]] = {}

    def put(self, tensor: Tensor, tangent: Tensor | MissingGradientError) -> None:
        key, me = id(tensor), weakref.ref(self)

        def forget(_reference: object) -> None:
            if (tangents := me()) is not None:
                del tangents._by_id[key]

        self._by_id[key] = weakref.ref(tensor, forget), tangent

    def get(self, tensor: Tensor) -> Tensor | None:
        _, tangent = self._by_id.get(id(tensor), (None, None))
        if isinstance(tangent, MissingGradientError):
            raise MissingGradientError(*tangent.args)
        return tangent

    def tracks(self, tensor: Tensor) -> bool:
        return id(tensor) in self._by_id

    def variable_accessed(self, variable: Any) -> None:
        """Only the variables among the primals have tangents."""

    def record(
        self, op: Differentiable, inputs: Sequence[Tensor], outputs: Sequence[Tensor], attrs: Attrs
    ) -> None:
        if not any(map(self.tracks, inputs)) or not outputs:
            return
        recorders = thread.context.recorders
        found: Sequence[Tensor | MissingGradientError | None]
        try:
            # Outer recorders differentiate this work in turn. Inner ones must not see it.
            with scoped(recorders=recorders[: recorders.index(self)]):
                tangents = list(map(self.get, inputs))
                step = Step(op, inputs, outputs, attrs, tangents)
                found = (op.jvp or transposed_gradient)(step, tangents)
        except MissingGradientError as error:
            # It matters only if asked for: a custom gradient may be about to replace it.
            found = [MissingGradientError(*error.args)] * len(outputs)
        for output, tangent in zip(outputs, found):
            if tangent is not None:
                self.put(output, tangent)


class ForwardAccumulator:
    """Computes, inside a `with` block, how each result moves as `primals` move along `tangents`."""

    def __init__(self, primals: Any, tangents: Any) -> None:
        self._tangents = _Tangents()
        self._primals = list(operands(primals, "Primals"))
        if nest.is_nested(primals):
            nest.assert_same_structure(primals, tangents, check_types=False)
        directions = nest.flatten(tangents) if nest.is_nested(primals) else [tangents]
        for primal, direction in zip(self._primals, directions):
            if self._tangents.tracks(tracked_as(primal)):
                raise ValueError("A tensor appears twice among the primals; sum its tangents")
            tangent = broadcast_to(convert_to_tensor(direction, primal.dtype), shape_of(primal))
            if primal.dtype in INEXACT:
                self._tangents.put(tracked_as(primal), tangent)

    def __enter__(self) -> ForwardAccumulator:
        if self._tangents in thread.context.recorders:
            raise ValueError("This accumulator is already recording")
        start(self._tangents)
        return self

    def __exit__(self, *_exception: object) -> None:
        stop(self._tangents)

    def jvp(self, primals: Any, unconnected_gradients: Any = UnconnectedGradients.NONE) -> Any:
        """The Jacobian-vector product of each of these results, in their structure."""
        fill = wants_zeros(unconnected_gradients)
        found = []
        for leaf in operands(primals, "What jvp is given"):
            tangent = self._tangents.get(tracked_as(leaf))
            found.append(unrecorded_zeros(leaf) if tangent is None and fill else tangent)
        return nest.rebuild(primals, iter(found))
