# SPDX-License-Identifier: Apache-2.0
"""Gives tensors and variables their Python operators."""

from __future__ import annotations

import functools
from types import FunctionType
from typing import Any

import numpy as np

from tensorlet.core import shapes
from tensorlet.core.convert import as_pair
from tensorlet.core.tensor import Operand, Tensor
from tensorlet.ops import arithmetic, logic, magnitude, masking, products, slicing, transcendental
from tensorlet.ops.creation import constant
from tensorlet.ops.elementwise import Binary
from tensorlet.ops.variable import Variable


def _naming(function: Any, name: str) -> Any:
    """A copy of `function` with another default name. A wrapper would slow every small op."""
    code, closure = function.__code__, function.__closure__
    defaults = (*function.__defaults__[:-1], name)
    return FunctionType(code, function.__globals__, argdefs=defaults, closure=closure)


def _reflected(function: Binary) -> Any:
    return lambda y, x: function(x, y)


def _logical_or_bitwise(logical: Binary, bitwise: Binary) -> Binary:
    def apply(x: Any, y: Any, name: str | None = None) -> Tensor:
        x, y = as_pair(x, y)
        return (logical if x.dtype.is_bool else bitwise)(x, y, name)

    return apply


def _invert(x: Operand) -> Tensor:
    return logic.logical_not(x) if x.dtype.is_bool else logic.invert(x)


def _round(x: Operand, ndigits: int | None = None) -> Tensor:
    scale = 10 ** (ndigits or 0)
    return arithmetic.round_(x * scale) / scale if ndigits else arithmetic.round_(x)


def _equality(compare: Binary, when_unlike: bool) -> Any:
    def apply(x: Operand, y: Any) -> Any:
        if y is None:
            return when_unlike
        x, y = as_pair(x, y)
        try:
            shapes.broadcast(x._dims, y._dims)
        except ValueError:
            return constant(when_unlike)
        return compare(x, y)

    return apply


def _getitem(x: Operand, key: Any) -> Tensor:
    if isinstance(key, (Operand, np.ndarray)) and key.dtype == np.bool_:
        return masking.boolean_mask(x, key)
    result = slicing.subscript(x._to_tensor(), key)
    if isinstance(x, Variable):
        result.assign = functools.partial(x._assign_slice, key)
    return result


_REFLECTABLE: dict[str, Any] = {
    "add": _naming(arithmetic.add, "add"),
    "sub": _naming(arithmetic.subtract, "sub"),
    "mul": _naming(arithmetic.multiply, "mul"),
    "truediv": arithmetic.truediv,
    "floordiv": _naming(arithmetic.floordiv, "floordiv"),
    "mod": _naming(arithmetic.floormod, "mod"),
    "pow": _naming(transcendental.pow_, "pow"),
    "matmul": _naming(products.matmul, "matmul"),
    "and": _logical_or_bitwise(logic.logical_and, logic.bitwise_and),
    "or": _logical_or_bitwise(logic.logical_or, logic.bitwise_or),
    "xor": _logical_or_bitwise(logic.logical_xor, logic.bitwise_xor),
}
_OTHERS: dict[str, Any] = {
    "lt": logic.less,
    "le": logic.less_equal,
    "gt": logic.greater,
    "ge": logic.greater_equal,
    "eq": _equality(logic.equal, False),
    "ne": _equality(logic.not_equal, True),
    "neg": arithmetic.negative,
    "abs": magnitude.abs_,
    "invert": _invert,
    "round": _round,
    "getitem": _getitem,
}


def install() -> None:
    for name, function in {**_REFLECTABLE, **_OTHERS}.items():
        setattr(Operand, f"__{name}__", function)
    for name, function in _REFLECTABLE.items():
        setattr(Operand, f"__r{name}__", _reflected(function))
