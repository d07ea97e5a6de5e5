# SPDX-License-Identifier: Apache-2.0
"""Determinants, with derivatives of every order that hold at singular matrices too."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from tensorlet.core.convert import as_tensor
from tensorlet.core.dispatch import dispatch, dispatch_many
from tensorlet.core.dtypes import Array
from tensorlet.core.registry import Gradients, Step, define
from tensorlet.core.spec import Spec
from tensorlet.core.tensor import Tensor
from tensorlet.core.types import NumericLike
from tensorlet.core.xla import portable
from tensorlet.ops.solvers import LAPACK, REAL_LAPACK, inv, square_shape

_LARGEST_BY_MINORS = 4  # Up to this size, cofactors by minors are both quick and exact on zeros.


def _one_per_matrix(x: Spec) -> Spec:
    dims = square_shape(x).shape
    return Spec(x.dtype, dims and dims[:-2])


@define("MatrixDeterminant", ["input: T"], _one_per_matrix, **LAPACK)
@portable
def DETERMINANT(xp: Any, x: Array) -> Any:
    return xp.linalg.det(x)


@DETERMINANT.set_gradient
def _determinant_gradient(step: Step, grad: Tensor) -> Gradients:
    return (grad[..., None, None] * dispatch(COFACTORS, step.inputs),)


def _cofactors(xp: Any, x: Array, *directions: Array) -> Any:
    """The determinant's gradient, differentiated once along each direction. Never inverts `x`."""
    side = x.shape[-1]
    if not x.size:
        return x
    if not directions and side > _LARGEST_BY_MINORS:
        return _cofactors_by_svd(xp, x)
    if directions:
        *inner, last = map(_minors, (x, *directions))
        unsigned = xp.sum(_cofactors(xp, *inner) * last, axis=(-2, -1))
    else:
        unsigned = xp.linalg.det(_minors(x))
    return xp.where(np.indices((side, side)).sum(axis=0) % 2, 0 - unsigned, unsigned)


COFACTORS = define("Cofactors", ["input: T", "directions: N * T"], square_shape, **LAPACK)(
    portable(_cofactors)
)


def _minors(x: Array) -> Array:
    """`result[..., i, j, :, :]` is `x` without row i and column j."""
    kept = np.arange(x.shape[-1] - 1)
    others = kept + (kept >= np.arange(x.shape[-1])[:, None])
    return x[..., others[:, None, :, None], others[None, :, None, :]]


def _cofactors_by_svd(xp: Any, x: Array) -> Any:
    is_finite = xp.isfinite(x).all(axis=(-2, -1), keepdims=True)
    left, singular, right = xp.linalg.svd(
        xp.where(is_finite, x, 0).astype(np.promote_types(x.dtype, float))
    )
    others = xp.where(np.eye(x.shape[-1], dtype=bool), 1, singular[..., None, :]).prod(axis=-1)
    phase = xp.linalg.det(left @ right)[..., None, None]
    return xp.where(
        is_finite, phase * ((left * others[..., None, :]) @ right).conj(), np.nan
    ).astype(x.dtype)


@COFACTORS.set_gradient
def _cofactors_gradient(step: Step, grad: Tensor) -> Gradients:
    # Derivatives commute, so the gradient is one more direction, or takes a direction's place.
    x, *directions = step.inputs
    kept = [directions] + [directions[:i] + directions[i + 1 :] for i in range(len(directions))]
    return [
        dispatch(COFACTORS, (x, *others, grad)) if needed else None
        for others, needed in zip(kept, step.needs)
    ]


def det(input: NumericLike, name: str | None = None) -> Tensor:
    """The determinant of each matrix. It is differentiable even where the matrix is singular."""
    return dispatch(DETERMINANT, (as_tensor(input),), name=name)


class LogMatrixDeterminant(NamedTuple):
    sign: Tensor
    log_abs_determinant: Tensor


@define(
    "LogMatrixDeterminant",
    ["input: T"],
    lambda x: (_one_per_matrix(x),) * 2,
    outputs=LogMatrixDeterminant._fields,
    **REAL_LAPACK,
)
@portable
def LOG_DETERMINANT(xp: Any, x: Array) -> Any:
    return tuple(xp.linalg.slogdet(x))


@LOG_DETERMINANT.set_gradient
def _log_determinant_gradient(step: Step, _sign: Tensor | None, grad: Tensor | None) -> Gradients:
    return (None if grad is None else grad[..., None, None] * inv(step.inputs[0], adjoint=True),)


def slogdet(input: NumericLike, name: str | None = None) -> LogMatrixDeterminant:
    """The sign of each determinant, and the logarithm of its absolute value."""
    return LogMatrixDeterminant(*dispatch_many(LOG_DETERMINANT, (as_tensor(input),), name=name))
