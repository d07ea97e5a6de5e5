# SPDX-License-Identifier: Apache-2.0
"""Inverses, linear systems, and the Cholesky and singular value decompositions."""

from __future__ import annotations

from typing import Any, Literal, overload

import numpy as np

from tensorlet.core import dtypes, shapes
from tensorlet.core.convert import as_pair, as_tensor
from tensorlet.core.dispatch import dispatch, dispatch_many
from tensorlet.core.dtypes import Array
from tensorlet.core.errors import UnimplementedError
from tensorlet.core.registry import Gradients, Step, define
from tensorlet.core.shapes import check_min_rank, merge_dim
from tensorlet.core.spec import Spec
from tensorlet.core.tensor import Tensor
from tensorlet.core.types import NumericLike
from tensorlet.core.xla import jnp, lax, refuse
from tensorlet.ops import axes
from tensorlet.ops.arithmetic import add_n, divide_no_nan, multiply
from tensorlet.ops.axes import matrix_transpose
from tensorlet.ops.broadcasting import unbroadcast
from tensorlet.ops.matrices import band_part, diag, diag_part
from tensorlet.ops.products import matmul
from tensorlet.ops.reductions import reduce_sum
from tensorlet.ops.transcendental import log

_REAL = frozenset({dtypes.float32, dtypes.float64})
LAPACK: dict[str, Any] = {"types": {"T": _REAL | dtypes.COMPLEX}, "checked": True}
REAL_LAPACK: dict[str, Any] = {"types": {"T": _REAL}, "checked": True}
_SINGULAR = "Input matrix is not invertible"


def square_shape(x: Spec, *_others: Spec) -> Spec:
    check_min_rank(x.shape, 2)
    side = merge_dim(x.dim(-2), x.dim(-1), "The sides of a square matrix")
    return Spec(x.dtype, x.shape and (*x.shape[:-2], side, side))


def _unless_singular(function: Any, *arrays: Array) -> Any:
    try:
        return function(*arrays)
    except np.linalg.LinAlgError:
        raise ValueError(_SINGULAR) from None


def _solve_lowering(matrix: Any, rhs: Any) -> Any:
    pivots = jnp.diagonal(lax.linalg.lu(matrix)[0], 0, -2, -1)
    refuse(pivots == 0, _SINGULAR)
    return jnp.linalg.solve(matrix, rhs)


@define("MatrixInverse", ["input: T"], square_shape, **LAPACK)
def MATRIX_INVERSE(x: Array) -> Any:
    return _unless_singular(np.linalg.inv, x)


@MATRIX_INVERSE.set_lowering
def _inverse_lowering(x: Any) -> Any:
    return _solve_lowering(x, jnp.eye(x.shape[-1], dtype=x.dtype))


@MATRIX_INVERSE.set_gradient
def _inverse_gradient(step: Step, grad: Tensor) -> Gradients:
    (inverse,) = step.outputs
    return (-matmul(inverse, matmul(grad, inverse, transpose_b=True), transpose_a=True),)


def inv(input: NumericLike, adjoint: bool = False, name: str | None = None) -> Tensor:
    """The inverse of each matrix, or of its adjoint."""
    x = axes.adjoint(input) if adjoint else as_tensor(input)
    return dispatch(MATRIX_INVERSE, (x,), name=name)


def _solve_shape(matrix: Spec, rhs: Spec) -> Spec:
    check_min_rank(rhs.shape, 2, "rhs")
    rows = merge_dim(square_shape(matrix).dim(-1), rhs.dim(-2), "The rows of matrix and rhs")
    batch = shapes.broadcast(matrix.shape and matrix.shape[:-2], rhs.shape and rhs.shape[:-2])
    return Spec(rhs.dtype, None if batch is None else (*batch, rows, rhs.dim(-1)))


@define("MatrixSolve", ["matrix: T", "rhs: T"], _solve_shape, lowering=_solve_lowering, **LAPACK)
def MATRIX_SOLVE(matrix: Array, rhs: Array) -> Any:
    # numpy 1 takes a right-hand side of one rank less for a batch of vectors.
    return _unless_singular(np.linalg.solve, matrix, np.array(rhs, ndmin=matrix.ndim))


@MATRIX_SOLVE.set_gradient
def _solve_gradient(step: Step, grad: Tensor) -> Gradients:
    matrix, rhs = step.inputs
    for_rhs = solve(matrix_transpose(matrix), grad)
    for_matrix = -matmul(for_rhs, step.outputs[0], transpose_b=True)
    return unbroadcast(for_matrix, matrix), unbroadcast(for_rhs, rhs)


def solve(
    matrix: NumericLike, rhs: NumericLike, adjoint: bool = False, name: str | None = None
) -> Tensor:
    """The `x` for which `matrix @ x` is `rhs`."""
    matrix, rhs = as_pair(matrix, rhs)
    return dispatch(MATRIX_SOLVE, (axes.adjoint(matrix) if adjoint else matrix, rhs), name=name)


def triangular_solve(
    matrix: NumericLike,
    rhs: NumericLike,
    lower: bool = True,
    adjoint: bool = False,
    name: str | None = None,
) -> Tensor:
    """`solve` with only the lower, or the upper, triangle of `matrix`."""
    matrix, rhs = as_pair(matrix, rhs)
    return solve(
        band_part(matrix, -1, 0) if lower else band_part(matrix, 0, -1), rhs, adjoint, name
    )


@define("Cholesky", ["input: T"], square_shape, **REAL_LAPACK)
def CHOLESKY(x: Array) -> Array:
    try:
        return np.linalg.cholesky(x)
    except np.linalg.LinAlgError:
        # As in TensorFlow, a matrix that is not positive definite spoils only its own factor.
        if x.ndim > 2:
            return np.stack([CHOLESKY.unchecked_kernel(matrix) for matrix in x])
        return np.tril(np.full_like(x, np.nan))


@CHOLESKY.set_lowering
def _cholesky_lowering(x: Any) -> Any:
    return lax.linalg.cholesky(x, symmetrize_input=False)


@CHOLESKY.set_gradient
def _cholesky_gradient(step: Step, grad: Tensor) -> Gradients:
    (factor,) = step.outputs
    inverse = inv(factor)
    middle = matmul(factor, grad, transpose_a=True)
    middle = band_part(middle, -1, 0) - diag(diag_part(middle)) * 0.5
    lopsided = matmul(inverse, middle, transpose_a=True) @ inverse
    return ((lopsided + matrix_transpose(lopsided)) * 0.5,)


def cholesky(input: NumericLike, name: str | None = None) -> Tensor:
    """The lower triangular `L` for which `L @ L.T` is the symmetric, positive definite input."""
    return dispatch(CHOLESKY, (as_tensor(input),), name=name)


def cholesky_solve(chol: NumericLike, rhs: NumericLike, name: str | None = None) -> Tensor:
    """`solve` for the matrix whose Cholesky factor is `chol`."""
    return triangular_solve(chol, triangular_solve(chol, rhs), adjoint=True, name=name)


def logdet(matrix: NumericLike, name: str | None = None) -> Tensor:
    """The logarithm of the determinant of a symmetric, positive definite matrix."""
    return multiply(reduce_sum(log(diag_part(cholesky(matrix))), -1), 2, name)


def _svd_shape(x: Spec) -> tuple[Spec, Spec, Spec]:
    check_min_rank(x.shape, 2)
    if x.shape is None:
        return (Spec(x.dtype, None),) * 3
    *batch, rows, columns = x.shape
    count = None if rows is None or columns is None else min(rows, columns)
    s, u, v = (Spec(x.dtype, (*batch, *side, count)) for side in ((), (rows,), (columns,)))
    return s, u, v


@define("Svd", ["input: T"], _svd_shape, outputs=["s", "u", "v"], **REAL_LAPACK)
def SVD(x: Array) -> tuple[Array, Array, Array]:
    left, singular, right = np.linalg.svd(x, full_matrices=False)
    return singular, left, right.swapaxes(-1, -2)


@SVD.set_lowering
def _svd_lowering(x: Any) -> tuple[Any, Any, Any]:
    refuse(jnp.isnan(x), "SVD did not converge")
    left, singular, right = jnp.linalg.svd(x, full_matrices=False)
    return singular, left, right.swapaxes(-1, -2)


@SVD.set_gradient
def _svd_gradient(
    step: Step, of_s: Tensor | None, of_u: Tensor | None, of_v: Tensor | None
) -> Gradients:
    s, u, v = step.outputs
    terms = [] if of_s is None else [matmul(u * of_s[..., None, :], v, transpose_b=True)]
    if of_u is not None:
        terms.append(_through_singular_vectors(of_u, u, s, v))
    if of_v is not None:
        terms.append(matrix_transpose(_through_singular_vectors(of_v, v, s, u)))
    return (add_n(terms),)


def _through_singular_vectors(grad: Tensor, u: Tensor, s: Tensor, v: Tensor) -> Tensor:
    """How `u` turns within its own span, and out of it."""
    across, down = s[..., None, :], s[..., :, None]
    within = matmul(u, grad, transpose_a=True)
    turn = divide_no_nan(within - matrix_transpose(within), across * across - down * down)
    out_of_span = divide_no_nan(grad - u @ within, across)
    return matmul(u @ (turn * across) + out_of_span, v, transpose_b=True)


@overload
def svd(
    tensor: NumericLike,
    full_matrices: bool = False,
    compute_uv: Literal[True] = True,
    name: str | None = None,
) -> tuple[Tensor, ...]: ...
@overload
def svd(
    tensor: NumericLike,
    full_matrices: bool = False,
    *,
    compute_uv: Literal[False],
    name: str | None = None,
) -> Tensor: ...
def svd(
    tensor: NumericLike,
    full_matrices: bool = False,
    compute_uv: bool = True,
    name: str | None = None,
) -> Tensor | tuple[Tensor, ...]:
    """`(s, u, v)` for which each matrix is `u @ diag(s) @ v.T`, or `s` alone."""
    if full_matrices and compute_uv:
        raise UnimplementedError("svd gives only as many singular vectors as singular values")
    factors = dispatch_many(SVD, (as_tensor(tensor),), name=name)
    return factors if compute_uv else factors[0]
