# SPDX-License-Identifier: Apache-2.0
"""`tf.ragged`: rows of different lengths, to hold and to pad. No op takes them."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import accumulate
from typing import Any

from tensorlet.core import dtypes, nest
from tensorlet.core.dtypes import DType
from tensorlet.core.shapes import TensorShape
from tensorlet.core.tensor import Tensor
from tensorlet.core.types import DTypeLike
from tensorlet.ops.basic import convert_to_tensor
from tensorlet.ops.creation import zero_of
from tensorlet.ops.joining import stack
from tensorlet.ops.tiling import pad

__all__ = ["RaggedTensor", "constant"]


class RaggedTensor:
    """Row `i` is `values[row_splits[i]:row_splits[i + 1]]`."""

    def __init__(self, values: Tensor, row_splits: Tensor) -> None:
        self.values = values
        self.row_splits = row_splits

    @property
    def dtype(self) -> DType:
        return self.values.dtype

    @property
    def shape(self) -> TensorShape:
        return TensorShape([len(self.row_splits) - 1, None])

    def _components(self) -> tuple[Tensor, ...]:
        return self.values, self.row_splits

    def row_lengths(self) -> Tensor:
        return self.row_splits[1:] - self.row_splits[:-1]

    def __getitem__(self, row: int) -> Tensor:
        row = range(len(self.row_splits) - 1)[row]
        return self.values[self.row_splits[row] : self.row_splits[row + 1]]

    def _rows(self) -> list[Tensor]:
        return [self[row] for row in range(len(self.row_splits) - 1)]

    def to_list(self) -> list[list[Any]]:
        return [row.numpy().tolist() for row in self._rows()]

    def to_tensor(self, default_value: Any = None) -> Tensor:
        """A matrix in which the shorter rows are filled up."""
        rows = self._rows()
        if not rows:
            return self.values[:, None][:, :0]
        width = max(map(len, rows))
        filler = zero_of(self.dtype) if default_value is None else default_value
        return stack([pad(row, [[0, width - len(row)]], constant_values=filler) for row in rows])

    def __repr__(self) -> str:
        return f"<tf.RaggedTensor {self.to_list()}>"


def constant(pylist: Sequence[Sequence[Any]], dtype: DTypeLike | None = None) -> RaggedTensor:
    """A ragged tensor from a list of lists of scalars."""
    if not all(nest.is_nested(row) and not any(map(nest.is_nested, row)) for row in pylist):
        raise ValueError("A ragged tensor is made from a list of lists of scalars")
    splits = list(accumulate(map(len, pylist), initial=0))
    values = convert_to_tensor(nest.flatten(pylist), dtype)
    return RaggedTensor(values, convert_to_tensor(splits, dtypes.int64))
