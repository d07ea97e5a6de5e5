# SPDX-License-Identifier: Apache-2.0
"""Flattens nested values into lists of tensors and back, with a `TensorArray` as one tensor."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from tensorlet.core import nest
from tensorlet.core.shapes import Dims, TensorShape
from tensorlet.core.tensor import Operand
from tensorlet.graph.control_flow.tensor_array import TensorArray

NUMBERS = (bool, int, float, complex)
TENSOR_LIKE = (Operand, np.ndarray, np.generic, str, bytes, *NUMBERS)


def flatten(structure: Any) -> list[Any]:
    return [
        leaf.flow if isinstance(leaf, TensorArray) else leaf for leaf in nest.flatten(structure)
    ]


def pack(alternatives: Sequence[Any], leaves: Sequence[Any]) -> Any:
    """Puts new leaves in the structure that the alternatives share."""
    packed = [
        TensorArray._either(old, new) if isinstance(old[0], TensorArray) else new
        for new, *old in zip(leaves, *map(nest.flatten, alternatives))
    ]
    return nest.rebuild(alternatives[0], iter(packed))


def same_structure(first: Any, second: Any, *, check_types: bool = True) -> bool:
    try:
        nest.assert_same_structure(first, second, check_types)
    except (TypeError, ValueError):
        return False
    return all(
        _array_dtype(one) is _array_dtype(other)
        for one, other in zip(nest.flatten(first), nest.flatten(second))
    )


def _array_dtype(leaf: Any) -> Any:
    return leaf.dtype if isinstance(leaf, TensorArray) else None


def common_shape(first: Dims, second: Dims) -> Dims:
    """Returns what is known of a tensor that has one shape or the other."""
    return TensorShape(first).most_specific_compatible_shape(second)._dims


def describe(value: Any) -> str:
    if isinstance(value, Operand):
        return f"a tensor of dtype {value.dtype.name} and shape {value.shape}"
    if isinstance(value, TensorArray):
        return f"a TensorArray of dtype {value.dtype.name}"
    if nest.is_nested(value):
        entries = [repr(key) for key in value] if isinstance(value, dict) else map(describe, value)
        return f"a {type(value).__name__} of [{', '.join(entries)}]"
    return repr(value)
