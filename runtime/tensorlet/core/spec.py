# SPDX-License-Identifier: Apache-2.0
"""What shape functions read and return: all that is known of a tensor before it is computed."""

from __future__ import annotations

from typing import Any, ClassVar, NamedTuple

from tensorlet.core.dtypes import OF_VALUE, Array, DType
from tensorlet.core.shapes import Dim, Dims, show, size_of


class Opaque:
    """A value that passes between kernels and is no array, such as a variable's storage."""

    __slots__ = ()
    dtype: ClassVar[DType]
    shape: ClassVar[tuple[()]] = ()

    def zeros_like(self) -> Opaque:
        """The value that adds nothing. A kind that carries gradients defines it and `__add__`."""
        raise TypeError(f"a {type(self).__name__} has no zero")


class Spec(NamedTuple):
    """A tensor's dtype and static shape (a tuple with `None`s, or `None` for an unknown rank)."""

    dtype: DType
    shape: Dims
    value: Array | None = None
    """The elements, if known. Integers that are known in part, as in the shape of a batch of
    unknown size, are an object array with `None` in the gaps."""

    @classmethod
    def of(cls, value: Any) -> Spec:
        """The spec of a kernel's input or output."""
        known = None if isinstance(value, Opaque) else value
        return cls(OF_VALUE[value.dtype], value.shape, known)

    @property
    def constant(self) -> Array | None:
        """The elements, if all are known."""
        value = self.value
        if value is None or value.dtype == self.dtype._numpy:
            return value
        return None if None in value.ravel().tolist() else value.astype(self.dtype._numpy)

    def integers(self) -> Dims:
        """The elements of an integer tensor in a flat tuple, as far as they are known."""
        if self.value is not None:
            return tuple(self.value.ravel().tolist())
        size = size_of(self.shape)
        return None if size is None else (None,) * size

    def scalar(self, what: str) -> Any:
        """The value of a tensor that must be a scalar, or `None` if it is unknown."""
        if self.shape:
            raise ValueError(f"{what} must be a scalar, but has shape {show(self.shape)}")
        return None if self.value is None else self.value.item()

    def as_shape(self) -> Dims:
        """The shape that this tensor's elements spell."""
        if self.shape is not None and len(self.shape) > 1:
            raise ValueError(f"a shape must be a vector, not a tensor of shape {show(self.shape)}")
        dims = self.integers()
        if dims and any(dim is not None and dim < 0 for dim in dims):
            raise ValueError(f"the dimensions of {show(dims)} must be >= 0")
        return dims

    def dim(self, axis: int) -> Dim:
        return None if self.shape is None else self.shape[axis]

    def __str__(self) -> str:
        return self.dtype.name + show(self.shape)


def like_first(first: Spec, *_others: Spec, **_attrs: Any) -> Spec:
    """The shape function of an op whose result has the type and shape of its first input."""
    return Spec(first.dtype, first.shape)
