# SPDX-License-Identifier: Apache-2.0
"""`tf.sparse`: tensors given by their non-zero elements, to hold and to make dense."""

from __future__ import annotations

from tensorlet.core import dtypes
from tensorlet.core.dtypes import DType
from tensorlet.core.shapes import TensorShape
from tensorlet.core.tensor import Tensor
from tensorlet.core.types import IndexLike, TensorLike
from tensorlet.debugging import Assert
from tensorlet.ops.basic import convert_to_tensor, shape
from tensorlet.ops.creation import fill, ones, zero_of, zeros_like
from tensorlet.ops.gathering import gather_nd
from tensorlet.ops.masking import where
from tensorlet.ops.reductions import reduce_all
from tensorlet.ops.scattering import scatter_nd, tensor_scatter_nd_update

__all__ = ["SparseTensor", "from_dense", "to_dense"]


class SparseTensor:
    """A tensor of `dense_shape` that has `values[i]` at `indices[i]`. No op takes it."""

    def __init__(self, indices: IndexLike, values: TensorLike, dense_shape: IndexLike) -> None:
        self.indices = convert_to_tensor(indices, dtypes.int64)
        self.values = convert_to_tensor(values)
        self.dense_shape = convert_to_tensor(dense_shape, dtypes.int64)
        self.indices.shape.assert_is_compatible_with(self.values.shape + self.dense_shape.shape)

    @property
    def dtype(self) -> DType:
        return self.values.dtype

    @property
    def shape(self) -> TensorShape:
        return TensorShape(self.dense_shape._spec.as_shape())

    def _components(self) -> tuple[Tensor, ...]:
        return self.indices, self.values, self.dense_shape

    def __repr__(self) -> str:
        parts = f"indices={self.indices!s}, values={self.values!s}"
        return f"SparseTensor({parts}, dense_shape={self.dense_shape!s})"


def to_dense(
    sp_input: SparseTensor,
    default_value: TensorLike | None = None,
    validate_indices: bool = True,
    name: str | None = None,
) -> Tensor:
    """The ordinary tensor, with `default_value` or zero wherever no value is given.

    With `validate_indices`, an index that is given twice is an error. Without, its last value wins.
    """
    if validate_indices:
        marks = ones(shape(sp_input.values), dtypes.int32)
        counts = scatter_nd(sp_input.indices, marks, sp_input.dense_shape)
        Assert(reduce_all(counts <= 1), ["An index is repeated in", sp_input.indices])
    blank = zero_of(sp_input.dtype) if default_value is None else default_value
    background = fill(sp_input.dense_shape, convert_to_tensor(blank, sp_input.dtype))
    return tensor_scatter_nd_update(background, sp_input.indices, sp_input.values, name)


def from_dense(tensor: TensorLike, name: str | None = None) -> SparseTensor:
    """The non-zero elements of an ordinary tensor."""
    x = convert_to_tensor(tensor)
    indices = where(x != zeros_like(x))
    return SparseTensor(indices, gather_nd(x, indices, name=name), shape(x, dtypes.int64))
