# SPDX-License-Identifier: Apache-2.0
"""`TensorSpec`: describes the tensors that a traced function accepts."""

from __future__ import annotations

from tensorlet.core import dtypes
from tensorlet.core.dtypes import DType, as_dtype
from tensorlet.core.shapes import Dims, TensorShape
from tensorlet.core.spec import Spec
from tensorlet.core.tensor import Operand
from tensorlet.core.types import DTypeLike, ShapeLike


class TensorSpec:
    """The dtype and static shape of the tensors that an argument accepts.

    Args:
        shape: `None` stands for a dimension of any size, or on its own for any shape.
        dtype: The dtype that the tensors must have.
        name: A name for the placeholder.

    >>> tf.TensorSpec([None, 2]).is_compatible_with(tf.zeros([5, 2]))
    True
    """

    __slots__ = ("_name", "_spec")

    def __init__(
        self, shape: ShapeLike | None, dtype: DTypeLike = dtypes.float32, name: str | None = None
    ) -> None:
        self._spec = Spec(as_dtype(dtype), TensorShape(shape)._dims)
        self._name = name

    @classmethod
    def from_tensor(cls, tensor: Operand, name: str | None = None) -> TensorSpec:
        return cls(tensor.shape, tensor.dtype, name)

    @classmethod
    def from_spec(cls, spec: TensorSpec, name: str | None = None) -> TensorSpec:
        return cls(spec.shape, spec.dtype, name or spec.name)

    @property
    def _dims(self) -> Dims:
        return self._spec.shape

    @property
    def shape(self) -> TensorShape:
        return TensorShape(self._spec.shape)

    @property
    def dtype(self) -> DType:
        return self._spec.dtype

    @property
    def name(self) -> str | None:
        return self._name

    def is_compatible_with(self, spec_or_tensor: TensorSpec | Operand) -> bool:
        other = spec_or_tensor
        return self.dtype is other.dtype and self.shape.is_compatible_with(other.shape)

    def is_subtype_of(self, other: TensorSpec) -> bool:
        return self.dtype is other.dtype and self.shape.is_subtype_of(other.shape)

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, TensorSpec):
            return NotImplemented
        return (self._spec, self._name) == (other._spec, other._name)

    def __hash__(self) -> int:
        return hash(self._spec)

    def __repr__(self) -> str:
        return f"TensorSpec(shape={self.shape}, dtype={self.dtype!r}, name={self._name!r})"
