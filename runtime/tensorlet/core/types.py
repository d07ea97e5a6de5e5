# SPDX-License-Identifier: Apache-2.0
"""What the public functions accept, as type checkers see it."""

from __future__ import annotations

from typing import Any, Protocol, TypeVar, Union

import numpy as np

from tensorlet.core.dtypes import Array, DType
from tensorlet.core.shapes import TensorShape

_Item_co = TypeVar("_Item_co", covariant=True)


class SupportsArray(Protocol):
    """A tensor, a variable, a numpy array or scalar, or anything else that numpy can read."""

    def __array__(self) -> Array: ...


class NestedSequence(Protocol[_Item_co]):
    """Lists, tuples and ranges, nested to any depth."""

    def __len__(self) -> int: ...

    def __getitem__(self, index: int, /) -> _Item_co | NestedSequence[_Item_co]: ...

    # A string's `__contains__` takes only strings, which keeps strings from matching.
    def __contains__(self, item: object, /) -> bool: ...

    def index(self, item: Any, /) -> int: ...


_Number = Union[SupportsArray, complex]  # To a type checker, `int` and `float` are `complex`.
_Integer = Union[SupportsArray, int]
_Element = Union[_Number, str, bytes]

NumericLike = Union[_Number, NestedSequence[_Number], TensorShape]
"""What can become a tensor of numbers or booleans."""
TensorLike = Union[_Element, NestedSequence[_Element], TensorShape]
"""What can become a tensor of any dtype, strings included."""
IndexLike = Union[_Integer, NestedSequence[_Integer], TensorShape]
"""What can become a tensor of integers, such as axes, indices or a count."""
ShapeLike = Union[_Integer, NestedSequence[Union[_Integer, None]], TensorShape]
"""A shape. `None` stands for a dimension that is not known, where that is allowed."""
DTypeLike = Union[DType, str, type, np.dtype[Any]]
"""A `DType`, its name, or a numpy or Python type."""
