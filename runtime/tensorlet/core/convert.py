# SPDX-License-Identifier: Apache-2.0
"""Turns the arguments of ops into tensors."""

from __future__ import annotations

import functools
import operator
from collections.abc import Iterable
from typing import Any

import numpy as np

from tensorlet.core import dtypes
from tensorlet.core.dispatch import dispatch
from tensorlet.core.dtypes import OF_VALUE, Array, DType
from tensorlet.core.literals import leaf_types, to_array
from tensorlet.core.registry import get_op
from tensorlet.core.tensor import EagerTensor, Operand, Tensor

_SAFE_MAGNITUDE = 65504  # Fits every floating type, so numpy has no overflow to warn of.


def as_tensor(value: Any, dtype: DType | None = None) -> Tensor:
    """`value` as a tensor. `dtype` is for values that have none: a tensor keeps its own."""
    kind = type(value)
    if kind is EagerTensor:
        return value  # type: ignore[no-any-return]
    if isinstance(value, Operand):
        return value._to_tensor()
    if kind is float or kind is int:
        # A cache would take -0.0 for 0.0.
        return EagerTensor((_scalar if value else _scalar.__wrapped__)(value, dtype))
    leaves = leaf_types(value)
    if any(issubclass(leaf, Operand) for leaf in leaves):
        return dispatch(get_op("Pack"), as_tensors(value, dtype), {"axis": 0})
    return EagerTensor(to_array(value, dtype, leaves))


@functools.lru_cache(maxsize=256, typed=True)
def _scalar(value: float, dtype: DType | None) -> Array:
    target = dtype or (dtypes.float32 if type(value) is float else dtypes.int32)
    fits = target.is_floating or (type(value) is int and target is dtypes.int32)
    if fits and -_SAFE_MAGNITUDE <= value <= _SAFE_MAGNITUDE:
        return np.array(value, target._numpy)
    return to_array(value, dtype, {type(value)})


@functools.lru_cache(maxsize=256)
def _factor(value: float, like: Any) -> Tensor:
    """Calls may share this tensor, since it is only ever an op's input: nobody can watch it."""
    return EagerTensor(_scalar(value, OF_VALUE[like]))


def as_pair(x: Any, y: Any) -> tuple[Tensor, Tensor]:
    """Two operands, where one that is no tensor takes the other's dtype."""
    if type(y) is EagerTensor and type(x) is float and x:  # As in `rate * gradient`.
        return _factor(x, y._array.dtype), y
    if isinstance(x, Operand):
        x = x if type(x) is EagerTensor else x._to_tensor()
        return x, y._to_tensor() if isinstance(y, Operand) else as_tensor(y, x.dtype)
    if isinstance(y, Operand):
        return as_tensor(x, y.dtype), y._to_tensor()
    x = as_tensor(x)
    return x, as_tensor(y, x.dtype)


def as_tensors(values: Iterable[Any], dtype: DType | None = None) -> list[Tensor]:
    """Operands of one dtype: that of the first tensor among them, else of the first value."""
    values = list(values)
    dtype = first_dtype(values) or dtype
    tensors = []
    for value in values:
        tensors.append(as_tensor(value, dtype))
        dtype = dtype or tensors[0].dtype
    return tensors


def first_dtype(value: Any) -> DType | None:
    """The dtype of the first tensor in a nested list."""
    if isinstance(value, Operand):
        return value.dtype
    if isinstance(value, (list, tuple)):
        return next(filter(None, map(first_dtype, value)), None)
    return None


def as_indices(value: Any) -> Tensor:
    """A shape or indices. Unlike other empty lists, an empty one of these holds integers."""
    if isinstance(value, Operand):
        return value._to_tensor()
    if type(value) is tuple and all(type(item) is int and abs(item) < 2**31 for item in value):
        return EagerTensor(np.array(value, np.int32))
    tensor = as_tensor(value)
    if 0 in (tensor._dims or ()):
        return as_tensor(value, dtypes.int32)
    return tensor


def get_static_value(tensor: Any) -> Any:
    """A tensor's elements if they are known now, else `None`."""
    if not isinstance(tensor, Operand):
        return tensor
    known = tensor._spec.constant
    return None if known is None else known.copy()[()]


def static_array(value: Any) -> Array:
    """An argument that becomes an attribute, and so cannot wait for a graph to run."""
    return as_indices(value)._fetch_now()


def static_int(value: Any) -> int:
    return value if type(value) is int else operator.index(static_array(value).item())


def static_ints(value: Any) -> tuple[int, ...]:
    """One integer or several, as a tuple."""
    if type(value) is int:
        return (value,)
    if isinstance(value, (list, tuple)):
        return tuple(static_int(item) for item in value)
    return tuple(map(operator.index, static_array(value).ravel().tolist()))
