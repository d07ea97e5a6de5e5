# SPDX-License-Identifier: Apache-2.0
"""Differentiable ops on lists of tensors, under `TensorArray` and the gradients of control flow.

A read is given the shape of the zeros that stand for a gap; with a -1 in it, a gap is an error.
"""

from __future__ import annotations

import functools
from typing import Any

import numpy as np

from tensorlet.core import dtypes
from tensorlet.core.convert import as_indices, as_tensor
from tensorlet.core.dispatch import dispatch
from tensorlet.core.dtypes import INDICES, Array, DType
from tensorlet.core.registry import Gradients, OpDef, Step, define
from tensorlet.core.shapes import Dims, compatible, show
from tensorlet.core.spec import Spec
from tensorlet.core.tensor import EagerTensor, Tensor
from tensorlet.core.xla import portable
from tensorlet.graph.backend.xla import lists as on_xla
from tensorlet.graph.ir.slots import EMPTY, ListIndexError, Slots
from tensorlet.ops.basic import shape_of
from tensorlet.ops.creation import zero_of

LIST = Spec(dtypes.variant, ())
_INDEXED: dict[str, Any] = {"types": {"I": INDICES}}
_READING = {"element_dtype": "type", "element_shape": "shape"}
_WRITING = {"dynamic_size": "bool"}


def empty() -> Tensor:
    """Returns the list that has only gaps, which is the zero of lists."""
    return EagerTensor(EMPTY)


def _list_shape(*_inputs: Spec, **_attrs: Any) -> Spec:
    return LIST


@define("TensorListReserve", ["size: I"], _list_shape, differentiable=False, **_INDEXED)
def RESERVE(size: Array) -> Slots:
    if size.ndim or size < 0:
        raise ValueError(f"the size of a TensorArray must be a scalar >= 0, not {size}")
    return Slots(int(size))


@define(
    "TensorListLength", ["list: variant"], lambda _: Spec(dtypes.int32, ()), differentiable=False
)
def LENGTH(slots: Slots) -> Array:
    return np.array(slots.size, np.int32)


def _read(slots: Slots, index: int, gap: Array, dtype: DType, dims: Dims) -> Any:
    if slots.size is not None and not 0 <= index < slots.size:
        raise ListIndexError(f"Tried to read index {index} of a TensorArray of size {slots.size}")
    item = slots.get(index)
    if item is None:
        return _zeros(gap, dtype, f"index {index} of the TensorArray was never written")
    if item.shape != dims and not compatible(tuple(item.shape), dims):
        raise ValueError(f"index {index} has shape {show(item.shape)}, not {show(dims)}")
    return item


def _zeros(shape: Array, dtype: DType, why: str) -> Any:
    if dtype is dtypes.variant:
        return EMPTY
    if (shape < 0).any():
        raise ValueError(f"{why}, and its element_shape is not known (write returns a new array)")
    return np.full(shape.tolist(), zero_of(dtype)._fetch())


def _size_after_writing(slots: Slots, index: int, dynamic_size: bool) -> int | None:
    if slots.size is None or 0 <= index < slots.size:
        return slots.size
    if dynamic_size and index >= 0:
        return index + 1
    raise ListIndexError(
        f"Tried to write index {index} of a TensorArray of size {slots.size}"
        + ("" if dynamic_size else "; with dynamic_size=True it would grow")
    )


def _item_shape(*_inputs: Spec, element_dtype: DType, element_shape: Dims) -> Spec:
    return Spec(element_dtype, element_shape)


@define(
    "TensorListGetItem",
    ["list: variant", "index: I", "gap"],
    _item_shape,
    attrs=_READING,
    **_INDEXED,
)
def GET_ITEM(
    slots: Slots, index: Array, gap: Array, element_dtype: DType, element_shape: Dims
) -> Any:
    return _read(slots, index.item(), gap, element_dtype, element_shape)


@define(
    "TensorListSetItem",
    ["list: variant", "index: I", "item"],
    _list_shape,
    attrs=_WRITING,
    **_INDEXED,
)
def SET_ITEM(slots: Slots, index: Array, item: Any, dynamic_size: bool) -> Slots:
    position = index.item()
    return slots.updated([(position, item)], _size_after_writing(slots, position, dynamic_size))


@define("TensorListClear", ["list: variant", "indices: I"], _list_shape, **_INDEXED)
def CLEAR(slots: Slots, indices: Array) -> Slots:
    return slots.updated([(index, None) for index in indices.ravel().tolist()], slots.size)


def _gathered_shape(
    _list: Spec, indices: Spec, _gap: Spec, element_dtype: DType, element_shape: Dims
) -> Spec:
    return Spec(element_dtype, None if element_shape is None else (indices.dim(0), *element_shape))


@define(
    "TensorListGather",
    ["list: variant", "indices: I", "gap"],
    _gathered_shape,
    attrs=_READING,
    **_INDEXED,
)
def GATHER(
    slots: Slots, indices: Array, gap: Array, element_dtype: DType, element_shape: Dims
) -> Array:
    if (gap < 0).any():  # The items are stacked, so any of them shows the shape of a gap.
        gap = next((np.array(item.shape, int) for _, item in slots.items()), gap)
    if not indices.size:
        return np.empty([0, *np.maximum(gap, 0).tolist()] if gap.ndim else 0, element_dtype._numpy)
    return np.stack([_read(slots, i, gap, element_dtype, element_shape) for i in indices.tolist()])


@define(
    "TensorListScatter",
    ["list: variant", "indices: I", "rows"],
    _list_shape,
    attrs=_WRITING,
    **_INDEXED,
)
def SCATTER(slots: Slots, indices: Array, rows: Array, dynamic_size: bool) -> Slots:
    """Rows with the same index are summed, which makes this the transpose of a gather."""
    if indices.shape != rows.shape[:1] or not rows.ndim:
        raise ValueError("there must be one index for each row")
    positions = indices.tolist()
    size = slots.size
    if positions:
        _size_after_writing(slots, min(positions), dynamic_size)
        size = _size_after_writing(slots, max(positions), dynamic_size)
    written = EMPTY.plus((index, rows[row, ...]) for row, index in enumerate(positions))
    return slots.updated(written.items(), size)


@define("TensorListConcat", ["list: variant", "like"], _item_shape, attrs=_READING)
@portable
def CONCAT(xp: Any, slots: Slots, like: Any, element_dtype: DType, element_shape: Dims) -> Any:
    """Joins a list; its gaps are zeros with the shapes of the items of `like`."""
    parts = []
    for index in range(like.size):
        item, model = slots.get(index), like.get(index)
        if model is not None:
            parts.append(xp.zeros_like(model) if item is None else item)
        elif slots is like:
            raise ValueError(f"index {index} of the TensorArray was never written")
    if not parts:
        return np.empty([dim or 0 for dim in element_shape or (0,)], element_dtype._numpy)
    return xp.concatenate(parts)


@define(
    "TensorListLengths",
    ["list: variant"],
    lambda _: Spec(dtypes.int64, (None,)),
    differentiable=False,
)
@portable
def LENGTHS(xp: Any, slots: Slots) -> Array:
    return np.array([len(slots.get(index)) for index in range(slots.size or 0)], np.int64)


@define("TensorListSplit", ["rows", "lengths: I"], _list_shape, **_INDEXED)
@portable
def SPLIT(xp: Any, rows: Array, lengths: Array) -> Slots:
    if lengths.ndim != 1 or (lengths < 0).any() or lengths.sum() != len(rows):
        raise ValueError(f"the lengths {lengths} do not add up to {len(rows)} rows")
    parts = xp.split(rows, np.cumsum(lengths))[:-1]
    return EMPTY.updated(enumerate(parts), len(parts))


RESERVE.set_lowering(on_xla.reserve)
LENGTH.set_lowering(on_xla.length)
GET_ITEM.set_lowering(functools.partial(on_xla.get_item, GET_ITEM.kernel))
SET_ITEM.set_lowering(functools.partial(on_xla.set_item, SET_ITEM.kernel))
CLEAR.set_lowering(functools.partial(on_xla.clear, CLEAR.kernel))
GATHER.set_lowering(on_xla.gather)
SCATTER.set_lowering(on_xla.scatter)


def _read_op(op: OpDef, slots: Tensor, index: Any, spec: Spec, gap: Any) -> Tensor:
    if gap is None:
        gap = -1 if spec.shape is None else tuple(-1 if dim is None else dim for dim in spec.shape)
    attrs = {"element_dtype": spec.dtype, "element_shape": spec.shape}
    return dispatch(op, (slots, as_indices(index), as_indices(gap)), attrs)


def get_item(slots: Tensor, index: Any, spec: Spec, gap: Any = None) -> Tensor:
    return _read_op(GET_ITEM, slots, index, spec, gap)


def get_item_like(slots: Tensor, index: Any, like: Tensor) -> Tensor:
    return get_item(slots, index, like._spec, shape_of(like))


def gather(slots: Tensor, indices: Any, element: Spec, gap: Any = None) -> Tensor:
    return _read_op(GATHER, slots, indices, element, gap)


def set_item(slots: Tensor, index: Any, item: Tensor, dynamic_size: bool = False) -> Tensor:
    return dispatch(SET_ITEM, (slots, as_tensor(index), item), {"dynamic_size": dynamic_size})


def scatter(slots: Tensor, indices: Any, rows: Tensor, dynamic_size: bool = False) -> Tensor:
    return dispatch(SCATTER, (slots, as_indices(indices), rows), {"dynamic_size": dynamic_size})


def concat(slots: Tensor, result: Spec, like: Tensor | None = None) -> Tensor:
    attrs = {"element_dtype": result.dtype, "element_shape": result.shape}
    return dispatch(CONCAT, (slots, slots if like is None else like), attrs)


def split(rows: Tensor, lengths: Any) -> Tensor:
    return dispatch(SPLIT, (rows, as_indices(lengths)))


def row_of(rows: Tensor) -> Spec:
    return Spec(rows.dtype, None if rows._dims is None else rows._dims[1:])


@GET_ITEM.set_gradient
def _get_item_gradient(step: Step, grad: Tensor) -> Gradients:
    return set_item(empty(), step.inputs[1], grad), None, None


@SET_ITEM.set_gradient
def _set_item_gradient(step: Step, grad: Tensor) -> Gradients:
    _, index, item = step.inputs
    return (
        dispatch(CLEAR, (grad, index)) if step.needs[0] else None,
        None,
        get_item_like(grad, index, item) if step.needs[2] else None,
    )


@CLEAR.set_gradient
def _clear_gradient(step: Step, grad: Tensor) -> Gradients:
    return dispatch(CLEAR, (grad, step.inputs[1])), None


@GATHER.set_gradient
def _gather_gradient(step: Step, grad: Tensor) -> Gradients:
    return scatter(empty(), step.inputs[1], grad), None, None


@SCATTER.set_gradient
def _scatter_gradient(step: Step, grad: Tensor) -> Gradients:
    _, indices, rows = step.inputs
    return (
        dispatch(CLEAR, (grad, indices)) if step.needs[0] else None,
        None,
        gather(grad, indices, row_of(rows), shape_of(rows)[1:]) if step.needs[2] else None,
    )


@CONCAT.set_gradient
def _concat_gradient(step: Step, grad: Tensor) -> Gradients:
    return split(grad, dispatch(LENGTHS, (step.inputs[1],))), None


@SPLIT.set_gradient
def _split_gradient(step: Step, grad: Tensor) -> Gradients:
    return concat(grad, step.inputs[0]._spec, like=step.outputs[0]), None
