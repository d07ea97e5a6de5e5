# SPDX-License-Identifier: Apache-2.0
"""Inverses, linear systems, determinants and the Cholesky factor, on batches of matrices."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from tensorlet.core import dtypes, shapes
from tensorlet.core.convert import as_pair, as_tensor
from tensorlet.core.dispatch import dispatch, dispatch_many
from tensorlet.core.dtypes import Array
from tensorlet.core.registry import Gradients, Step, define
from tensorlet.core.shapes import check_min_rank, merge_dim
from tensorlet.core.spec import Spec
from tensorlet.core.tensor import Tensor
from tensorlet.ops import axes
from tensorlet.ops.arithmetic import multiply
from tensorlet.ops.axes import matrix_transpose
from tensorlet.ops.basic import unbroadcast
from tensorlet.ops.matrices import band_part, diag, diag_part
from tensorlet.ops.products import matmul
from tensorlet.ops.reductions import reduce_sum
from tensorlet.ops.transcendental import log

_REAL = frozenset({dtypes.float32, dtypes.float64})
_LAPACK: dict[str, Any] = {"types": {"T": _REAL | dtypes.COMPLEX}, "checked": True}
_REAL_LAPACK: dict[str, Any] = {"types": {"T": _REAL}, "checked": True}
_LARGEST_BY_MINORS = 4  # Up to this size, cofactors by minors are both quick and exact on zeros.


def _square(x: Spec, *_others: Spec) -> Spec:
    check_min_rank(x.shape, 2)
    side = merge_dim(x.dim(-2), x.dim(-1), "The sides of a square matrix")
    return Spec(x.dtype, x.shape and (*x.shape[:-2], side, side))


def _one_per_matrix(x: Spec) -> Spec:
    dims = _square(x).shape
    return Spec(x.dtype, dims and dims[:-2])


def _unless_singular(function: Any, *arrays: Array) -> Any:
    try:
        return function(*arrays)
    except np.linalg.LinAlgError:
        raise ValueError("Input matrix is not invertible") from None


@define("MatrixInverse", ["input: T"], _square, **_LAPACK)
def MATRIX_INVERSE(x: Array) -> Any:
    return _unless_singular(np.linalg.inv, x)


@MATRIX_INVERSE.set_gradient
def _inverse_gradient(step: Step, grad: Tensor) -> Gradients:
    (inverse,) = step.outputs
    return (-matmul(inverse, matmul(grad, inverse, transpose_b=True), transpose_a=True),)


def inv(input: Any, adjoint: bool = False, name: str | None = None) -> Tensor:
    """The inverse of each matrix, or of its adjoint."""
    x = axes.adjoint(input) if adjoint else as_tensor(input)
    return dispatch(MATRIX_INVERSE, (x,), name=name)


def _solve_shape(matrix: Spec, rhs: Spec) -> Spec:
    check_min_rank(rhs.shape, 2, "rhs")
    rows = merge_dim(_square(matrix).dim(-1), rhs.dim(-2), "The rows of matrix and rhs")
    batch = shapes.broadcast(matrix.shape and matrix.shape[:-2], rhs.shape and rhs.shape[:-2])
    return Spec(rhs.dtype, None if batch is None else (*batch, rows, rhs.dim(-1)))


@define("MatrixSolve", ["matrix: T", "rhs: T"], _solve_shape, **_LAPACK)
def MATRIX_SOLVE(matrix: Array, rhs: Array) -> Any:
    # numpy 1 takes a right-hand side of one rank less for a batch of vectors.
    return _unless_singular(np.linalg.solve, matrix, np.array(rhs, ndmin=matrix.ndim))


@MATRIX_SOLVE.set_gradient
def _solve_gradient(step: Step, grad: Tensor) -> Gradients:
    matrix, rhs = step.inputs
    for_rhs = solve(matrix_transpose(matrix), grad)
    for_matrix = -matmul(for_rhs, step.outputs[0], transpose_b=True)
    return unbroadcast(for_matrix, matrix), unbroadcast(for_rhs, rhs)


def solve(matrix: Any, rhs: Any, adjoint: bool = False, name: str | None = None) -> Tensor:
    """The `x` for which `matrix @ x` is `rhs`."""
    matrix, rhs = as_pair(matrix, rhs)
    return dispatch(MATRIX_SOLVE, (axes.adjoint(matrix) if adjoint else matrix, rhs), name=name)


def triangular_solve(
    matrix: Any, rhs: Any, lower: bool = True, adjoint: bool = False, name: str | None = None
) -> Tensor:
    """`solve` with only the lower, or the upper, triangle of `matrix`."""
    matrix, rhs = as_pair(matrix, rhs)
    return solve(
        band_part(matrix, -1, 0) if lower else band_part(matrix, 0, -1), rhs, adjoint, name
    )


@define("Cholesky", ["input: T"], _square, **_REAL_LAPACK)
def CHOLESKY(x: Array) -> Array:
    try:
        return np.linalg.cholesky(x)
    except np.linalg.LinAlgError:
        # As in TensorFlow, a matrix that is not positive definite spoils only its own factor.
        if x.ndim > 2:
            return np.stack([CHOLESKY.unchecked_kernel(matrix) for matrix in x])
        return np.tril(np.full_like(x, np.nan))


@CHOLESKY.set_gradient
def _cholesky_gradient(step: Step, grad: Tensor) -> Gradients:
    (factor,) = step.outputs
    inverse = inv(factor)
    middle = matmul(factor, grad, transpose_a=True)
    middle = band_part(middle, -1, 0) - diag(diag_part(middle)) * 0.5
    lopsided = matmul(inverse, middle, transpose_a=True) @ inverse
    return ((lopsided + matrix_transpose(lopsided)) * 0.5,)


def cholesky(input: Any, name: str | None = None) -> Tensor:
    """The lower triangular `L` for which `L @ L.T` is the symmetric, positive definite input."""
    return dispatch(CHOLESKY, (as_tensor(input),), name=name)


def cholesky_solve(chol: Any, rhs: Any, name: str | None = None) -> Tensor:
    """`solve` for the matrix whose Cholesky factor is `chol`."""
    return triangular_solve(chol, triangular_solve(chol, rhs), adjoint=True, name=name)


def logdet(matrix: Any, name: str | None = None) -> Tensor:
    """The logarithm of the determinant of a symmetric, positive definite matrix."""
    return multiply(reduce_sum(log(diag_part(cholesky(matrix))), -1), 2, name)


@define("MatrixDeterminant", ["input: T"], _one_per_matrix, **_LAPACK)
def DETERMINANT(x: Array) -> Any:
    return np.linalg.det(x)


@DETERMINANT.set_gradient
def _determinant_gradient(step: Step, grad: Tensor) -> Gradients:
    return (grad[..., None, None] * dispatch(COFACTORS, step.inputs),)


@define("Cofactors", ["input: T", "directions: N * T"], _square, **_LAPACK)
def COFACTORS(x: Array, *directions: Array) -> Any:
    """The determinant's gradient, differentiated once along each direction. Never inverts `x`."""
    side = x.shape[-1]
    if not x.size:
        return x
    if not directions and side > _LARGEST_BY_MINORS:
        return _cofactors_by_svd(x)
    if directions:
        *inner, last = map(_minors, (x, *directions))
        unsigned = np.sum(COFACTORS.unchecked_kernel(*inner) * last, axis=(-2, -1))
    else:
        unsigned = np.linalg.det(_minors(x))
    return np.where(np.indices((side, side)).sum(axis=0) % 2, 0 - unsigned, unsigned)


def _minors(x: Array) -> Array:
    """`result[..., i, j, :, :]` is `x` without row i and column j."""
    kept = np.arange(x.shape[-1] - 1)
    others = kept + (kept >= np.arange(x.shape[-1])[:, None])
    return x[..., others[:, None, :, None], others[None, :, None, :]]


def _cofactors_by_svd(x: Array) -> Any:
    is_finite = np.isfinite(x).all(axis=(-2, -1), keepdims=True)
    left, singular, right = np.linalg.svd(
        np.where(is_finite, x, 0).astype(np.promote_types(x.dtype, float))
    )
    others = np.where(np.eye(x.shape[-1], dtype=bool), 1, singular[..., None, :]).prod(axis=-1)
    phase = np.linalg.det(left @ right)[..., None, None]
    return np.where(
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


def det(input: Any, name: str | None = None) -> Tensor:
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
    **_REAL_LAPACK,
)
def LOG_DETERMINANT(x: Array) -> Any:
    return tuple(np.linalg.slogdet(x))


@LOG_DETERMINANT.set_gradient
def _log_determinant_gradient(step: Step, _sign: Tensor | None, grad: Tensor | None) -> Gradients:
    return (None if grad is None else grad[..., None, None] * inv(step.inputs[0], adjoint=True),)


def slogdet(input: Any, name: str | None = None) -> LogMatrixDeterminant:
    """The sign of each determinant, and the logarithm of its absolute value."""
    return LogMatrixDeterminant(*dispatch_many(LOG_DETERMINANT, (as_tensor(input),), name=name))
