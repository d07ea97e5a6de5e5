# SPDX-License-Identifier: Apache-2.0
"""Tensors that stand for what would be a Python value if the function ran eagerly.

A Python number that a branch or loop changes has to become a tensor. Remembering that it was one
lets `is` and `isinstance` answer as Python would, and lets an overflow be an error: Python's
integers do not wrap around.
"""

from __future__ import annotations

import functools
import operator
from collections.abc import Callable
from typing import Any, NoReturn, TypeVar

import numpy as np

from tensorlet.core import dtypes
from tensorlet.core.convert import as_tensors
from tensorlet.core.dispatch import dispatch
from tensorlet.core.dtypes import Array, DType
from tensorlet.core.errors import OperatorNotAllowedInGraphError
from tensorlet.core.registry import define
from tensorlet.core.spec import Spec
from tensorlet.core.tensor import Tensor
from tensorlet.core.xla import Unsupported, jnp, refuse
from tensorlet.graph.ir.origin import user_line
from tensorlet.graph.tracing.effects import Assert
from tensorlet.graph.tracing.symbolic import SymbolicTensor
from tensorlet.ops.basic import cast

_T = TypeVar("_T")

_PYTHON_TYPES = frozenset({bool, int, float, complex, str, bytes})
_UNKNOWN_TEXT = "<a value that a tensor decides>"
_ARITHMETIC = ("add", "sub", "mul", "pow", "lshift", "rshift")
_DIVISIONS = ("truediv", "floordiv", "mod")
_UNARY = ("neg", "abs", "invert")
_RANGES = {dtype: range(dtype.min, dtype.max + 1) for dtype in dtypes.INTEGERS}
_EXACT: dict[str, Callable[..., Any]] = {
    **{name: getattr(operator, name) for name in (*_ARITHMETIC, *_UNARY)},
    # Anything larger overflows too, and might take for ever to compute.
    "pow": lambda base, power: base ** (power if abs(base) < 2 else min(power, 64)),
    "lshift": lambda value, bits: value << min(bits, 64),
    "int": int,
}

_IN_FLOATS: dict[str, Callable[..., Any]] = {
    **{name: _EXACT[name] for name in ("add", "sub", "mul", "neg", "abs")},
    "invert": functools.partial(operator.sub, -1),
    "int": operator.pos,
}


class ChosenTensor(SymbolicTensor):
    """One of several values, of which the graph will choose one. Its identity means nothing."""

    __slots__ = ()


class PythonScalar(ChosenTensor):
    """A tensor that would be a Python number, bool or string on every path."""

    __slots__ = ()

    def __str__(self) -> str:
        return _UNKNOWN_TEXT

    def python_type(self) -> type:
        self._used_as_python = True
        return str if self.dtype is dtypes.string else type(self.dtype.as_numpy_dtype().item())


class _UnknownText(str):
    """Text with a `PythonScalar` formatted into it. It may be shown, but nothing may rest on it."""

    def _refuse(self, *_others: Any) -> NoReturn:
        raise OperatorNotAllowedInGraphError(
            f"The text {self!r} is not known while tracing.\n  at {user_line()}"
        )

    __hash__ = __eq__ = __ne__ = __len__ = __contains__ = _refuse

    def __bool__(self) -> bool:
        return True


def guarded_text(value: Any) -> Any:
    """Returns `value`; text that is not really known, in a form that refuses to be compared."""
    return _UnknownText(value) if type(value) is str and _UNKNOWN_TEXT in value else value


def is_python(value: Any) -> bool:
    """Whether a value is a Python scalar, or stands for one."""
    return type(value) in _PYTHON_TYPES or type(value) is PythonScalar


def mark_chosen(tensor: _T, stands_for_python: bool) -> _T:
    """Marks a tensor that nothing has used yet, and returns it."""
    if isinstance(tensor, SymbolicTensor):
        tensor.__class__ = PythonScalar if stands_for_python else ChosenTensor  # type: ignore[assignment]
    return tensor


@define(
    "PythonInteger",
    ["operands: N * any"],
    lambda *_operands, operation, dtype: Spec(dtype, ()),
    attrs={"operation": "string", "dtype": "type"},
    differentiable=False,
)
def PYTHON_INTEGER(*operands: Array, operation: str, dtype: DType) -> Any:
    exact = _EXACT[operation](*map(int, operands))
    if type(exact) is not int or exact not in _RANGES[dtype]:
        raise _overflow(exact, dtype)
    return dtype.as_numpy_dtype(exact)


@PYTHON_INTEGER.set_lowering
def _python_integer_lowering(*operands: Any, operation: str, dtype: DType) -> Any:
    if operation not in _IN_FLOATS:
        raise Unsupported(f"`{operation}` of Python integers is not checked for overflow")
    compute = _IN_FLOATS[operation]
    result = compute(*[jnp.asarray(x).astype(dtype._numpy) for x in operands])
    # A result that has wrapped around is far from the same computation in floating point.
    rough = compute(*[jnp.asarray(x).astype(np.float64) for x in operands])
    fits = abs(rough - result) < max(1, 2.0 ** (8 * dtype.size - 52))
    refuse(~fits, lambda value: _overflow(f"about {value}", dtype), rough)
    return result


def _overflow(value: object, dtype: DType) -> ValueError:
    return ValueError(
        f"a Python integer became {value}, but a tensor decides its value, so it is held as "
        f"{dtype.name}. Start from a tensor of a wider dtype, such as tf.constant(1, tf.int64)"
    )


def exact_integer(operation: str, dtype: DType, *operands: Tensor) -> Tensor:
    """Computes on scalars as Python does, and fails if the result does not fit `dtype`."""
    return dispatch(PYTHON_INTEGER, operands, {"operation": operation, "dtype": dtype})


def _operator(name: str, reflected: bool = False) -> Callable[..., Any]:
    ordinary = getattr(SymbolicTensor, f"__r{name}__" if reflected else f"__{name}__", None)

    def apply(self: PythonScalar, *others: Any) -> Any:
        result = None
        if all(is_python(other) or isinstance(other, np.integer) for other in others):
            result = _as_python_would(name, [*others, self] if reflected else [self, *others])
            if result is None and ordinary:
                result = ordinary(self, *others)
        if result is not None:
            return mark_chosen(result, True)
        return ordinary(self, *others) if ordinary else NotImplemented

    return apply


def _as_python_would(name: str, operands: list[Any]) -> Tensor | None:
    """Returns the result of an operator where a tensor's own would differ from Python's."""
    staged = [operand for operand in operands if isinstance(operand, PythonScalar)]
    is_integral = {x.python_type() for x in staged} <= {bool, int}
    if name in _DIVISIONS and isinstance(operands[1], PythonScalar):
        Assert(operands[1] != 0, ["division by zero"])
    if name not in _EXACT or not is_integral or any(type(x) in (float, complex) for x in operands):
        return None
    tensors = as_tensors(
        cast(x, dtypes.int32) if isinstance(x, Tensor) and x.dtype.is_bool else x for x in operands
    )
    return exact_integer(name, tensors[0].dtype, *tensors)


for _name in (*_ARITHMETIC, *_DIVISIONS, "and", "or", "xor"):
    setattr(PythonScalar, f"__{_name}__", _operator(_name))
    setattr(PythonScalar, f"__r{_name}__", _operator(_name, reflected=True))
for _name in (*_UNARY, "lt", "le", "gt", "ge", "eq", "ne"):
    setattr(PythonScalar, f"__{_name}__", _operator(_name))
