# SPDX-License-Identifier: Apache-2.0
"""`tensor[...]`: integers, slices, `None` and `...`, of which any number may be a tensor."""

from __future__ import annotations

import builtins
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from tensorlet.core import shapes
from tensorlet.core.convert import as_indices, as_tensor
from tensorlet.core.dispatch import dispatch
from tensorlet.core.dtypes import INDICES, Array
from tensorlet.core.registry import Gradients, Step, define
from tensorlet.core.shapes import Dim, KnownRank, show
from tensorlet.core.spec import Spec
from tensorlet.core.tensor import Operand, Tensor
from tensorlet.core.types import IndexLike, TensorLike
from tensorlet.core.xla import jnp, lax, refuse
from tensorlet.ops.basic import shape, shape_input, shape_of
from tensorlet.ops.broadcasting import unbroadcast
from tensorlet.ops.creation import zero_of

FROM_INPUT = "?"  # In a key, stands for the op's next index input.
Key = tuple[Any, ...]


class Span(NamedTuple):
    """A slice that can be hashed, as attributes must be."""

    start: Any
    stop: Any
    step: Any


def encode(key: Any) -> tuple[Key, list[Tensor]]:
    """Splits a subscript into its static part and the tensors in it."""
    tensors: list[Tensor] = []

    def number(item: Any) -> Any:
        if item is None or type(item) is int:
            return item
        if isinstance(item, Operand) and item.dtype.is_integer and not item._dims:
            tensors.append(as_tensor(item))
            return FROM_INPUT
        if isinstance(item, (np.integer, np.ndarray)) and item.dtype.kind in "iu" and not item.ndim:
            return int(item)
        raise TypeError(
            "Only integers, slices (`:`), ellipsis (`...`), tf.newaxis (`None`) and scalar "
            f"integer tensors are valid indices, got {item!r}; see tf.gather"
        )

    def entry(item: Any) -> Any:
        if isinstance(item, builtins.slice):
            return Span(number(item.start), number(item.stop), number(item.step))
        return item if item is Ellipsis else number(item)

    return tuple(map(entry, key if isinstance(key, (tuple, list)) else (key,))), tensors


def _decode(key: Key, indices: Iterator[Any]) -> Key:
    def number(item: Any) -> Any:
        return next(indices) if item == FROM_INPUT else item

    return tuple(
        builtins.slice(*map(number, item)) if type(item) is Span else number(item) for item in key
    )


def _sliced_dim(dim: Dim, item: Any) -> KnownRank:
    if not isinstance(item, builtins.slice):
        if dim is not None and item != FROM_INPUT and not -dim <= item < dim:
            raise ValueError(f"slice index {item} is out of bounds for a dimension of size {dim}")
        return ()
    if item.step == 0:
        raise ValueError("a slice's step must not be 0")
    if dim is None or FROM_INPUT in (item.start, item.stop, item.step):
        return (None,)
    return (len(range(dim)[item]),)


def _strided_slice_shape(x: Spec, *indices: Spec, key: Key) -> Spec:
    if x.shape is None:
        return Spec(x.dtype, None)
    known = [index.scalar("an index") for index in indices]
    items = _decode(key, (FROM_INPUT if value is None else value for value in known))
    skipped = len(x.shape) - sum(item is not None and item is not Ellipsis for item in items)
    if skipped < 0 or items.count(Ellipsis) > 1:
        raise ValueError(f"too many indices or ellipses for a tensor of shape {show(x.shape)}")
    remaining = iter(x.shape)
    dims: list[Dim] = []
    for item in items:
        if item is Ellipsis:
            dims += [next(remaining) for _ in range(skipped)]
        else:
            dims += (1,) if item is None else _sliced_dim(next(remaining), item)
    value = None
    if x.dtype in INDICES and x.value is not None and None not in known:
        value = np.array(x.value[items], x.value.dtype)
    return Spec(x.dtype, (*dims, *remaining), value)


@define("StridedSlice", ["input", "indices: N * any"], _strided_slice_shape, attrs={"key": "any"})
def STRIDED_SLICE(x: Array, *indices: Array, key: Key) -> Any:
    return np.asarray(x)[_decode(key, map(int, indices))]


def xla_key(dims: tuple[int, ...], indices: Sequence[Any], key: Key) -> Key:
    """For lowerings: the subscript, with a check of each index. XLA would clamp it."""
    items = _decode(key, (int(x) if isinstance(x, np.ndarray) else x for x in indices))
    axes = [item for item in items if item is not None]
    split = next((i for i, item in enumerate(axes) if item is Ellipsis), len(axes))
    for item, dim in [*zip(axes[:split], dims), *zip(axes[:split:-1], reversed(dims))]:
        if not isinstance(item, builtins.slice):
            index = jnp.asarray(item, np.int64) if type(item) is not int else np.int64(item)
            message = f"slice index {{}} is out of bounds for a dimension of size {dim}"
            refuse((index < -dim) | (index >= dim), message, index)
    return items


@STRIDED_SLICE.set_lowering
def _strided_slice_lowering(x: Any, *indices: Any, key: Key) -> Any:
    return jnp.asarray(x)[xla_key(x.shape, indices, key)]


@STRIDED_SLICE.set_gradient
def _strided_slice_gradient(step: Step, grad: Tensor) -> Gradients:
    x, *indices = step.inputs
    inputs = (shape_input(x), grad, *indices)
    return [dispatch(STRIDED_SLICE_GRAD, inputs, step.attrs)] + [None] * len(indices)


@define(
    "StridedSliceGrad",
    ["shape: I", "dy", "indices: N * any"],
    lambda shape, grad, *indices, key: Spec(grad.dtype, shape.as_shape()),
    attrs={"key": "any"},
    types={"I": INDICES},
    fresh=True,
)
def STRIDED_SLICE_GRAD(shape: Array, grad: Array, *indices: Array, key: Key) -> Array:
    result = np.zeros(shape.tolist(), grad.dtype)
    result[_decode(key, map(int, indices))] = grad
    return result


@STRIDED_SLICE_GRAD.set_lowering
def _strided_slice_grad_lowering(shape: Array, grad: Any, *indices: Any, key: Key) -> Any:
    return _slice_update_lowering(jnp.zeros(shape.tolist(), grad.dtype), grad, *indices, key=key)


@STRIDED_SLICE_GRAD.set_gradient
def _strided_slice_grad_gradient(step: Step, grad: Tensor) -> Gradients:
    indices = step.inputs[2:]
    return [None, dispatch(STRIDED_SLICE, (grad, *indices), step.attrs)] + [None] * len(indices)


def _slice_update_shape(x: Spec, value: Spec, *indices: Spec, key: Key) -> Spec:
    target = _strided_slice_shape(x, *indices, key=key).shape
    if not shapes.compatible(shapes.broadcast(value.shape, target), target):
        raise ValueError(f"cannot assign shape {show(value.shape)} to a slice of {show(target)}")
    return Spec(x.dtype, x.shape)


@define(
    "TensorStridedSliceUpdate",
    ["input: T", "value: T", "indices: N * any"],
    _slice_update_shape,
    attrs={"key": "any"},
    checked=True,
    fresh=True,
)
def SLICE_UPDATE(x: Array, value: Array, *indices: Array, key: Key) -> Array:
    result = np.array(x)
    write_slice(result, value, indices, key)
    return result


def write_slice(target: Array, value: Array, indices: Sequence[Array], key: Key) -> None:
    target[_decode(key, map(int, indices))] = value[()]


@SLICE_UPDATE.set_lowering
def _slice_update_lowering(x: Any, value: Any, *indices: Any, key: Key) -> Any:
    return jnp.asarray(x).at[xla_key(x.shape, indices, key)].set(value)


@SLICE_UPDATE.set_gradient
def _slice_update_gradient(step: Step, grad: Tensor) -> Gradients:
    _, value, *indices = step.inputs
    around = dispatch(SLICE_UPDATE, (grad, zero_of(grad.dtype), *indices), step.attrs)
    within = dispatch(STRIDED_SLICE, (grad, *indices), step.attrs)
    return [around, unbroadcast(within, value)] + [None] * len(indices)


def subscript(x: Tensor, key: Any, name: str | None = None) -> Tensor:
    static, tensors = encode(key)
    return dispatch(STRIDED_SLICE, (x, *tensors), {"key": static}, name or "strided_slice")


def dim_of(x: Tensor, axis: int) -> Any:
    """One dimension: an integer if it is known, else a tensor."""
    dim = x._spec.dim(axis)
    return subscript(shape(x), axis) if dim is None else dim


def _slice_shape(x: Spec, begin: Spec, size: Spec) -> Spec:
    starts, sizes = begin.integers(), size.integers()
    known = x.shape if sizes is None else sizes
    if known is None:
        return Spec(x.dtype, None)
    rank = len(known)
    dims = []
    columns = [shapes.with_rank(each, rank, "each input") for each in (x.shape, starts, sizes)]
    for dim, start, length in zip(*columns):
        if length == -1:
            length = None if dim is None or start is None else dim - start
        end = (start or 0) + (length or 0)
        if min(start or 0, length or 0) < 0 or (dim is not None and end > dim):
            raise ValueError(f"begin {show(starts)} and size {show(sizes)} leave {show(x.shape)}")
        dims.append(length)
    return Spec(x.dtype, tuple(dims))


@define(
    "Slice",
    ["input", "begin: I", "size: J"],
    _slice_shape,
    checked=True,
    types={"I": INDICES, "J": INDICES},
)
def SLICE(x: Array, begin: Array, size: Array) -> Any:
    return x[_box(begin, size)]


def _box(begin: Array, size: Array) -> Key:
    bounds = zip(begin.tolist(), size.tolist())
    return tuple(builtins.slice(start, None if n == -1 else start + n) for start, n in bounds)


@SLICE.set_lowering
def _slice_lowering(x: Any, begin: Any, size: Array) -> Any:
    if isinstance(begin, np.ndarray) or -1 in size.tolist():
        return x[_box(begin, size)]
    message = f"begin {{}} and size {show(tuple(size.tolist()))} leave {show(x.shape)}"
    refuse((begin < 0) | (begin > np.subtract(x.shape, size)), message, begin)
    return lax.dynamic_slice(x, list(begin), size.tolist())


@SLICE.set_gradient
def _slice_gradient(step: Step, grad: Tensor) -> Gradients:
    x, begin, _ = step.inputs
    return dispatch(SLICE_GRAD, (shape_input(x), grad, begin)), None, None


@define(
    "SliceGrad",
    ["shape", "dy", "begin"],
    lambda shape, grad, begin: Spec(grad.dtype, shape.as_shape()),
    fresh=True,
    lowering=lambda shape, grad, begin: lax.dynamic_update_slice(
        jnp.zeros(shape.tolist(), grad.dtype), grad, list(begin)
    ),
)
def SLICE_GRAD(shape: Array, grad: Array, begin: Array) -> Array:
    result = np.zeros(shape.tolist(), grad.dtype)
    result[_box(begin, np.array(grad.shape))] = grad
    return result


@SLICE_GRAD.set_gradient
def _slice_grad_gradient(step: Step, grad: Tensor) -> Gradients:
    return None, slice_(grad, step.inputs[2], shape_of(step.inputs[1])), None


def slice_(
    input_: TensorLike, begin: IndexLike, size: IndexLike, name: str | None = None
) -> Tensor:
    """The box of this size that starts at `begin`. A size of -1 reaches to the end."""
    return dispatch(SLICE, (as_tensor(input_), as_indices(begin), as_indices(size)), name=name)


def strided_slice(
    input_: TensorLike,
    begin: Sequence[Any],
    end: Sequence[Any],
    strides: Sequence[Any] | None = None,
    begin_mask: int = 0,
    end_mask: int = 0,
    ellipsis_mask: int = 0,
    new_axis_mask: int = 0,
    shrink_axis_mask: int = 0,
    *,
    name: str | None = None,
) -> Tensor:
    """A subscript spelled as vectors and bit masks."""
    key: list[Any] = []
    for position in range(len(begin)):
        bit = 1 << position
        if (ellipsis_mask | new_axis_mask) & bit:
            key.append(Ellipsis if ellipsis_mask & bit else None)
        elif shrink_axis_mask & bit:
            key.append(begin[position])
        else:
            start = None if begin_mask & bit else begin[position]
            stop = None if end_mask & bit else end[position]
            key.append(builtins.slice(start, stop, None if strides is None else strides[position]))
    return subscript(as_tensor(input_), tuple(key), name)
