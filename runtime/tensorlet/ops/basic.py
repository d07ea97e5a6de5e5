# SPDX-License-Identifier: Apache-2.0
"""The ops that all others lean on: constants, identity, casts and shapes."""

from __future__ import annotations

import functools
import math
from typing import Any

import numpy as np

from tensorlet.core import dtypes, shapes
from tensorlet.core.context import thread
from tensorlet.core.convert import as_indices, as_tensor
from tensorlet.core.dispatch import dispatch
from tensorlet.core.dtypes import INDICES, Array, DType, as_dtype
from tensorlet.core.errors import UnimplementedError
from tensorlet.core.registry import Gradients, Step, define
from tensorlet.core.shapes import Dims, TensorShape, show, size_of
from tensorlet.core.spec import Spec
from tensorlet.core.tensor import EagerTensor, Operand, Tensor
from tensorlet.core.types import DTypeLike, NumericLike, ShapeLike, TensorLike
from tensorlet.core.xla import portable


@define("Const", [], Spec.of, attrs={"value": "tensor"}, differentiable=False)
def CONST(value: Array) -> Array:
    return value


def placed(tensor: Tensor, name: str | None = None) -> Tensor:
    """A newly made local tensor, moved into the graph or onto the device in scope."""
    context = thread.context
    if type(tensor) is EagerTensor and (context.graph or context.device):
        return dispatch(CONST, (), {"value": tensor._array}, name)
    return tensor


def convert_to_tensor(
    value: TensorLike,
    dtype: DTypeLike | None = None,
    dtype_hint: DTypeLike | None = None,
    name: str | None = None,
) -> Tensor:
    """Returns a value as a tensor. A tensor is returned as it is, and a variable is read.

    Args:
        value: Anything that `tf.constant` takes, or nested lists of tensors.
        dtype: The dtype that the result must have. A tensor is never cast to it.
        dtype_hint: The dtype to use if the value can have it.

    >>> tf.convert_to_tensor([tf.constant(1.0), 2]).numpy().tolist()
    [1.0, 2.0]
    """
    wanted = None if dtype is None else as_dtype(dtype)
    if wanted is None and dtype_hint is not None:
        try:
            return convert_to_tensor(value, dtype_hint, name=name)
        except (TypeError, ValueError):
            pass
    tensor = as_tensor(value, wanted)
    if wanted is not None and tensor.dtype is not wanted:
        raise ValueError(
            f"Tensor conversion requested dtype {wanted.name} for a tensor with dtype "
            f"{tensor.dtype.name}; use tf.cast"
        )
    return tensor if isinstance(value, Operand) else placed(tensor, name)


def _unchanged(x: Any) -> Any:
    return x


def pass_gradient(_step: Step, grad: Tensor) -> Gradients:
    return (grad,)


_AS_IT_IS: dict[str, Any] = {"shape_fn": _unchanged, "elementwise": True, "lowering": _unchanged}
IDENTITY = define("Identity", ["input"], gradient=pass_gradient, **_AS_IT_IS)(_unchanged)
STOP_GRADIENT = define("StopGradient", ["input"], differentiable=False, **_AS_IT_IS)(_unchanged)


def identity(input: TensorLike, name: str | None = None) -> Tensor:
    """A new tensor with the same elements."""
    return dispatch(IDENTITY, (as_tensor(input),), name=name)


def stop_gradient(input: TensorLike, name: str | None = None) -> Tensor:
    """Returns a tensor with the same elements, through which no gradient flows.

    Args:
        input: Any tensor.

    >>> x = tf.Variable(3.0)
    >>> with tf.GradientTape() as tape:
    ...     y = x * tf.stop_gradient(x)
    >>> float(tape.gradient(y, x))
    3.0
    """
    return dispatch(STOP_GRADIENT, (as_tensor(input),), name=name)


def _ensured_shape(x: Spec, shape: Dims) -> Spec:
    return x._replace(shape=shapes.merge(x.shape, shape))


@define(
    "EnsureShape",
    ["input"],
    _ensured_shape,
    attrs={"shape": "shape"},
    gradient=pass_gradient,
    checked=True,
)
@portable
def ENSURE_SHAPE(xp: Any, x: Array, shape: Dims) -> Array:
    return x


def ensure_shape(x: TensorLike, shape: ShapeLike | None, name: str | None = None) -> Tensor:
    """`x`, which must have this shape when it is computed, and is known to have it before."""
    return dispatch(ENSURE_SHAPE, (as_tensor(x),), {"shape": TensorShape(shape)._dims}, name)


def _cast_shape(x: Spec, DstT: DType) -> Spec:
    if DstT not in dtypes.NUMBERS and DstT is not dtypes.bool_:
        raise TypeError(f"cannot cast {x.dtype.name} to {DstT.name}")
    keeps_value = x.value is not None and x.dtype is dtypes.int32 and DstT is dtypes.int64
    return Spec(DstT, x.shape, x.value if keeps_value else None)


@define(
    "Cast",
    ["x: T"],
    _cast_shape,
    attrs={"DstT": "type"},
    types={"T": dtypes.NUMBERS | {dtypes.bool_}},
    elementwise=True,
)
@portable
def CAST(xp: Any, x: Array, DstT: DType) -> Array:
    if x.dtype.kind == "c" and not (DstT.is_complex or DstT.is_bool):
        x = x.real
    return x != 0 if DstT.is_bool else x.astype(DstT._numpy)


@CAST.set_gradient
def _cast_gradient(step: Step, grad: Tensor) -> Gradients:
    source = step.inputs[0].dtype
    flows = source in dtypes.INEXACT and grad.dtype in dtypes.INEXACT
    return (cast(grad, source) if flows else None,)


def cast(x: NumericLike, dtype: DTypeLike, name: str | None = None) -> Tensor:
    """Returns a tensor in another dtype. Floats become integers by rounding toward zero.

    Args:
        x: Numbers or booleans.
        dtype: The dtype of the result.

    >>> tf.cast([1.9, -1.9], tf.int32).numpy().tolist()
    [1, -1]
    """
    tensor, target = as_tensor(x), as_dtype(dtype)
    if tensor.dtype is target:
        return tensor
    if dtypes.string in (tensor.dtype, target):
        raise UnimplementedError(f"Cast {tensor.dtype.name} to {target.name} is not supported")
    return dispatch(CAST, (tensor,), {"DstT": target}, name)


def _shape_shape(x: Spec, out_type: DType) -> Spec:
    if x.shape is None:
        return Spec(out_type, (None,))
    return Spec(out_type, (len(x.shape),), np.array(x.shape, object))


@define("Shape", ["input"], _shape_shape, attrs={"out_type": "type"}, differentiable=False)
@portable
def SHAPE(xp: Any, x: Array, out_type: DType) -> Array:
    return np.array(x.shape, out_type._numpy)


def _size_shape(x: Spec, out_type: DType) -> Spec:
    return Spec(out_type, (), np.array(size_of(x.shape), object))


@define("Size", ["input"], _size_shape, attrs={"out_type": "type"}, differentiable=False)
@portable
def SIZE(xp: Any, x: Array, out_type: DType) -> Array:
    return np.array(x.size, out_type._numpy)


def shape(input: TensorLike, out_type: DTypeLike | None = None, name: str | None = None) -> Tensor:
    """Returns the shape as a tensor. Unlike `x.shape`, it has every size also in a traced function.

    Args:
        input: Any tensor.
        out_type: `tf.int32`, the default, or `tf.int64`.

    >>> tf.shape(tf.zeros([2, 3])).numpy().tolist()
    [2, 3]
    """
    attrs = {"out_type": as_dtype(out_type or dtypes.int32)}
    return dispatch(SHAPE, (as_tensor(input),), attrs, name)


def size(input: TensorLike, out_type: DTypeLike | None = None, name: str | None = None) -> Tensor:
    """The number of elements."""
    attrs = {"out_type": as_dtype(out_type or dtypes.int32)}
    return dispatch(SIZE, (as_tensor(input),), attrs, name)


def rank(input: TensorLike, name: str | None = None) -> Tensor:
    """The number of dimensions."""
    return size(shape(input), name=name)


def shape_of(x: Operand) -> Any:
    """The shape, to pass to another op: a tuple if it is known, else a tensor."""
    dims = x._dims
    return shape(x) if dims is None or None in dims else dims


def shape_input(x: Operand) -> Tensor:
    """`shape_of` as an op's input."""
    dims = x._dims
    return shape(x) if dims is None or None in dims else known_shape(dims)


known_shape = functools.lru_cache(maxsize=256)(as_indices)


def dims_of(x: Tensor, why: str) -> list[Any]:
    """Each dimension as an integer if it is known, else as a tensor. The rank must be known."""
    if x._dims is None:
        raise ValueError(f"{why} needs a tensor of known rank; use tf.ensure_shape to state it")
    return [shape(x)[axis] if dim is None else dim for axis, dim in enumerate(x._dims)]


def _reshape_shape(x: Spec, shape: Spec) -> Spec:
    asked, have = shape.integers(), size_of(x.shape)
    if shape.shape is not None and len(shape.shape) > 1:
        raise ValueError(f"a shape must be a vector, not a tensor of shape {show(shape.shape)}")
    if asked is None:
        return Spec(x.dtype, None)
    if asked.count(-1) > 1 or any(dim is not None and dim < -1 for dim in asked):
        raise ValueError(f"in {show(asked)}, one size may be -1 and the rest must be >= 0")
    stated = size_of(tuple(dim for dim in asked if dim != -1))
    rest = None
    if have is not None and stated is not None:
        rest = have // stated if stated and -1 in asked else 1
        if stated * rest != have:
            raise ValueError(f"cannot reshape a tensor with {have} values to {show(asked)}")
        if not stated:
            rest = _free_dimension_of_empty(x.shape, asked)
    return Spec(x.dtype, tuple(rest if dim == -1 else dim for dim in asked))


def _free_dimension_of_empty(have: Any, asked: Any) -> int:
    """Any size would do for -1 beside a 0, so it is chosen as if the zeros were not there."""
    return int(math.prod(filter(None, have)) // abs(math.prod(filter(None, asked))))


@define("Reshape", ["tensor", "shape: I"], _reshape_shape, types={"I": INDICES})
@portable
def RESHAPE(xp: Any, x: Array, shape: Array) -> Array:
    dims = shape.tolist()
    if shape.ndim != 1 or (dims and min(dims) < -1) or not x.size:
        dims = _reshape_shape(Spec.of(x), Spec.of(shape)).shape
    return x.reshape(dims)


@RESHAPE.set_gradient
def reshape_gradient(step: Step, grad: Tensor) -> Gradients:
    """The gradient of any op that only changes the shape of its first input."""
    return [reshape(grad, shape_input(step.inputs[0]))] + [None] * (len(step.inputs) - 1)


def reshape(tensor: TensorLike, shape: ShapeLike, name: str | None = None) -> Tensor:
    """Returns the same elements, row by row, in another shape.

    Args:
        tensor: Any tensor.
        shape: The new sizes. One may be -1, which stands for whatever is left.

    >>> tf.reshape(tf.range(4), [2, -1]).numpy().tolist()
    [[0, 1], [2, 3]]
    """
    dims = as_indices(shape)
    if dims._dims == ():
        raise ValueError("The shape for Reshape must be a vector, not a scalar: use [size]")
    return dispatch(RESHAPE, (as_tensor(tensor), dims), name=name)
