# SPDX-License-Identifier: Apache-2.0
"""Diagonals and bands of matrices."""

from __future__ import annotations

from typing import Any

import numpy as np

from tensorlet.core import dtypes
from tensorlet.core.convert import as_indices, as_pair, as_tensor, static_int
from tensorlet.core.dispatch import dispatch
from tensorlet.core.dtypes import Array
from tensorlet.core.registry import define
from tensorlet.core.shapes import check_min_rank
from tensorlet.core.spec import Spec
from tensorlet.core.tensor import Tensor
from tensorlet.core.types import DTypeLike, IndexLike, NumericLike, ShapeLike
from tensorlet.core.xla import jnp, portable
from tensorlet.ops.basic import ensure_shape, reshape, shape_of
from tensorlet.ops.broadcasting import broadcast_to
from tensorlet.ops.creation import range_
from tensorlet.ops.gathering import picking_gradient, positions_in
from tensorlet.ops.joining import concat
from tensorlet.ops.masking import one_hot
from tensorlet.ops.reductions import reduce_sum
from tensorlet.ops.scattering import tensor_scatter_nd_update


def eye(
    num_rows: IndexLike,
    num_columns: IndexLike | None = None,
    batch_shape: ShapeLike | None = None,
    dtype: DTypeLike = dtypes.float32,
    name: str | None = None,
) -> Tensor:
    """An identity matrix, or a batch of them."""
    columns = num_rows if num_columns is None else num_columns
    matrix = one_hot(range_(num_rows), columns, dtype=dtype, name=name)
    if batch_shape is None:
        return matrix
    return broadcast_to(matrix, concat([as_indices(batch_shape), [num_rows, columns]], 0))


def _diag_shape(x: Spec, k: int) -> Spec:
    check_min_rank(x.shape, 1, "diagonal")
    length = x.dim(-1)
    side = None if length is None else length + abs(k)
    return Spec(x.dtype, x.shape and (*x.shape[:-1], side, side))


@define(
    "MatrixDiag",
    ["diagonal"],
    _diag_shape,
    attrs={"k": ("int", 0)},
    gradient=lambda step, grad: (diag_part(grad, k=step.attrs["k"]),),
    fresh=True,
)
def MATRIX_DIAG(x: Array, k: int) -> Array:
    index = np.arange(x.shape[-1])
    result = np.zeros((*x.shape[:-1], len(index) + abs(k), len(index) + abs(k)), x.dtype)
    result[..., index + max(-k, 0), index + max(k, 0)] = x
    return result


@MATRIX_DIAG.set_lowering
def _diag_lowering(x: Any, k: int) -> Any:
    return jnp.vectorize(lambda row: jnp.diag(row, k), signature="(n)->(m,m)")(x)


def diag(diagonal: NumericLike, name: str = "diag", k: int = 0) -> Tensor:
    """Matrices with these vectors on the diagonal `k` places above the main one."""
    return dispatch(MATRIX_DIAG, (as_tensor(diagonal),), {"k": static_int(k)}, name)


def _diag_part_shape(x: Spec, k: int) -> Spec:
    check_min_rank(x.shape, 2)
    rows, columns = x.dim(-2), x.dim(-1)
    length = None
    if rows is not None and columns is not None:
        length = max(0, min(rows + min(k, 0), columns - max(k, 0)))
    return Spec(x.dtype, x.shape and (*x.shape[:-2], length))


@define(
    "MatrixDiagPart",
    ["input"],
    _diag_part_shape,
    attrs={"k": ("int", 0)},
    gradient=picking_gradient,
    fresh=True,
)
@portable
def MATRIX_DIAG_PART(xp: Any, x: Array, k: int) -> Any:
    return xp.diagonal(x, k, -2, -1).copy()


def diag_part(input: NumericLike, name: str = "diag_part", k: int = 0) -> Tensor:
    """Of each matrix, the diagonal `k` places above the main one."""
    return dispatch(MATRIX_DIAG_PART, (as_tensor(input),), {"k": static_int(k)}, name)


def set_diag(input: NumericLike, diagonal: NumericLike, name: str = "set_diag") -> Tensor:
    """Each matrix with a new main diagonal."""
    x, values = as_pair(input, diagonal)
    places = reshape(diag_part(positions_in(x)), (-1, 1))
    values = reshape(ensure_shape(values, diag_part(x).shape), (-1,))
    return reshape(tensor_scatter_nd_update(reshape(x, (-1,)), places, values), shape_of(x), name)


def trace(x: NumericLike, name: str | None = None) -> Tensor:
    """The sum of each matrix's main diagonal."""
    return reduce_sum(diag_part(x), -1, name=name)


def _band_shape(x: Spec, num_lower: int, num_upper: int) -> Spec:
    check_min_rank(x.shape, 2)
    return Spec(x.dtype, x.shape)


@define(
    "MatrixBandPart",
    ["input"],
    _band_shape,
    attrs={"num_lower": "int", "num_upper": "int"},
    gradient=lambda step, grad: (band_part(grad, **step.attrs),),
    checked=True,
)
@portable
def MATRIX_BAND_PART(xp: Any, x: Array, num_lower: int, num_upper: int) -> Any:
    x = x if num_lower < 0 else xp.triu(x, -num_lower)
    return x if num_upper < 0 else xp.tril(x, num_upper)


def band_part(
    input: NumericLike, num_lower: IndexLike, num_upper: IndexLike, name: str | None = None
) -> Tensor:
    """Keeps so many diagonals below and above the main one (negative: all), and zeroes the rest."""
    attrs = {"num_lower": static_int(num_lower), "num_upper": static_int(num_upper)}
    return dispatch(MATRIX_BAND_PART, (as_tensor(input),), attrs, name)
