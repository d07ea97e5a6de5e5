# SPDX-License-Identifier: Apache-2.0
"""Ops that make tensors from nothing but a description."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from tensorlet.core import dtypes
from tensorlet.core.convert import as_indices, as_tensor
from tensorlet.core.dispatch import dispatch
from tensorlet.core.dtypes import INDICES, Array, DType, as_dtype
from tensorlet.core.registry import Gradients, Step, define
from tensorlet.core.shapes import TensorShape
from tensorlet.core.spec import Opaque, Spec, like_first
from tensorlet.core.tensor import EagerTensor, Operand, Tensor
from tensorlet.core.types import DTypeLike, NumericLike, ShapeLike, TensorLike
from tensorlet.core.xla import jnp, portable
from tensorlet.ops.basic import cast, placed, reshape, shape_input, shape_of
from tensorlet.ops.broadcasting import unbroadcast


def constant(
    value: TensorLike,
    dtype: DTypeLike | None = None,
    shape: ShapeLike | None = None,
    name: str = "Const",
) -> Tensor:
    """Returns a tensor with a copy of a value.

    Args:
        value: A number, a string, an array, or nested lists. Python floats become float32, and
            integers int32.
        dtype: The dtype, if the default is not wanted.
        shape: A shape that a scalar fills, or that other values are reshaped to.

    >>> tf.constant([1, 2], tf.float32).numpy().tolist()
    [1.0, 2.0]
    """
    wanted = None if dtype is None else as_dtype(dtype)
    tensor = as_tensor(value, wanted)
    if wanted is not None and tensor.dtype is not wanted:
        raise TypeError(f"Expected a {wanted.name} tensor, but got a {tensor.dtype.name} one")
    if shape is not None:
        dims: Any = TensorShape(shape).as_list()
        array = tensor._fetch()
        if array.size not in (1, math.prod(dims)):
            raise TypeError(f"{array.size} elements cannot make a constant of shape {dims}")
        if isinstance(value, Operand) and array.size > 1:
            return reshape(tensor, dims, name)
        tensor = EagerTensor(np.resize(array, dims))
    return tensor if tensor is value else placed(tensor, name)


def _fill_shape(dims: Spec, value: Spec) -> Spec:
    value.scalar("value")
    return Spec(value.dtype, dims.as_shape())


@define(
    "Fill",
    ["dims: I", "value"],
    _fill_shape,
    types={"I": INDICES},
    lowering=lambda dims, value: jnp.full(dims.tolist(), value),
)
def FILL(dims: Array, value: Array) -> Array:
    if value.ndim:
        raise ValueError("value must be a scalar")
    result = np.empty(dims.tolist(), value.dtype)
    result[...] = value
    return result


@FILL.set_gradient
def _fill_gradient(step: Step, grad: Tensor) -> Gradients:
    return None, unbroadcast(grad, step.inputs[1])


def fill(dims: ShapeLike, value: TensorLike, name: str | None = None) -> Tensor:
    """Returns a tensor whose elements are all alike.

    Args:
        dims: The size of each dimension.
        value: A scalar, which also gives the dtype.

    >>> tf.fill([2], 7).numpy().tolist()
    [7, 7]
    """
    return dispatch(FILL, (as_indices(dims), as_tensor(value)), name=name)


def zero_of(dtype: DType) -> Tensor:
    return EagerTensor(np.array(b"" if dtype is dtypes.string else 0, dtype._numpy))


def one_of(dtype: DType) -> Tensor:
    if dtype is dtypes.string:
        raise TypeError("There is no string that stands for one")
    return EagerTensor(np.array(1, dtype._numpy))


def zeros(shape: ShapeLike, dtype: DTypeLike = dtypes.float32, name: str | None = None) -> Tensor:
    """Returns a tensor of zeros.

    Args:
        shape: The size of each dimension.
        dtype: The dtype of the elements.

    >>> tf.zeros([2, 1]).numpy().tolist()
    [[0.0], [0.0]]
    """
    return fill(shape, zero_of(as_dtype(dtype)), name or "zeros")


def ones(shape: ShapeLike, dtype: DTypeLike = dtypes.float32, name: str | None = None) -> Tensor:
    """Returns a tensor of ones.

    Args:
        shape: The size of each dimension.
        dtype: The dtype of the elements.

    >>> tf.ones([3], tf.int32).numpy().tolist()
    [1, 1, 1]
    """
    return fill(shape, one_of(as_dtype(dtype)), name or "ones")


@define("ZerosLike", ["x"], like_first, differentiable=False, fresh=True)
@portable
def ZEROS_LIKE(xp: Any, x: Any) -> Any:
    if isinstance(x, Opaque):
        return x.zeros_like()
    return np.full(x.shape, b"", object) if x.dtype.kind == "O" else xp.zeros(x.shape, x.dtype)


def zeros_like(
    input: TensorLike, dtype: DTypeLike | None = None, name: str | None = None
) -> Tensor:
    """Returns zeros in the shape of another tensor.

    Args:
        input: The tensor whose shape is taken.
        dtype: The default is that of `input`.

    >>> tf.zeros_like([3, 4]).numpy().tolist()
    [0, 0]
    """
    tensor = as_tensor(input)
    if dtype is None:
        return dispatch(ZEROS_LIKE, (tensor,), name=name or "zeros_like")
    return zeros(shape_of(tensor), dtype, name or "zeros_like")


def ones_like(input: TensorLike, dtype: DTypeLike | None = None, name: str | None = None) -> Tensor:
    """Returns ones in the shape of another tensor.

    Args:
        input: The tensor whose shape is taken.
        dtype: The default is that of `input`.

    >>> tf.ones_like([3, 4], tf.float32).numpy().tolist()
    [1.0, 1.0]
    """
    tensor = as_tensor(input)
    one = one_of(tensor.dtype if dtype is None else as_dtype(dtype))
    return dispatch(FILL, (shape_input(tensor), one), name=name or "ones_like")


def _range_length(start: Any, limit: Any, delta: Any) -> int:
    if delta == 0:
        raise ValueError("delta must not be 0")
    if start != limit and (start < limit) != (delta > 0):
        raise ValueError(f"steps of {delta} do not lead from {start} to {limit}")
    if start.dtype.kind == "f":
        return math.ceil(float(abs((limit - start) / delta)))
    return len(range(start, limit, delta))


def _range_shape(start: Spec, limit: Spec, delta: Spec) -> Spec:
    known = [start.scalar("start"), limit.scalar("limit"), delta.scalar("delta")]
    length = None if None in known else _range_length(*np.array(known, start.dtype._numpy))
    return Spec(start.dtype, (length,))


@define(
    "Range",
    ["start: T", "limit: T", "delta: T"],
    _range_shape,
    types={"T": dtypes.REALS},
    differentiable=False,
    checked=True,
)
@portable
def RANGE(xp: Any, start: Array, limit: Array, delta: Array) -> Any:
    steps = xp.arange(_range_length(start, limit, delta), dtype=start.dtype)
    return start + steps * delta


_RANGE_WIDENING = (dtypes.int32, dtypes.int64, dtypes.float16, dtypes.float32, dtypes.float64)


def range_(
    start: NumericLike,
    limit: NumericLike | None = None,
    delta: NumericLike = 1,
    dtype: DTypeLike | None = None,
    name: str = "range",
) -> Tensor:
    """Returns a vector of evenly spaced numbers, as Python's `range` would count them.

    Args:
        start: The first number. If it is given alone, it is the limit, and the first is 0.
        limit: Where to stop. It is not included.
        delta: The step.
        dtype: The default is the widest among the other arguments.

    >>> tf.range(1, 10, 4).numpy().tolist()
    [1, 5, 9]
    """
    bounds = (0, start, delta) if limit is None else (start, limit, delta)
    if dtype is None:
        present = {as_tensor(bound).dtype for bound in bounds}
        dtype = next((each for each in reversed(_RANGE_WIDENING) if each in present), dtypes.int32)
    dtype = as_dtype(dtype)
    return dispatch(RANGE, [cast(as_tensor(bound, dtype), dtype) for bound in bounds], name=name)
