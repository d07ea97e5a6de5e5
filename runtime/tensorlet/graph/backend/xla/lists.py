# SPDX-License-Identifier: Apache-2.0
"""The lowerings of the ops on lists.

While its indices are known, a list stays the `Slots` that the kernels use, with jax's values in it.
An index that is computed, a branch or a loop turns it into `Rows`.
"""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

import numpy as np

from tensorlet.core import dtypes
from tensorlet.core.dtypes import Array, DType
from tensorlet.core.shapes import Dims
from tensorlet.core.xla import Unsupported, jax, jnp, refuse
from tensorlet.graph.backend.xla.frames import StackedFrames, Variant, XlaFrame
from tensorlet.graph.backend.xla.trace import current, is_known
from tensorlet.graph.ir.slots import EMPTY, ListIndexError, Slots

# The gradient of a frame is a list whose items have nothing in common.
SECOND_DERIVATIVE = "it takes a second derivative through a branch or loop"


class _List(Variant):
    __slots__ = ()

    def __add__(self, other: Any) -> Any:
        if is_empty(other):
            return self
        whole, part = (other, self) if isinstance(self, _OneRow) else (self, other)
        x = as_rows(whole)
        if isinstance(part, _OneRow):
            return _written(Rows(x.rows, x.written, None), part.index, part.item, "add")
        y = as_rows(part, capacity=len(x.written))
        _check_alike(x, y.rows, 1)
        return Rows(x.rows + y.rows, x.written | y.written, None)

    __radd__ = __add__


class Rows(_List):
    """A list whose items have one shape, as one array. The rows that are not `written` are zero."""

    __slots__ = ("rows", "size", "written")

    def __init__(self, rows: Any, written: Any, size: int | None) -> None:
        self.rows, self.written, self.size = rows, written, size

    def to_host(self) -> Slots:
        rows, written = np.asarray(self.rows), np.flatnonzero(np.asarray(self.written))
        return EMPTY.updated([(index, rows[index, ...]) for index in written.tolist()], self.size)

    def tree_flatten(self) -> tuple[Any, Any]:
        return (self.rows, self.written), self.size

    @classmethod
    def tree_unflatten(cls, size: Any, children: Any) -> Rows:
        return cls(children[0], children[1], size)


class _OneRow(_List):
    """The gradient of one read. Adding it to a list need not touch the other rows."""

    __slots__ = ("index", "item")
    size = None

    def __init__(self, index: Any, item: Any) -> None:
        self.index, self.item = index, item


@functools.cache
def register_pytrees() -> None:
    """Teaches jax to carry lists and frames."""
    for kind in (XlaFrame, StackedFrames, Rows):
        jax.tree_util.register_pytree_node_class(kind)
    jax.tree_util.register_pytree_node(
        Slots,
        lambda slots: ((dict(slots.items()),), slots.size),
        lambda size, children: EMPTY.updated(children[0].items(), size),
    )


def is_empty(value: Any) -> bool:
    return isinstance(value, Slots) and next(value.items(), None) is None


def as_rows(value: Any, row: Any = None, capacity: int = 0) -> Rows:
    """Returns a list as `Rows`. An empty one takes the shape and dtype of its rows from `row`.

    A list without a size is a gradient, and gets room for any index of the list that it mirrors.
    """
    if isinstance(value, _OneRow):
        return _written(as_rows(EMPTY, value.item, capacity), value.index, value.item)
    size = value.size
    length = max(capacity, current().longest_list) if size is None else size
    if isinstance(value, Rows):
        more = max(length - len(value.written), 0)
        pads = [(0, more), *[(0, 0)] * (value.rows.ndim - 1)]
        return Rows(jnp.pad(value.rows, pads), jnp.pad(value.written, (0, more)), size)
    items = dict(value.items())
    row = next(iter(items.values()), row)
    length = max(length, capacity_of(value))
    if row.dtype is dtypes.variant or len({item.dtype for item in items.values()}) > 1:
        raise Unsupported(SECOND_DERIVATIVE)
    result = Rows(jnp.zeros((length, *row.shape), row.dtype), jnp.zeros(length, bool), size)
    if not items:
        return result
    stack = np.stack if all(map(is_known, items.values())) else jnp.stack
    return _written(result, np.array(list(items)), stack(list(items.values())))


def row_of(value: Any) -> Any:
    """Returns something with the shape and dtype of a list's items, or `None` if it has none."""
    if isinstance(value, Rows):
        return jnp.zeros(value.rows.shape[1:], value.rows.dtype)
    return next((x for _, x in value.items()), None)


def capacity_of(value: Rows | Slots) -> int:
    if isinstance(value, Rows):
        return len(value.written)
    return max([index + 1 for index, _ in value.items()], default=0)


def _written(target: Rows, index: Any, items: Any, how: str = "set") -> Rows:
    _check_alike(target, items, index.ndim)
    _check(index, len(target.written), "write")
    rows = getattr(target.rows.at[index], how)(items)
    return Rows(rows, target.written.at[index].set(True), target.size)


def _check_alike(target: Rows, items: Any, batch_rank: int) -> None:
    if (items.shape[batch_rank:], items.dtype) != (target.rows.shape[1:], target.rows.dtype):
        raise Unsupported(f"the elements of a TensorArray differ in shape, or {SECOND_DERIVATIVE}")


def _check(index: Any, size: int, verb: str) -> None:
    message = f"Tried to {verb} index {{}} of a TensorArray of size {size}"
    refuse((index < 0) | (index >= size), lambda bad: ListIndexError(message.format(bad)), index)


def reserve(size: Array) -> Slots:
    if int(size) < 0:
        raise Unsupported("the size of a TensorArray is negative")
    return _noted(Slots(int(size)))


def _noted(slots: Slots) -> Slots:
    current().note_list(slots.size)
    return slots


def length(value: Any) -> Any:
    return value.count if isinstance(value, StackedFrames) else np.array(value.size, np.int32)


def get_item(kernel: Callable[..., Any], value: Any, index: Any, gap: Any, **attrs: Any) -> Any:
    if isinstance(value, XlaFrame):
        current().note_list(value.longest_list)
    if isinstance(value, (XlaFrame, StackedFrames)):
        return value.read(index)
    if isinstance(value, Slots) and is_known(index):
        return kernel(value, index, gap, **attrs)
    rows = _readable(value, index, gap, attrs["element_dtype"])
    if (gap < 0).any():
        refuse(~rows.written[index], "index {} of the TensorArray was never written", index)
    return rows.rows[index]


def gather(value: Any, indices: Any, gap: Array, element_dtype: DType, element_shape: Dims) -> Any:
    rows = _readable(value, indices, gap, element_dtype)
    if (gap < 0).any() and indices.size:
        refuse(~rows.written.any(), "the TensorArray was never written")
    return rows.rows if _is_every_row(indices, rows) else rows.rows[indices]


def _is_every_row(indices: Any, rows: Rows) -> bool:
    return is_known(indices) and np.array_equal(indices, np.arange(len(rows.written)))


def _readable(value: Any, index: Any, gap: Array, dtype: DType) -> Rows:
    if dtype is dtypes.variant:
        raise Unsupported(SECOND_DERIVATIVE)
    zeros = None if (gap < 0).any() else np.zeros(gap.tolist(), dtype._numpy)
    if is_empty(value) and zeros is None:
        raise Unsupported("the shape of a TensorArray's elements is not known")
    rows = as_rows(value, zeros, int(np.max(index, initial=-1)) + 1 if is_known(index) else 0)
    if zeros is not None:
        _check_alike(rows, zeros, 0)
    _check(index, len(rows.written), "read")
    return rows


def set_item(
    kernel: Callable[..., Any], value: Any, index: Any, item: Any, dynamic_size: bool
) -> Any:
    if isinstance(value, Slots) and is_known(index):
        return _noted(kernel(value, index, item, dynamic_size))
    if is_empty(value) and value.size is None:
        return _OneRow(index, item)
    return _written(_grown(value, index, item, dynamic_size), index, item)


def _grown(value: Any, index: Any, row: Any, dynamic_size: bool) -> Rows:
    if not dynamic_size:
        return as_rows(value, row)
    if not is_known(index):
        raise Unsupported("a TensorArray with dynamic_size=True is written at a computed index")
    rows, size = as_rows(value, row), max(value.size, int(np.max(index, initial=-1)) + 1)
    current().note_list(size)
    return as_rows(Rows(rows.rows, rows.written, size))


def scatter(value: Any, indices: Any, rows: Any, dynamic_size: bool) -> Rows:
    if indices.shape != rows.shape[:1]:
        raise Unsupported("there must be one index for each row")
    target = _grown(value, indices, jnp.zeros(rows.shape[1:], rows.dtype), dynamic_size)
    if _is_every_row(indices, target) and rows.shape == target.rows.shape:
        return Rows(jnp.asarray(rows), jnp.ones(len(rows), bool), target.size)
    return _written(_written(target, indices, jnp.zeros_like(rows)), indices, rows, "add")


def clear(kernel: Callable[..., Any], value: Any, indices: Any) -> Any:
    if is_empty(value):
        return value
    if isinstance(value, Slots) and is_known(indices):
        return kernel(value, indices)
    rows = as_rows(value)
    return Rows(rows.rows.at[indices].set(0), rows.written.at[indices].set(False), rows.size)


def settled(values: Any) -> Any:
    """Returns a nest of values with only such lists as jax can carry."""
    return jax.tree.map(
        lambda x: as_rows(x) if isinstance(x, _OneRow) else x,
        values,
        is_leaf=lambda x: isinstance(x, (Slots, Variant)),
    )
