# SPDX-License-Identifier: Apache-2.0
"""Turns Python and numpy values into arrays by TensorFlow's rules, which are stricter."""

from __future__ import annotations

import reprlib
from typing import Any

import numpy as np

from tensorlet.core import dtypes
from tensorlet.core.dtypes import Array, DType
from tensorlet.core.quiet import quiet
from tensorlet.core.shapes import TensorShape

# The kinds of dtype (numpy's letters) that each kind of Python value may become.
_MAY_BECOME = {"b": "biufc", "i": "iufc", "u": "iufc", "f": "fc", "c": "c"}
_DEFAULTS = {"b": dtypes.bool_, "f": dtypes.float32, "c": dtypes.complex128}
_SEQUENCES = (list, tuple, range, TensorShape)


def leaf_types(value: Any) -> set[type]:
    """The types of the elements of a nested sequence, or of the arrays in it."""
    if not isinstance(value, _SEQUENCES):
        return {value.dtype.type if isinstance(value, np.ndarray) else type(value)}
    types = set(map(type, value))
    if any(issubclass(kind, (*_SEQUENCES, np.ndarray)) for kind in types):
        return set().union(*map(leaf_types, value))
    return types


def to_array(value: Any, dtype: DType | None, leaves: set[type]) -> Array:
    """A new array for `value`, whose `leaf_types` are `leaves`."""
    if isinstance(value, TensorShape):
        value.assert_is_fully_defined()
        return np.array(value.as_list(), (dtype or dtypes.int32)._numpy)
    if type(None) in leaves:
        raise ValueError(f"Cannot convert {reprlib.repr(value)} to a tensor: None is no value")
    if any(issubclass(kind, (str, bytes)) for kind in leaves):
        return _to_strings(value, dtype)
    try:
        array = np.array(value)
    except ValueError:
        raise ValueError("Cannot convert a non-rectangular Python sequence to a tensor") from None
    if array.dtype.kind in "OSU" or (dtype is dtypes.string and not array.size):
        return _to_strings(value, dtype)
    if isinstance(value, np.generic) or not isinstance(value, (*_SEQUENCES, int, float, complex)):
        if dtype is dtypes.string:
            raise _refusal(value, dtype)
        return _cast(array, dtype or dtypes.as_dtype(array.dtype))
    if dtype is None and array.dtype.kind == "f":
        is_half = leaves == {np.float16}
        dtype = dtypes.float64 if np.float64 in leaves else dtypes.float16 if is_half else None
    return _narrow(array, dtype, value)


def _narrow(array: Array, dtype: DType | None, value: Any) -> Array:
    """Gives numbers and lists, which numpy read at full width, the asked or default dtype."""
    kind = array.dtype.kind
    if dtype is None:
        if kind in _DEFAULTS:
            return _cast(array, _DEFAULTS[kind])
        narrow = array.astype(np.int32)
        return narrow if (narrow == array).all() else array
    if array.size and dtype._numpy.kind not in _MAY_BECOME[kind]:
        raise _refusal(value, dtype)
    result = _cast(array, dtype)
    if dtype.is_integer and not (result == array).all():
        raise ValueError(f"{reprlib.repr(value)} is out of range for {dtype.name}")
    return result


def _cast(array: Array, dtype: DType) -> Array:
    if array.dtype.kind == "c" and not dtype.is_complex:
        raise _refusal(array, dtype)
    return quiet().run(array.astype, dtype._numpy, copy=False)  # type: ignore[no-any-return]


def _to_strings(value: Any, dtype: DType | None) -> Array:
    array = np.array(value, object)
    for index, item in np.ndenumerate(array):
        if not isinstance(item, (str, bytes)):
            raise ValueError(
                f"Cannot convert {reprlib.repr(value)} to a tensor: it is ragged, mixes types, "
                f"or holds an unsupported {type(item).__name__}"
            )
        array[index] = item.encode() if isinstance(item, str) else bytes(item)
    if dtype not in (None, dtypes.string):
        raise _refusal(value, dtype)
    return array


def _refusal(value: Any, dtype: Any) -> TypeError:
    return TypeError(f"Cannot convert {reprlib.repr(value)} to a tensor of dtype {dtype.name}")
