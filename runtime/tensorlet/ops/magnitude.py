# SPDX-License-Identifier: Apache-2.0
"""Sign, absolute value, and the parts of complex numbers.

Inside the backward pass a complex gradient is held conjugated, so that the rules of holomorphic
ops read as they do for real numbers. `GradientTape` conjugates at its boundary.
"""

from __future__ import annotations

import numpy as np

from tensorlet.core import dtypes
from tensorlet.core.convert import as_tensor
from tensorlet.core.dtypes import COMPLEX, FLOATS, NUMBERS, REALS, Array, DType
from tensorlet.core.tensor import Tensor
from tensorlet.core.types import NumericLike
from tensorlet.core.xla import jnp, lax, portable
from tensorlet.ops.arithmetic import divide_no_nan
from tensorlet.ops.basic import cast
from tensorlet.ops.creation import zeros_like
from tensorlet.ops.documenting import UNARY, document
from tensorlet.ops.elementwise import binary, unary
from tensorlet.ops.logic import is_inf, select

_COMPLEX_OF = {dtypes.float32: dtypes.complex64, dtypes.float64: dtypes.complex128}


def _real_dtype(dtype: DType) -> DType:
    return dtype.real_dtype


def _from_parts(real_part: Array, imaginary_part: Array) -> Array:
    shape = np.broadcast(real_part, imaginary_part).shape
    result = np.empty(shape, np.promote_types(real_part.dtype, np.complex64))
    result.real, result.imag = real_part, imaginary_part
    return result


_complex = binary(
    "Complex",
    _from_parts,
    _COMPLEX_OF,
    (lambda g, x, y, z: real(g), lambda g, x, y, z: -imag(g)),
    _COMPLEX_OF.__getitem__,
    lowering=lambda x, y: lax.complex(*jnp.broadcast_arrays(x, y)),
)
_real = unary(
    "Real", portable(lambda xp, x: x.real), COMPLEX, lambda g, x, y: cast(g, x.dtype), _real_dtype
)
_imag = unary(
    "Imag", portable(lambda xp, x: x.imag), COMPLEX, lambda g, x, y: _complex(0, -g), _real_dtype
)
_conj = unary("Conj", np.conjugate, COMPLEX, lambda g, x, y: conj(g))


def complex_(real: NumericLike, imag: NumericLike, name: str | None = None) -> Tensor:
    """Complex numbers from their two parts."""
    return _complex(real, imag, name)


def real(input: NumericLike, name: str | None = None) -> Tensor:
    """The real part."""
    x = as_tensor(input)
    return _real(x, name) if x.dtype.is_complex else x


def imag(input: NumericLike, name: str | None = None) -> Tensor:
    """The imaginary part."""
    x = as_tensor(input)
    return _imag(x, name) if x.dtype.is_complex else zeros_like(x)


def conj(x: NumericLike, name: str | None = None) -> Tensor:
    """The complex conjugate."""
    tensor = as_tensor(x)
    return _conj(tensor, name) if tensor.dtype.is_complex else tensor


def _abs_rule(grad: Tensor, x: Tensor, magnitude: Tensor) -> Tensor:
    if not x.dtype.is_complex:
        return grad * sign(x)
    return cast(divide_no_nan(grad, magnitude), x.dtype) * conj(x)


sign = unary("Sign", np.sign, REALS, lambda g, x, y: zeros_like(x))
abs_ = unary("Abs", np.absolute, NUMBERS, _abs_rule, _real_dtype)


def direction(x: Tensor, length: Tensor) -> Tensor:
    """A component over its vector's length: 0 at the origin, and its sign if it is infinite."""
    return select(is_inf(x), sign(x), divide_no_nan(x, length))


hypot = binary(
    "Hypot",
    np.hypot,
    FLOATS,
    (lambda g, x, y, z: g * direction(x, z), lambda g, x, y, z: g * direction(y, z)),
)


document(
    abs_, "abs", "Returns the absolute value. Its slope at 0 is 0.", UNARY, ("[-3, 4]", "[3, 4]")
)
