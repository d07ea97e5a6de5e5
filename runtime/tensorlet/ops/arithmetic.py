# SPDX-License-Identifier: Apache-2.0
"""Arithmetic, rounding, and the larger or smaller of two."""

from __future__ import annotations

import functools
import operator
import typing
from collections.abc import Sequence
from typing import Any

import numpy as np

from tensorlet.core import dtypes, shapes
from tensorlet.core.convert import as_pair, as_tensor, as_tensors
from tensorlet.core.dispatch import dispatch
from tensorlet.core.dtypes import FLOATS, INEXACT, NUMBERS, REALS, Array
from tensorlet.core.registry import Gradients, Kernel, Step, define
from tensorlet.core.spec import Spec
from tensorlet.core.tensor import Operand, Tensor
from tensorlet.core.types import NumericLike
from tensorlet.core.xla import jnp, lax, portable, refuse
from tensorlet.ops.basic import cast
from tensorlet.ops.documenting import BINARY, UNARY, document
from tensorlet.ops.elementwise import AnyBinary, Binary, BinaryRule, binary, unary
from tensorlet.ops.logic import is_nan, select
from tensorlet.ops.precision import accumulates_in_single


def _as_terms(x: Any, y: Any) -> tuple[Tensor, Tensor]:
    """TensorFlow's addition leaves it to the op to refuse a second term of the wrong kind."""
    try:
        return as_pair(x, y)
    except TypeError:
        if isinstance(y, Operand):
            raise
        return as_tensor(x), as_tensor(y)


_ADDABLE = NUMBERS | {dtypes.string, dtypes.variant}
add = typing.cast(
    AnyBinary,
    binary(
        "AddV2",
        np.add,
        _ADDABLE,
        (lambda g, x, y, z: g,) * 2,
        convert=_as_terms,
        lowering=operator.add,  # Lists add too.
    ),
)
subtract = binary("Sub", np.subtract, NUMBERS, (lambda g, x, y, z: g, lambda g, x, y, z: -g))
multiply = binary("Mul", np.multiply, NUMBERS, (lambda g, x, y, z: g * y, lambda g, x, y, z: g * x))
realdiv = binary(
    "RealDiv", np.divide, INEXACT, (lambda g, x, y, z: g / y, lambda g, x, y, z: -(g / y) * z)
)
negative = unary("Neg", np.negative, NUMBERS, lambda g, x, y: -g)
square = unary("Square", np.square, NUMBERS, lambda g, x, y: g * (x + x))
reciprocal = unary("Reciprocal", np.reciprocal, INEXACT, lambda g, x, y: multiply_no_nan(-y * y, g))

floor = unary("Floor", np.floor, FLOATS)
ceil = unary("Ceil", np.ceil, FLOATS)
rint = unary("Rint", np.rint, FLOATS)
round_ = unary("Round", portable(lambda xp, x: xp.round(x)), REALS)


def truediv(x: NumericLike, y: NumericLike, name: str | None = None) -> Tensor:
    """`x / y`. Integers of up to 16 bits are divided as float32, and wider ones as float64."""
    x, y = as_pair(x, y)
    dtype = x.dtype
    if dtype is not y.dtype:
        raise TypeError(f"x and y must have the same dtype, not {dtype.name} and {y.dtype.name}")
    if dtype.is_integer:
        wide = dtypes.float32 if dtype.size <= 2 else dtypes.float64
        x, y = cast(x, wide), cast(y, wide)
    return realdiv(x, y, name or "truediv")


_BY_ZERO = "Integer division by zero"


def _division(
    name: str, divide: Kernel, rules: tuple[BinaryRule, BinaryRule] | None = None
) -> Binary:
    """Registers `divide(xp, x, y)`, which numpy and XLA would both let divide integers by zero."""

    def kernel(x: Array, y: Array) -> Any:
        result = divide(np, x, y)
        if y.dtype.kind != "f" and result.size and not y.all():
            raise ValueError(_BY_ZERO)
        return result

    def lowering(x: Any, y: Any) -> Any:
        if y.dtype.kind != "f" and x.size:
            refuse(y == 0, _BY_ZERO)
        # Otherwise XLA multiplies by the reciprocal, which can fall short of a whole quotient.
        return divide(jnp, *lax.optimization_barrier(jnp.broadcast_arrays(x, y)))

    return binary(name, kernel, REALS, rules, lowering=lowering)


floordiv = _division(
    "FloorDiv", lambda xp, x, y: xp.floor(x / y) if x.dtype.kind == "f" else x // y
)
floormod = _division(
    "FloorMod",
    lambda xp, x, y: xp.mod(x, y),
    (lambda g, x, y, z: g, lambda g, x, y, z: -g * floordiv(x, y)),
)


def zero_where(xp: Any, condition: Any, values: Any) -> Any:
    """For portable kernels: `values` with zeros in places, in the same dtype."""
    if xp is np and not np.count_nonzero(condition):  # Far quicker than choosing.
        return values
    return xp.where(condition, values.dtype.type(0), values)


divide_no_nan: Binary = binary(
    "DivNoNan",
    portable(lambda xp, x, y: zero_where(xp, y == 0, x / y)),
    INEXACT,
    (lambda g, x, y, z: divide_no_nan(g, y), lambda g, x, y, z: -g * divide_no_nan(z, y)),
)
multiply_no_nan: Binary = binary(
    "MulNoNan",
    portable(lambda xp, x, y: zero_where(xp, y == 0, x * y)),
    INEXACT,
    (lambda g, x, y, z: multiply_no_nan(g, y), lambda g, x, y, z: multiply_no_nan(x, g)),
)


def reciprocal_no_nan(x: NumericLike, name: str | None = None) -> Tensor:
    """`1 / x`, and 0 where `x` is 0."""
    tensor = as_tensor(x)
    return divide_no_nan(1, tensor, name)


def squared_difference(x: NumericLike, y: NumericLike, name: str | None = None) -> Tensor:
    """`(x - y) ** 2`."""
    return square(subtract(x, y), name)


def scalar_mul(scalar: NumericLike, x: NumericLike, name: str | None = None) -> Tensor:
    """`scalar * x`, where `scalar` must have rank 0."""
    scalar, x = as_pair(scalar, x)
    scalar.shape.assert_has_rank(0)
    return multiply(scalar, x, name)


# At a tie the whole gradient goes to x, as in TensorFlow; a NaN takes the gradient with it.
maximum = binary(
    "Maximum",
    np.maximum,
    REALS,
    (
        lambda g, x, y, z: select((x >= y) | is_nan(x), g, 0),
        lambda g, x, y, z: select((x >= y) | is_nan(x), 0, g),
    ),
)
minimum = binary(
    "Minimum",
    np.minimum,
    REALS,
    (
        lambda g, x, y, z: select((x <= y) | is_nan(x), g, 0),
        lambda g, x, y, z: select((x <= y) | is_nan(x), 0, g),
    ),
)


def _add_n_shape(*terms: Spec) -> Spec:
    return Spec(terms[0].dtype, functools.reduce(shapes.merge, [term.shape for term in terms]))


@define("AddN", ["inputs: N * T"], _add_n_shape, types={"T": NUMBERS}, checked=True)
@accumulates_in_single
@portable
def ADD_N(xp: Any, *terms: Array) -> Any:
    return functools.reduce(xp.add, terms)


@ADD_N.set_gradient
def _add_n_gradient(step: Step, grad: Tensor) -> Gradients:
    return [grad] * len(step.inputs)


def add_n(inputs: Sequence[NumericLike], name: str | None = None) -> Tensor:
    """The sum of tensors of one shape."""
    terms = as_tensors(inputs)
    if not terms:
        raise ValueError("add_n needs at least one tensor")
    return dispatch(ADD_N, terms, name=name)


document(add, "add", "Returns `x + y`.", BINARY, ("[1, 2], 10", "[11, 12]"))
document(subtract, "subtract", "Returns `x - y`.", BINARY, ("[1, 2], 10", "[-9, -8]"))
document(multiply, "multiply", "Returns `x * y`.", BINARY, ("[1, 2], 10", "[10, 20]"))
document(square, "square", "Returns `x * x`.", UNARY, ("[-3, 4]", "[9, 16]"))
document(
    maximum,
    "maximum",
    "Returns the larger of two. At a tie, `x` gets the gradient.",
    BINARY,
    ("[1, 5], 3", "[3, 5]"),
)
document(
    minimum,
    "minimum",
    "Returns the smaller of two. At a tie, `x` gets the gradient.",
    BINARY,
    ("[1, 5], 3", "[1, 3]"),
)
