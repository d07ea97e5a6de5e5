# SPDX-License-Identifier: Apache-2.0
"""Ops that join tensors or take one apart."""

from __future__ import annotations

import functools
from collections.abc import Sequence
from typing import Any

import numpy as np

from tensorlet.core import shapes
from tensorlet.core.convert import as_indices, as_tensor, as_tensors, first_dtype, static_int
from tensorlet.core.dispatch import dispatch, dispatch_many
from tensorlet.core.dtypes import INDICES, Array
from tensorlet.core.errors import InvalidArgumentError
from tensorlet.core.registry import Gradients, Step, define
from tensorlet.core.shapes import Dim, merge_dim, positive_axis, replace_dim, show, size_of
from tensorlet.core.spec import Spec
from tensorlet.core.tensor import Tensor
from tensorlet.core.types import IndexLike, TensorLike
from tensorlet.core.xla import portable
from tensorlet.ops.basic import convert_to_tensor, identity
from tensorlet.ops.creation import zeros_like
from tensorlet.ops.slicing import dim_of


def _joined_value(parts: Sequence[Spec], dims: shapes.Dims) -> Array | None:
    """The known elements of a vector of integers, which is likely to be used as a shape."""
    if parts[0].dtype not in INDICES or dims is None or len(dims) != 1 or dims[0] is None:
        return None
    pieces = [(None,) if part.shape is None else part.integers() or () for part in parts]
    return np.array([item for piece in pieces for item in piece], object)


def _with_zeros(step: Step, grads: Sequence[Tensor | None]) -> list[Tensor]:
    return [zeros_like(y) if grad is None else grad for y, grad in zip(step.outputs, grads)]


def _pack_shape(*parts: Spec, axis: int) -> Spec:
    each = functools.reduce(shapes.merge, [part.shape for part in parts])
    if each is None:
        return Spec(parts[0].dtype, None)
    axis = positive_axis(axis, len(each) + 1)
    dims = (*each[:axis], len(parts), *each[axis:])
    return Spec(parts[0].dtype, dims, _joined_value(parts, dims))


@define("Pack", ["values: N * T"], _pack_shape, attrs={"axis": ("int", 0)}, fresh=True)
@portable
def PACK(xp: Any, *parts: Array, axis: int) -> Any:
    return xp.stack(parts, axis)


@PACK.set_gradient
def _pack_gradient(step: Step, grad: Tensor) -> Gradients:
    return unstack(grad, len(step.inputs), step.attrs["axis"])


def stack(values: TensorLike, axis: int = 0, name: str = "stack") -> Tensor:
    """Joins tensors along a new axis.

    Args:
        values: Tensors of one dtype and shape.
        axis: Where the new axis goes.

    >>> tf.stack([[1, 2], [3, 4]], axis=1).numpy().tolist()
    [[1, 3], [2, 4]]
    """
    if axis == 0 and (not isinstance(values, (list, tuple)) or first_dtype(values) is None):
        return convert_to_tensor(values, name=name)
    parts = as_tensors(values if isinstance(values, (list, tuple)) else as_tensor(values))
    if parts[0]._dims is not None:
        positive_axis(axis, len(parts[0]._dims) + 1)
    return dispatch(PACK, parts, {"axis": static_int(axis)}, name)


def _unpack_shape(x: Spec, num: int, axis: int) -> list[Spec]:
    if x.shape is None:
        return [Spec(x.dtype, None)] * num
    dims = replace_dim(x.shape, axis)
    merge_dim(x.shape[axis], num, "num and the length of the axis")
    if x.dtype in INDICES and x.value is not None and not dims:
        return [Spec(x.dtype, (), np.array(item, object)) for item in x.value.tolist()]
    return [Spec(x.dtype, dims)] * num


@define(
    "Unpack",
    ["value"],
    _unpack_shape,
    attrs={"num": "int", "axis": ("int", 0)},
    outputs=["output*"],
    checked=True,
)
@portable
def UNPACK(xp: Any, x: Array, num: int, axis: int) -> tuple[Array, ...]:
    leading = xp.moveaxis(x, axis, 0)
    return tuple(leading[index, ...] for index in range(num))


@UNPACK.set_gradient
def _unpack_gradient(step: Step, *grads: Tensor | None) -> Gradients:
    return (stack(_with_zeros(step, grads), step.attrs["axis"]),)


def unstack(
    value: TensorLike, num: int | None = None, axis: int = 0, name: str = "unstack"
) -> list[Tensor]:
    """Returns the slices of a tensor along an axis, each without that axis.

    Args:
        value: Any tensor that is no scalar.
        num: The length of the axis, if a traced function does not know it.
        axis: The axis to take apart.

    >>> [row.numpy().tolist() for row in tf.unstack([[1, 2], [3, 4]])]
    [[1, 2], [3, 4]]
    """
    x = as_tensor(value)
    if num is None and x._dims is not None:
        num = x._dims[positive_axis(axis, len(x._dims))]
    if num is None:
        raise ValueError(f"Cannot infer num from the shape {x.shape}")
    return list(dispatch_many(UNPACK, (x,), {"num": num, "axis": static_int(axis)}, name))


def _concat_shape(*parts: Spec, axis: int) -> Spec:
    known = [part.shape for part in parts if part.shape is not None]
    if not known:
        return Spec(parts[0].dtype, None)
    across: list[Any] = [replace_dim(dims, axis, None) for dims in known]
    others: Any = functools.reduce(shapes.merge, across)
    lengths: list[Any] = [part.dim(axis) for part in parts]
    dims = replace_dim(others, axis, None if None in lengths else sum(lengths))
    return Spec(parts[0].dtype, dims, _joined_value(parts, dims))


@define("ConcatV2", ["values: N * T"], _concat_shape, attrs={"axis": "int"}, fresh=True)
@portable
def CONCAT(xp: Any, *parts: Array, axis: int) -> Any:
    return xp.concatenate(parts, axis)


@CONCAT.set_gradient
def _concat_gradient(step: Step, grad: Tensor) -> Gradients:
    axis = step.attrs["axis"]
    return split(grad, [dim_of(part, axis) for part in step.inputs], axis)


def concat(values: TensorLike, axis: IndexLike, name: str = "concat") -> Tensor:
    """Joins tensors along an axis that they already have.

    Args:
        values: Tensors of one dtype, whose shapes differ along `axis` at most.
        axis: The axis that grows.

    >>> tf.concat([[1, 2], [3]], 0).numpy().tolist()
    [1, 2, 3]
    """
    parts = as_tensors(values if isinstance(values, (list, tuple)) else [values])
    if not parts:
        raise InvalidArgumentError("at least one tensor is needed [Op:ConcatV2]")
    if len(parts) == 1:
        return identity(parts[0], name)
    return dispatch(CONCAT, parts, {"axis": static_int(axis)}, name)


def _split_sizes(length: Dim, sizes: Sequence[Dim]) -> list[Dim]:
    """The size of each part, with -1 replaced by what is left."""
    stated = tuple(size for size in sizes if size != -1)
    rest = None if length is None or None in stated else length - sum(filter(None, stated))
    too_many = len(sizes) - len(stated) > 1 or any((size or 0) < 0 for size in stated)
    if too_many or (rest and (rest < 0 or -1 not in sizes)):
        raise ValueError(f"cannot split a dimension of {length} into {show(tuple(sizes))}")
    return [rest if size == -1 else size for size in sizes]


def _split_v_shape(x: Spec, sizes: Spec, num_split: int, axis: int) -> list[Spec]:
    merge_dim(size_of(sizes.shape), num_split, "num and the number of sizes")
    if x.shape is None:
        return [Spec(x.dtype, None)] * num_split
    length = x.shape[positive_axis(axis, len(x.shape))]
    lengths = _split_sizes(length, sizes.integers() or [None] * num_split)
    return [Spec(x.dtype, replace_dim(x.shape, axis, each)) for each in lengths]


def _split_gradient(step: Step, *grads: Tensor | None) -> Gradients:
    return [concat(_with_zeros(step, grads), step.attrs["axis"])] + [None] * (len(step.inputs) - 1)


_SPLIT_OPTIONS: dict[str, Any] = {
    "attrs": {"num_split": "int", "axis": "int"},
    "outputs": ["output*"],
    "gradient": _split_gradient,
    "checked": True,
}


@define(
    "SplitV", ["value", "size_splits: I"], _split_v_shape, types={"I": INDICES}, **_SPLIT_OPTIONS
)
@portable
def SPLIT_V(xp: Any, x: Array, sizes: Array, num_split: int, axis: int) -> tuple[Array, ...]:
    lengths: Any = _split_sizes(x.shape[axis], sizes.tolist())
    return tuple(xp.split(x, np.cumsum(lengths)[:-1], axis))


def _split_shape(x: Spec, num_split: int, axis: int) -> list[Spec]:
    length = None if x.shape is None else x.shape[positive_axis(axis, len(x.shape))]
    if num_split < 1 or (length or 0) % num_split:
        raise ValueError(f"cannot split a dimension of {length} into {num_split} equal parts")
    dims = x.shape and replace_dim(x.shape, axis, length and length // num_split)
    return [Spec(x.dtype, dims)] * num_split


@define("Split", ["value"], _split_shape, **_SPLIT_OPTIONS)
@portable
def SPLIT(xp: Any, x: Array, num_split: int, axis: int) -> tuple[Array, ...]:
    return tuple(xp.split(x, num_split, axis))


def split(
    value: TensorLike,
    num_or_size_splits: IndexLike,
    axis: IndexLike = 0,
    num: int | None = None,
    name: str = "split",
) -> list[Tensor]:
    """Cuts a tensor into parts along an axis.

    Args:
        value: Any tensor that is no scalar.
        num_or_size_splits: A number of equal parts, or the size of each, of which one may be -1.
        axis: The axis to cut.
        num: The number of sizes, if a traced function does not know it.

    >>> [part.numpy().tolist() for part in tf.split([1, 2, 3], [1, -1])]
    [[1], [2, 3]]
    """
    x, sizes, axis = as_tensor(value), as_indices(num_or_size_splits), static_int(axis)
    if sizes._dims == ():
        return list(
            dispatch_many(SPLIT, (x,), {"num_split": static_int(sizes), "axis": axis}, name)
        )
    count = num or size_of(sizes._dims)
    if count is None:
        raise ValueError(f"Cannot infer num from sizes of shape {sizes.shape}")
    return list(dispatch_many(SPLIT_V, (x, sizes), {"num_split": count, "axis": axis}, name))
