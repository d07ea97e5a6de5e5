# SPDX-License-Identifier: Apache-2.0
"""Static shapes, in which a dimension or the rank itself may be unknown."""

from __future__ import annotations

import math
import operator
from collections.abc import Iterator, Sequence
from typing import Any, Optional, overload

Dim = Optional[int]
KnownRank = tuple[Dim, ...]
Dims = Optional[KnownRank]


def show(dims: Dims) -> str:
    """A shape as error messages spell it: `[2,?]`."""
    if dims is None:
        return "<unknown>"
    return "[" + ",".join("?" if dim is None else str(dim) for dim in dims) + "]"


def size_of(dims: Dims) -> Dim:
    """The number of elements, if it is known."""
    if dims is None or None in dims:
        return None
    return math.prod(dims)  # type: ignore[arg-type]


def merge_dim(a: Dim, b: Dim, what: str = "Dimensions") -> Dim:
    """What is known about one dimension from two descriptions of it."""
    if a is not None and b is not None and a != b:
        raise ValueError(f"{what} must be equal, but are {a} and {b}")
    return b if a is None else a


def compatible(a: Dims, b: Dims) -> bool:
    """Whether one array could have both shapes."""
    if a is None or b is None or a == b:
        return True
    return len(a) == len(b) and all(m is None or n is None or m == n for m, n in zip(a, b))


def merge(a: Dims, b: Dims) -> Dims:
    """What is known about one shape from two descriptions of it."""
    if not compatible(a, b):
        raise ValueError(f"Shapes {show(a)} and {show(b)} are incompatible")
    if a is None or b is None:
        return b if a is None else a
    return tuple(map(merge_dim, a, b))


def broadcast(a: Dims, b: Dims) -> Dims:
    """The shape of an element-wise result."""
    if a is None or b is None:
        return None
    if a == b:
        return a
    rank = max(len(a), len(b))
    result = []
    for m, n in zip((1,) * (rank - len(a)) + a, (1,) * (rank - len(b)) + b):
        if m == 1 or n == 1:
            result.append(n if m == 1 else m)
        elif m is None or n is None or m == n:
            result.append(merge_dim(m, n))
        else:
            raise ValueError(f"Incompatible shapes: {show(a)} vs. {show(b)}")
    return tuple(result)


def with_rank(dims: Dims, rank: int, what: str = "input") -> KnownRank:
    """`dims`, which must have this rank."""
    if dims is None:
        return (None,) * rank
    if len(dims) != rank:
        raise ValueError(f"{what} must have rank {rank}, but has shape {show(dims)}")
    return dims


def check_min_rank(dims: Dims, rank: int, what: str = "input") -> None:
    if dims is not None and len(dims) < rank:
        raise ValueError(f"{what} must have rank {rank} or more, but has shape {show(dims)}")


def positive_axis(axis: int, rank: int) -> int:
    """An axis counted from the front."""
    if not -rank <= axis < rank:
        raise ValueError(f"axis {axis} is out of range [{-rank}, {rank})")
    return axis % rank


def positive_axes(axes: Sequence[int], rank: int) -> tuple[int, ...]:
    result = tuple(positive_axis(axis, rank) for axis in axes)
    if len(set(result)) < len(result):
        raise ValueError(f"axes {list(axes)} name a dimension twice")
    return result


def replace_dim(dims: KnownRank, axis: int, *sizes: Dim) -> KnownRank:
    """`dims` with any number of dimensions in place of the one at `axis`."""
    axis = positive_axis(axis, len(dims))
    return (*dims[:axis], *sizes, *dims[axis + 1 :])


def _as_dim(value: Any) -> Dim:
    if value is None:
        return None
    size = operator.index(value)
    if size < 0:
        raise ValueError(f"Dimension {size} must be >= 0")
    return size


class TensorShape:
    """A tensor's static shape. `None` stands for an unknown dimension, or an unknown rank."""

    __slots__ = ("_dims",)
    _dims: Dims

    def __init__(self, dims: Any) -> None:
        if dims is None or isinstance(dims, TensorShape):
            self._dims = None if dims is None else dims._dims
            return
        try:
            sizes = iter(dims)
        except TypeError:
            sizes = iter([dims])
        self._dims = tuple(map(_as_dim, sizes))

    @property
    def rank(self) -> int | None:
        return None if self._dims is None else len(self._dims)

    ndims = rank

    @property
    def dims(self) -> list[Dim] | None:
        return None if self._dims is None else list(self._dims)

    def _known(self) -> KnownRank:
        if self._dims is None:
            raise ValueError("This shape's rank is unknown, so it has no list of dimensions")
        return self._dims

    def as_list(self) -> list[int | Any]:
        return list(self._known())

    def num_elements(self) -> int | None:
        return size_of(self._dims)

    def is_fully_defined(self) -> bool:
        return size_of(self._dims) is not None

    def is_compatible_with(self, other: Any) -> bool:
        return compatible(self._dims, TensorShape(other)._dims)

    def is_subtype_of(self, other: Any) -> bool:
        return self.most_specific_compatible_shape(other) == TensorShape(other)

    def assert_is_compatible_with(self, other: Any) -> None:
        self.merge_with(other)

    def assert_is_fully_defined(self) -> None:
        if not self.is_fully_defined():
            raise ValueError(f"Shape {self} is not fully defined")

    def assert_has_rank(self, rank: int) -> None:
        self.with_rank(rank)

    def with_rank(self, rank: int) -> TensorShape:
        return TensorShape(with_rank(self._dims, rank, "The tensor"))

    def with_rank_at_least(self, rank: int) -> TensorShape:
        check_min_rank(self._dims, rank, "The tensor")
        return self

    def merge_with(self, other: Any) -> TensorShape:
        return TensorShape(merge(self._dims, TensorShape(other)._dims))

    def most_specific_compatible_shape(self, other: Any) -> TensorShape:
        mine, theirs = self._dims, TensorShape(other)._dims
        if mine is None or theirs is None or len(mine) != len(theirs):
            return TensorShape(None)
        return TensorShape([m if m == n else None for m, n in zip(mine, theirs)])

    def concatenate(self, other: Any) -> TensorShape:
        mine, theirs = self._dims, TensorShape(other)._dims
        return TensorShape(None if mine is None or theirs is None else mine + theirs)

    __add__ = concatenate

    def __radd__(self, other: Any) -> TensorShape:
        return TensorShape(other).concatenate(self)

    # `Any` stands for `None`, which callers need not rule out where they know the shape.
    @overload
    def __getitem__(self, key: int) -> int | Any: ...
    @overload
    def __getitem__(self, key: slice) -> TensorShape: ...
    def __getitem__(self, key: int | slice) -> Dim | TensorShape:
        found = None if self._dims is None else self._dims[key]
        return TensorShape(found) if isinstance(key, slice) else found  # type: ignore[return-value]

    def __len__(self) -> int:
        return len(self._known())

    def __iter__(self) -> Iterator[int | Any]:
        return iter(self._known())

    def __bool__(self) -> bool:
        return self._dims is not None

    def __eq__(self, other: object) -> bool:
        try:
            return self._dims == TensorShape(other)._dims
        except (TypeError, ValueError):
            return False

    def __hash__(self) -> int:
        return hash(self._dims)

    def __reduce__(self) -> tuple[Any, ...]:
        return TensorShape, (self._dims,)

    def __repr__(self) -> str:
        return f"TensorShape({self.dims})"

    def __str__(self) -> str:
        return "<unknown>" if self._dims is None else str(self._dims)


def broadcast_static_shape(shape_x: Any, shape_y: Any) -> TensorShape:
    """The shape to which two shapes broadcast."""
    return TensorShape(broadcast(TensorShape(shape_x)._dims, TensorShape(shape_y)._dims))
