# SPDX-License-Identifier: Apache-2.0
"""Tensors that stand for what would be a Python value if the function ran eagerly.

A Python number that a branch or loop changes has to become a tensor. Remembering that it was one
lets `is` and `isinstance` answer as Python would, and lets an overflow be an error: Python's
integers do not wrap around.
"""

from __future__ import annotations

import operator
from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np

from tensorlet.core.convert import as_pair
from tensorlet.core.dispatch import dispatch
from tensorlet.core.dtypes import Array, DType
from tensorlet.core.registry import define
from tensorlet.core.spec import Spec
from tensorlet.core.tensor import Tensor
from tensorlet.graph.tracing.symbolic import SymbolicTensor

_T = TypeVar("_T")

_PYTHON_TYPES = frozenset({bool, int, float, complex, str, bytes})
_MAY_OVERFLOW = ("add", "sub", "mul", "pow")
_OPERATIONS: dict[str, Callable[..., Any]] = {
    "add": operator.add,
    "sub": operator.sub,
    "mul": operator.mul,
    # Any larger power of 2 or more overflows too, and might take for ever to compute.
    "pow": lambda base, power: base ** (power if abs(base) < 2 else min(power, 64)),
    "int": int,
}


class ChosenTensor(SymbolicTensor):
    """One of several values, of which the graph will choose one. Its identity means nothing."""

    __slots__ = ()


class PythonScalar(ChosenTensor):
    """A tensor that would be a Python number, bool or string on every path."""

    __slots__ = ()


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
    exact = _OPERATIONS[operation](*[operand.item() for operand in operands])
    half = 1 << (8 * dtype.size - 1)
    low = 0 if dtype.is_unsigned else -half
    if type(exact) is not int or not low <= exact < low + 2 * half:
        raise ValueError(
            f"a Python integer became {exact}, but a tensor decides its value, so it is held as "
            f"{dtype.name}. Start from a tensor of a wider dtype, such as tf.constant(1, tf.int64)"
        )
    return np.array(exact, dtype._numpy)


def exact_integer(operation: str, dtype: DType, *operands: Tensor) -> Tensor:
    """Computes on scalars as Python does, and fails if the result does not fit `dtype`."""
    return dispatch(PYTHON_INTEGER, operands, {"operation": operation, "dtype": dtype})


def _operator(name: str, reflected: bool = False) -> Callable[..., Any]:
    method = f"__r{name}__" if reflected else f"__{name}__"

    def apply(self: PythonScalar, *others: Any) -> Any:
        if not all(map(is_python, others)):
            return getattr(SymbolicTensor, method)(self, *others)
        for operand in (self, *others):
            if isinstance(operand, PythonScalar):
                operand._used_as_python = True
        if name in _MAY_OVERFLOW and self.dtype.is_integer:
            pair = as_pair(others[0], self) if reflected else as_pair(self, others[0])
            if pair[0].dtype is pair[1].dtype:
                return mark_chosen(exact_integer(name, self.dtype, *pair), True)
        return mark_chosen(getattr(SymbolicTensor, method)(self, *others), True)

    return apply


for _name in (*_MAY_OVERFLOW, "truediv", "floordiv", "mod", "and", "or", "xor"):
    setattr(PythonScalar, f"__{_name}__", _operator(_name))
    setattr(PythonScalar, f"__r{_name}__", _operator(_name, reflected=True))
for _name in ("lt", "le", "gt", "ge", "eq", "ne", "neg", "abs"):
    setattr(PythonScalar, f"__{_name}__", _operator(_name))
