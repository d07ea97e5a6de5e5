# SPDX-License-Identifier: Apache-2.0
"""Reverse-mode differentiation.

Drops the recorded ops that do not connect a source to a target, then visits the rest in reverse
order, freeing each gradient after its last use.

The inner loops see one or two items, where a comprehension, `zip` or `enumerate` would cost more
than the work, so they are spelled out.
"""
# ruff: noqa: SIM113

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any

from tensorlet.core.context import scoped, thread
from tensorlet.core.dispatch import NO_ATTRS
from tensorlet.core.dtypes import float16
from tensorlet.core.errors import MissingGradientError
from tensorlet.core.registry import Differentiable, Gradients, Step
from tensorlet.core.signature import Attrs
from tensorlet.core.tensor import EagerTensor, Tensor
from tensorlet.ops.arithmetic import add
from tensorlet.ops.basic import cast, pass_gradient
from tensorlet.ops.gathering import add_slices
from tensorlet.ops.precision import widened

# (op, inputs, outputs, attrs). Tensors are known by `id`, which is safe while an entry holds them.
Entry = tuple[Differentiable, Sequence[Tensor], Sequence[Tensor], Attrs]
# A step, and which of its outputs.
Link = tuple[Step, int]

# The op of a step that stands for a source, or for the targets, and is never differentiated.
_END = Differentiable("end", None)
_new = object.__new__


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
    ends, answers = _link(entries, targets, sources)
    start = Step(_END, targets, (), NO_ATTRS, ends)
    _count_uses(start)
    ready = [start]
    del ends, start
    _propagate(ready, seeds)
    return [grads[index] for grads, index in answers]


def _link(
    entries: Iterable[Entry], targets: Sequence[Tensor], sources: Sequence[Tensor]
) -> tuple[list[Link | None], list[tuple[list[Any], int]]]:
    """Makes a step of each entry that depends on a source, linked to the makers of its inputs.

    Returns the link to each target, and where each source's gradient will be. From then on only
    links keep steps alive, so those that lead to no target are dropped.
    """
    # One step stands for all the sources, as its outputs.
    end = Step(_END, (), sources, NO_ATTRS, ())
    makers = _outputs_of(end)
    maker_of = makers.get
    links: tuple[Link | None, ...]
    for op, inputs, outputs, attrs in entries:
        if len(inputs) == 1:
            links = (maker_of(id(inputs[0])),)
            # A variable's read needs no step of its own, unless the value read is a source.
            if op.gradient is pass_gradient and links[0] and id(outputs[0]) not in makers:
                makers[id(outputs[0])] = links[0]
                continue
        elif len(inputs) == 2:
            links = (maker_of(id(inputs[0])), maker_of(id(inputs[1])))
        else:
            links = tuple(map(maker_of, map(id, inputs)))
        if not any(links):
            continue
        step = _new(Step)  # What `Step(...)` does, for half the cost.
        step.op, step.inputs, step.outputs = op, inputs, outputs
        step.attrs, step.links, step.uses = attrs, links, 0
        if len(outputs) == 1:
            step.grads = [None]
            makers[id(outputs[0])] = step, 0
        else:
            step.grads = [None] * len(outputs)
            makers.update(_outputs_of(step))
    answers = [(step.grads, index) for step, index in map(makers.__getitem__, map(id, sources))]
    return list(map(maker_of, map(id, targets))), answers


def _outputs_of(step: Step) -> dict[int, Link]:
    return {id(output): (step, index) for index, output in enumerate(step.outputs)}


def _count_uses(start: Step) -> None:
    unvisited = [start]
    while unvisited:
        for link in unvisited.pop().links:
            if link is not None:
                maker = link[0]
                if not maker.uses:
                    unvisited.append(maker)
                maker.uses += 1


def _propagate(ready: list[Step], seeds: Gradients) -> None:
    """Hands each step's gradients back to the makers of its inputs, once it has all of its own."""
    step, grads = ready.pop(), seeds
    wide: dict[Link, Tensor] = {}
    while True:
        position = 0
        for link in step.links:
            if link is not None:
                maker, index = link
                grad = grads[position]
                if grad is not None:
                    so_far = maker.grads[index]
                    maker.grads[index] = grad if so_far is None else _sum(so_far, grad, link, wide)
                maker.uses -= 1
                if not maker.uses and maker.links:
                    ready.append(maker)
            position += 1
        if not ready:
            return
        step = ready.pop()
        gradient, arrived = step.op.gradient, step.grads
        if (
            len(arrived) == 1
            and type(arrived[0]) is type(step.outputs[0]) is EagerTensor
            and gradient
        ):
            grads = gradient(step, arrived[0])
        else:
            grads = input_gradients(step, arrived)


def _sum(so_far: Tensor, grad: Tensor, link: Link, wide: dict[Link, Tensor]) -> Tensor:
    """Adds a gradient to those before it. A float16 total is kept in float32 in `wide`."""
    if grad.dtype is not float16:
        if hasattr(grad, "_slices") and hasattr(so_far, "_slices"):
            return add_slices(so_far, grad)
        return add(so_far, grad)
    total = add(wide.pop(link) if link in wide else widened(so_far), widened(grad))
    if link[0].uses > 1:
        wide[link] = total
    return cast(total, float16)


def input_gradients(step: Step, arrived: Sequence[Tensor | None]) -> Gradients:
    """Calls a step's gradient function, unless no gradient reached its outputs."""
    if arrived[0] is None and all(grad is None for grad in arrived):
        return [None] * len(step.inputs)
    gradient = step.op.gradient
    if gradient is None:
        raise MissingGradientError(
            f"No gradient is defined for op {step.op.name}: register one, declare the op "
            "not differentiable, or use tf.stop_gradient"
        )
    if type(step.outputs[0]) is not EagerTensor:
        context = thread.context
        device = step.outputs[0]._gradient_device(context.device, context.graph is not None)
        with scoped(device=device):  # A gradient runs where its step ran.
            return gradient(step, *arrived)
    return gradient(step, *arrived)
