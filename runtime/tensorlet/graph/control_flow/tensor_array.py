# SPDX-License-Identifier: Apache-2.0
"""`TensorArray`: a list of tensors that a loop can fill."""

from __future__ import annotations

import copy
import functools
import weakref
from collections.abc import Sequence
from typing import Any

from tensorlet.core import shapes
from tensorlet.core.context import executing_eagerly
from tensorlet.core.convert import as_indices, as_tensor, get_static_value
from tensorlet.core.dispatch import dispatch
from tensorlet.core.dtypes import as_dtype
from tensorlet.core.shapes import Dims, TensorShape
from tensorlet.core.spec import Spec
from tensorlet.core.tensor import Tensor
from tensorlet.core.types import DTypeLike, IndexLike, ShapeLike, TensorLike
from tensorlet.graph.ir.origin import user_line
from tensorlet.graph.kernels import lists
from tensorlet.ops.basic import convert_to_tensor, ensure_shape, reshape, shape
from tensorlet.ops.creation import range_


def dropped_write() -> ValueError:
    return ValueError(
        "The result of a write to this TensorArray was dropped, and the write with it. A write "
        f"returns a new array: use `array = array.write(index, value)`.\n  at {user_line()}"
    )


class _Successor:
    """Watches the array that the latest write returned."""

    def __init__(self, array: TensorArray) -> None:
        self.was_used = False
        self._array = weakref.ref(array)

    def was_dropped(self) -> bool:
        return not self.was_used and self._array() is None


class TensorArray:
    """An immutable list of tensors of one dtype: `write` returns a new array.

    Use it to collect values in a loop on tensors. An element that was never written reads as zeros.

    Args:
        dtype: The dtype of the elements.
        size: The number of elements.
        dynamic_size: Whether a write past the end makes the array grow.
        clear_after_read: Has no effect, as in TensorFlow's graphs.
        infer_shape: Whether all elements must have the shape of the first.
        element_shape: What is known of their shape beforehand.
        name: A name for the node.

    >>> squares = tf.TensorArray(tf.int32, size=3)
    >>> for i in range(3):
    ...     squares = squares.write(i, i * i)
    >>> squares.stack().numpy().tolist()
    [0, 1, 4]
    """

    def __init__(
        self,
        dtype: DTypeLike,
        size: IndexLike | None = None,
        dynamic_size: bool | None = None,
        clear_after_read: bool | None = None,
        *,
        infer_shape: bool = True,
        element_shape: ShapeLike | None = None,
        name: str | None = None,
    ) -> None:
        if size is None:
            raise ValueError("A TensorArray needs a size; with dynamic_size=True it may be 0")
        self.dtype = as_dtype(dtype)
        self.dynamic_size = bool(dynamic_size)
        size = as_tensor(size)
        self._flow = dispatch(lists.RESERVE, (size,), name=name)
        self._infer_shape = infer_shape
        self._element = TensorShape(element_shape)._dims
        self._length = None if dynamic_size else get_static_value(size)
        self._written = False
        self._successor: _Successor | None = None
        self._made_by: _Successor | None = None

    @property
    def flow(self) -> Tensor:
        """The tensor that holds the elements. Every use of the array reads it."""
        if self._made_by is not None:
            self._made_by.was_used = True
        if self._successor is not None and self._successor.was_dropped():
            raise dropped_write()
        return self._flow

    @property
    def element_shape(self) -> TensorShape:
        return TensorShape(self._element)

    def size(self, name: str | None = None) -> Tensor:
        if self._length is not None:
            return convert_to_tensor(int(self._length), name=name)
        return dispatch(lists.LENGTH, (self.flow,), name=name)

    def read(self, index: IndexLike, name: str | None = None) -> Tensor:
        return lists.get_item(self.flow, index, Spec(self.dtype, self._element))

    def write(self, index: IndexLike, value: TensorLike, name: str | None = None) -> TensorArray:
        item = convert_to_tensor(value, self.dtype)
        element = self._admit(item._dims)
        if element is not None and item._dims != element:
            item = ensure_shape(item, element)
        return self._after(lists.set_item(self.flow, index, item, self.dynamic_size), element)

    def gather(self, indices: IndexLike, name: str | None = None) -> Tensor:
        """Returns the elements at `indices`, stacked."""
        return lists.gather(self.flow, indices, Spec(self.dtype, self._element))

    def scatter(
        self, indices: IndexLike, value: TensorLike, name: str | None = None
    ) -> TensorArray:
        """Writes each row of `value` at its index."""
        rows = convert_to_tensor(value, self.dtype)
        shapes.check_min_rank(rows._dims, 1, "value")
        flow = lists.scatter(self.flow, as_indices(indices), rows, self.dynamic_size)
        return self._after(flow, self._admit(lists.row_of(rows).shape))

    def stack(self, name: str | None = None) -> Tensor:
        return self.gather(range_(self.size()))

    def unstack(self, value: TensorLike, name: str | None = None) -> TensorArray:
        rows = convert_to_tensor(value, self.dtype)
        shapes.check_min_rank(rows._dims, 1, "value")
        return self.scatter(range_(shape(rows)[0]), rows)

    def concat(self, name: str | None = None) -> Tensor:
        """Returns the elements joined along their first dimension, in which they may differ."""
        shapes.check_min_rank(self._element, 1, "each element")
        if self.element_shape.is_fully_defined():
            return reshape(self.stack(), (-1, *self.element_shape[1:]))
        dims = None if self._element is None else (None, *self._element[1:])
        return lists.concat(self.flow, Spec(self.dtype, dims))

    def split(self, value: TensorLike, lengths: IndexLike, name: str | None = None) -> TensorArray:
        """Returns an array of the pieces of `value`, cut along its first dimension."""
        rows = convert_to_tensor(value, self.dtype)
        element = self._admit(None if rows._dims is None else (None, *rows._dims[1:]))
        result = self._after(lists.split(rows, lengths), element)
        result._length = None
        return result

    def identity(self) -> TensorArray:
        return self

    def close(self, name: str | None = None) -> None:
        """Does nothing: the elements are freed with the last reference to them."""

    def _admit(self, dims: Dims) -> Dims:
        """Returns what is known of every element's shape, once one of shape `dims` is added."""
        if not shapes.compatible(self._element, dims):
            raise ValueError(
                f"Inconsistent shapes: this TensorArray holds {self.element_shape}, but was given "
                f"{TensorShape(dims)}; infer_shape=False lets elements differ"
            )
        return shapes.merge(self._element, dims) if self._infer_shape else self._element

    def _after(self, flow: Tensor, element: Dims) -> TensorArray:
        """Returns the array that a write gives."""
        result = self._with_flow(flow, element)
        result._written = True
        if executing_eagerly():  # While tracing, AutoGraph looks out for a dropped result.
            self._successor = result._made_by = _Successor(result)
        return result

    def _with_flow(self, flow: Tensor, element: Dims) -> TensorArray:
        result = copy.copy(self)
        result._flow, result._element = flow, element
        result._successor = result._made_by = None
        return result

    @staticmethod
    def _either(arrays: Sequence[TensorArray], flow: Tensor) -> TensorArray:
        """Returns an array that may be any of several, with the shape that their elements share."""
        holding = [array for array in arrays if array._written] or arrays
        element = functools.reduce(
            TensorShape.most_specific_compatible_shape, [array.element_shape for array in holding]
        )
        result = holding[0]._with_flow(flow, element._dims)
        if any(array._length != result._length for array in arrays):
            result._length = None
        return result

    def _key(self) -> tuple[Any, ...]:
        """Returns all that a trace may depend on."""
        return (
            self.dtype,
            self.dynamic_size,
            self._infer_shape,
            self._element,
            self._length,
            self._written,
        )

    def __repr__(self) -> str:
        return f"<tf.TensorArray dtype={self.dtype.name} element_shape={self.element_shape}>"
