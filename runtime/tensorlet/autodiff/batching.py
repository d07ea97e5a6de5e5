# SPDX-License-Identifier: Apache-2.0
"""Repeats recorded ops on a whole batch of values at once.

A *batched* tensor has one more axis than the one that it stands for, in front. A rule gets an op as
it was recorded, and each input's batched tensor, or `None` where all of the batch share the input.
An op without a rule runs once for each row.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, Optional

from tensorlet.autodiff.backward import Entry
from tensorlet.core.convert import as_indices
from tensorlet.core.dispatch import dispatch_many
from tensorlet.core.registry import OpDef
from tensorlet.core.signature import Attrs
from tensorlet.core.tensor import Tensor
from tensorlet.ops.basic import dims_of, reshape
from tensorlet.ops.broadcasting import broadcast_to
from tensorlet.ops.einsum import with_batch_label
from tensorlet.ops.joining import stack, unstack
from tensorlet.ops.slicing import Span

Batches = Sequence[Optional[Tensor]]


class _Call(NamedTuple):
    op: OpDef
    inputs: Sequence[Tensor]
    outputs: Sequence[Tensor]
    attrs: Attrs
    size: int
    """How many rows the batch has."""

    def run(self, batches: Batches, **attrs: Any) -> Sequence[Tensor]:
        inputs = [x if batch is None else batch for x, batch in zip(self.inputs, batches)]
        return dispatch_many(self.op, inputs, {**self.attrs, **attrs})

    def batched_dims(self, x: Tensor, rank: int = 0) -> list[Any]:
        """The shape of `x` in a batch, with ones inserted to give each row at least this rank."""
        dims = dims_of(x, "A batch")
        return [self.size, *[1] * (rank - len(dims)), *dims]

    def aligned(self, batch: Any, index: int) -> Any:
        """An input's batch, such that its rows broadcast as the input itself did."""
        x, rank = self.inputs[index], _rank(self.outputs[0])
        if batch is None or _rank(x) == rank:
            return batch
        return reshape(batch, self.batched_dims(x, rank))


def replay(entries: Sequence[Entry], batched: dict[int, Tensor], size: int) -> None:
    """Adds each output's batch to `batched`, which knows the tensors by their ids."""
    for op, inputs, outputs, attrs in entries:
        assert isinstance(op, OpDef)
        rule = _broadcasting if op.elementwise else _RULES.get(op.name, _row_by_row)
        if any(x._dims is None for x in (*inputs, *outputs)):
            rule = _row_by_row
        results = rule(
            _Call(op, inputs, outputs, attrs, size), [batched.get(id(x)) for x in inputs]
        )
        batched.update(zip(map(id, outputs), results))


def _rank(x: Tensor) -> int:
    return len(x._dims or ())


def _row_by_row(call: _Call, batches: Batches) -> Sequence[Tensor]:
    rows = [[None] * call.size if x is None else unstack(x, call.size) for x in batches]
    return [stack(results) for results in zip(*map(call.run, zip(*rows)))]


def _broadcasting(call: _Call, batches: Batches) -> Sequence[Tensor]:
    return call.run([call.aligned(batch, index) for index, batch in enumerate(batches)])


def _reshaping(call: _Call, batches: Any) -> Sequence[Tensor]:
    return [reshape(batches[0], call.batched_dims(call.outputs[0]))]


def _broadcast_to(call: _Call, batches: Batches) -> Sequence[Tensor]:
    return [broadcast_to(call.aligned(batches[0], 0), call.batched_dims(call.outputs[0]))]


def _sum_to_shape(call: _Call, batches: Batches) -> Sequence[Tensor]:
    dims = call.batched_dims(call.outputs[0], _rank(call.inputs[0]))
    return _reshaping(call, call.run([batches[0], as_indices(dims)]))


def _shifted(axis: Any, rank: int) -> Any:
    """An axis, or several, as they are in a batch. `None` is all of them."""
    if isinstance(axis, int):
        return axis + (axis >= 0)
    return tuple([_shifted(each, rank) for each in (range(rank) if axis is None else axis)])


def _along_axes(call: _Call, batches: Batches) -> Sequence[Tensor]:
    return call.run(batches, axis=_shifted(call.attrs["axis"], _rank(call.inputs[0])))


def _joining(call: _Call, batches: Batches) -> Sequence[Tensor]:
    parts = zip(call.inputs, batches)
    return _along_axes(
        call, [broadcast_to(x, call.batched_dims(x)) if b is None else b for x, b in parts]
    )


def _spread(call: _Call, batches: Batches) -> Sequence[Tensor]:
    (result,) = call.outputs
    axis = _shifted(call.attrs["axis"], _rank(result))
    return call.run([batches[0], as_indices(call.batched_dims(result))], axis=axis)


def _transpose(call: _Call, batches: Batches) -> Sequence[Tensor]:
    rank = _rank(call.inputs[0])
    return call.run(batches, perm=(0, *_shifted(call.attrs["perm"] or range(rank)[::-1], rank)))


def _einsum(call: _Call, batches: Batches) -> Sequence[Tensor]:
    is_batched = [batch is not None for batch in batches]
    return call.run(batches, equation=with_batch_label(call.attrs["equation"], is_batched))


def _slicing(call: _Call, batches: Batches) -> Sequence[Tensor]:
    return call.run(batches, key=(Span(None, None, None), *call.attrs["key"]))


def _unslicing(call: _Call, batches: Batches) -> Sequence[Tensor]:
    return _slicing(call, [as_indices(call.batched_dims(call.outputs[0])), *batches[1:]])


_RULES: dict[str, Callable[[_Call, Batches], Sequence[Tensor]]] = {
    **dict.fromkeys(["MatMul", "MatrixTranspose"], _broadcasting),
    **dict.fromkeys(["Reshape", "ExpandDims", "Squeeze"], _reshaping),
    **dict.fromkeys(["Sum", "Mean", "Cumsum", "ReverseV2", "Unpack", "SplitV"], _along_axes),
    **dict.fromkeys(["Pack", "ConcatV2"], _joining),
    "BroadcastTo": _broadcast_to,
    "Einsum": _einsum,
    "Spread": _spread,
    "StridedSlice": _slicing,
    "StridedSliceGrad": _unslicing,
    "SumToShape": _sum_to_shape,
    "Transpose": _transpose,
}
