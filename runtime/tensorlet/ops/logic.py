# SPDX-License-Identifier: Apache-2.0
"""Comparisons, boolean and bitwise ops, and element-wise selection."""

from __future__ import annotations

from typing import Any, cast

import numpy as np

from tensorlet.core import dtypes, shapes
from tensorlet.core.convert import as_pair, as_tensor
from tensorlet.core.dispatch import dispatch
from tensorlet.core.dtypes import FLOATS, INTEGERS, REALS, VALUES, Array, DType
from tensorlet.core.registry import Gradients, Step, define
from tensorlet.core.spec import Spec
from tensorlet.core.tensor import Tensor
from tensorlet.core.types import TensorLike
from tensorlet.core.xla import jnp
from tensorlet.ops.broadcasting import unbroadcast
from tensorlet.ops.documenting import BINARY, document
from tensorlet.ops.elementwise import AnyBinary, binary, unary
from tensorlet.ops.tiles import in_tiles

_BOOL = {dtypes.bool_}
_MANY = 4096
_BITS: dict[int, Any] = {size: np.dtype(f"i{size}") for size in (1, 2, 4, 8)}


def _boolean(_dtype: DType) -> DType:
    return dtypes.bool_


equal = cast(AnyBinary, binary("Equal", np.equal, VALUES, result=_boolean))
not_equal = cast(AnyBinary, binary("NotEqual", np.not_equal, VALUES, result=_boolean))
less = binary("Less", np.less, REALS, result=_boolean)
less_equal = binary("LessEqual", np.less_equal, REALS, result=_boolean)
greater = binary("Greater", np.greater, REALS, result=_boolean)
greater_equal = binary("GreaterEqual", np.greater_equal, REALS, result=_boolean)

is_nan = unary("IsNan", np.isnan, FLOATS, result=_boolean)
is_inf = unary("IsInf", np.isinf, FLOATS, result=_boolean)
is_finite = unary("IsFinite", np.isfinite, FLOATS, result=_boolean)

logical_not = unary("LogicalNot", np.logical_not, _BOOL)
logical_and = binary("LogicalAnd", np.logical_and, _BOOL)
logical_or = binary("LogicalOr", np.logical_or, _BOOL)
logical_xor = binary("LogicalXor", np.logical_xor, _BOOL)

invert = unary("Invert", np.invert, INTEGERS)
bitwise_and = binary("BitwiseAnd", np.bitwise_and, INTEGERS)
bitwise_or = binary("BitwiseOr", np.bitwise_or, INTEGERS)
bitwise_xor = binary("BitwiseXor", np.bitwise_xor, INTEGERS)
left_shift = binary("LeftShift", np.left_shift, INTEGERS)
right_shift = binary("RightShift", np.right_shift, INTEGERS)


def kept_where(condition: Array, values: Array) -> Any:
    """For kernels: real `values`, and zero where the condition does not hold."""
    # Multiplying the bits zeroes even an infinity, and is far quicker than np.where.
    bits = values.view(_BITS[values.itemsize])
    kept = condition.view(_BITS[1]).astype(bits.dtype)
    if kept.shape != bits.shape:
        return (kept * bits).view(values.dtype)
    kept *= bits
    return kept.view(values.dtype)


def _select_shape(condition: Spec, x: Spec, y: Spec) -> Spec:
    return Spec(x.dtype, shapes.broadcast(condition.shape, shapes.broadcast(x.shape, y.shape)))


@in_tiles
def _blend(condition: Array, x: Array, y: Array) -> Any:
    """np.where without a branch for each element, which the processor would often mispredict."""
    of_x, of_y = x.view(_BITS[x.itemsize]), y.view(_BITS[y.itemsize])
    return (((of_x ^ of_y) * condition.view(_BITS[1]).astype(of_x.dtype)) ^ of_y).view(x.dtype)


@define(
    "SelectV2",
    ["condition: bool", "t: T", "e: T"],
    _select_shape,
    elementwise=True,
    lowering=lambda *arrays: jnp.where(*arrays),
)
def SELECT(condition: Array, x: Array, y: Array) -> Any:
    if condition.size < _MANY or x.dtype.kind not in "fiu":
        return np.where(condition, x, y)
    # Many conditions guard against what is rare.
    if not condition.any() and y.shape == np.broadcast_shapes(condition.shape, x.shape, y.shape):
        return y
    return _blend(condition, x, y)


@SELECT.set_gradient
def _select_gradient(step: Step, grad: Tensor) -> Gradients:
    condition, x, y = step.inputs
    return (
        None,
        unbroadcast(select(condition, grad, 0), x) if step.needs[1] else None,
        unbroadcast(select(condition, 0, grad), y) if step.needs[2] else None,
    )


def select(condition: TensorLike, x: TensorLike, y: TensorLike, name: str | None = None) -> Tensor:
    """`x` where the condition holds and `y` elsewhere, all three broadcast together."""
    return dispatch(SELECT, (as_tensor(condition), *as_pair(x, y)), name=name)


document(
    equal, "equal", "Returns `x == y` for each element.", BINARY, ("[1, 2], 2", "[False, True]")
)
