# SPDX-License-Identifier: Apache-2.0
"""Jacobians: the backward pass for one element of the target, repeated in batches for all."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence

from tensorlet.autodiff.backward import Entry
from tensorlet.autodiff.batching import replay
from tensorlet.autodiff.custom import is_users_gradient
from tensorlet.autodiff.recording import Tape
from tensorlet.core import dtypes, shapes
from tensorlet.core.context import scoped, thread
from tensorlet.core.registry import Gradients, OpDef
from tensorlet.core.tensor import Operand, Tensor
from tensorlet.ops.axes import transpose
from tensorlet.ops.basic import reshape, shape
from tensorlet.ops.broadcasting import broadcast_to
from tensorlet.ops.creation import range_, zeros
from tensorlet.ops.joining import concat, stack
from tensorlet.ops.masking import one_hot
from tensorlet.ops.reductions import reduce_prod

_LARGEST_BATCH = 1 << 22  # Elements in any one value of a batched pass.

Backward = Callable[[Tensor], Gradients]
"""Gives each source's gradient, from that of the target."""


def can_batch(entries: Sequence[Entry]) -> bool:
    """Whether the gradients of these steps are all made of ops that a tape sees in full."""
    return all(
        isinstance(op, OpDef)
        and not is_users_gradient(op.gradient)
        and not any(x.dtype is dtypes.variant for x in (*inputs, *outputs))
        for op, inputs, outputs, _ in entries
    )


class Jacobians:
    """Those of a target for each source; with a `batch_rank` of 1, of each row for its own row."""

    def __init__(self, target: Operand, batch_rank: int) -> None:
        dims = target._dims and target._dims[batch_rank:]
        count = shapes.size_of(dims)
        if dims is None or count is None:
            raise ValueError(f"A Jacobian needs a target of known shape, not {target.shape}")
        self._target, self._batch_rank, self._dims, self._count = target, batch_rank, dims, count

    def rows(self, backward: Backward, batch_size: int | None) -> Gradients:
        """For each source, its gradients for each element of the target, stacked."""
        if batch_size == 1 or self._count < 2:
            passes = [backward(self._seeds(i, i + 1)[0]) for i in range(max(self._count, 1))]
            return [None if rows[0] is None else stack(rows) for rows in zip(*passes)]
        tape, seed = Tape(), self._seeds(0, 1)[0]
        tape.watch(seed)
        with scoped(recorders=(*thread.context.recorders, tape)):
            grads = backward(seed)
        values = [seed, *[y for _, _, outputs, _ in tape.entries for y in outputs]]
        largest = max(math.prod(filter(None, x._dims or ())) for x in values)
        step = batch_size or max(_LARGEST_BATCH // largest, 1)
        parts = [
            self._replayed(tape, seed, grads, start, min(start + step, self._count))
            for start in range(0, self._count, step)
        ]
        return [None if rows[0] is None else concat(rows, 0) for rows in zip(*parts)]

    def _replayed(
        self, tape: Tape, seed: Tensor, grads: Gradients, start: int, stop: int
    ) -> list[Tensor | None]:
        batched, count = {id(seed): self._seeds(start, stop)}, stop - start
        replay(tape.entries, batched, count)
        for grad in grads:
            if grad is not None and id(grad) not in batched:
                batched[id(grad)] = broadcast_to(grad, concat([[count], shape(grad)], 0))
        return [batched.get(id(grad)) for grad in grads]

    def _seeds(self, start: int, stop: int) -> Tensor:
        """A gradient of the target for each of these elements, which marks that one."""
        marks = one_hot(range_(start, stop), self._count, dtype=self._target.dtype)
        seeds = reshape(marks, (stop - start, *[1] * self._batch_rank, *self._dims))
        if not self._batch_rank:
            return seeds
        return broadcast_to(seeds, concat([[stop - start], shape(self._target)], 0))

    def assemble(self, rows: Tensor | None, source: Operand) -> Tensor:
        """Gives stacked gradients the shape of the target, followed by that of their source."""
        own = shape(source)[self._batch_rank :]
        dims = concat([shape(self._target), own], 0)
        if rows is None or not self._count:
            return zeros(dims, source.dtype)
        if self._batch_rank:
            flat = reshape(rows, [self._count, dims[0], reduce_prod(own)])
            rows = transpose(flat, (1, 0, 2))
        return reshape(rows, dims)
