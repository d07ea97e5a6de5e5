# SPDX-License-Identifier: Apache-2.0
"""The backward pass: prune the tape, count uses, then spend each step once."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Optional

from tensorlet.core.context import Attrs, scoped, thread
from tensorlet.core.errors import MissingGradientError
from tensorlet.core.registry import Differentiable, Gradients, Step
from tensorlet.core.tensor import EagerTensor, Tensor
from tensorlet.ops.arithmetic import add

# (op, inputs, outputs, attrs). Tensors are known by `id`, which is safe while an entry holds them.
Entry = tuple[Differentiable, Sequence[Tensor], Sequence[Tensor], Attrs]
_Producers = dict[int, Optional[Step]]


def backpropagate(
    entries: Iterable[Entry],
    targets: Sequence[Tensor],
    seeds: Sequence[Tensor],
    sources: Sequence[Tensor],
) -> list[Tensor | None]:
    """The gradient for each source, given one (its seed) for each target.

    `entries` are in the order in which they ran. Unless the caller keeps them, each value is
    freed as soon as the last gradient that needs it has been computed.
    """
    wanted = set(map(id, sources))
    producers, ready = _prune(_downstream(entries, wanted), targets)
    grads: dict[int, Tensor] = {}
    for target, seed in zip(targets, seeds):
        key = id(target)
        grads[key] = add(grads[key], seed) if key in grads else seed
    while ready:
        _spend(ready.pop(), grads, wanted, producers, ready)
    return [grads.get(id(source)) for source in sources]


def _downstream(entries: Iterable[Entry], sources: set[int]) -> _Producers:
    """The step that made each tensor that depends on a source."""
    producers: _Producers = dict.fromkeys(sources)
    for op, inputs, outputs, attrs in entries:
        needs = [id(tensor) in producers for tensor in inputs]
        if True in needs:
            step = Step(op, inputs, outputs, attrs, needs)
            for output in outputs:
                producers[id(output)] = step
    return producers


def _prune(downstream: _Producers, targets: Sequence[Tensor]) -> tuple[_Producers, list[Step]]:
    """Keeps the steps that lead to a target, with their uses counted, and those to start from."""
    last = list(dict.fromkeys(filter(None, map(downstream.get, map(id, targets)))))
    is_last = set(last)
    producers: _Producers = {}
    unvisited = last.copy()
    while unvisited:
        for tensor in unvisited.pop().inputs:
            key = id(tensor)
            producer = downstream.get(key)
            if producer is not None:
                producers[key] = producer
                if not producer.uses and producer not in is_last:
                    unvisited.append(producer)
                producer.uses += 1
    return producers, [step for step in last if not step.uses]


def _spend(
    step: Step, grads: dict[int, Tensor], wanted: set[int], producers: _Producers, ready: list[Step]
) -> None:
    """Passes a step's gradients to its inputs, and readies the steps that waited only for it."""
    arrived = []
    for output in step.outputs:
        key = id(output)
        producers.pop(key, None)
        arrived.append(grads.get(key) if key in wanted else grads.pop(key, None))
    for tensor, needed, grad in zip(step.inputs, step.needs, input_gradients(step, arrived)):
        if not needed:
            continue
        key = id(tensor)
        if grad is not None:
            grads[key] = add(grads[key], grad) if key in grads else grad
        producer = producers.get(key)
        if producer is not None:
            producer.uses -= 1
            if not producer.uses:
                ready.append(producer)


def input_gradients(step: Step, arrived: Sequence[Tensor | None]) -> Gradients:
    """Calls a step's gradient function, unless no gradient reached its outputs."""
    if arrived[0] is None and all(grad is None for grad in arrived):
        return [None] * len(step.inputs)
    if step.op.gradient is None:
        raise MissingGradientError(
            f"No gradient is defined for op {step.op.name}: register one, declare the op "
            "not differentiable, or use tf.stop_gradient"
        )
    if type(step.outputs[0]) is not EagerTensor and thread.context.graph is None:
        with scoped(device=step.outputs[0]._owner()):  # A gradient runs where its step ran.
            return step.op.gradient(step, *arrived)
    return step.op.gradient(step, *arrived)
