# SPDX-License-Identifier: Apache-2.0
"""`tf.linalg`."""

# isort: skip_file
# fmt: off
from typing import TYPE_CHECKING

from tensorlet.core.left_out import missing_names
from tensorlet.ops.axes import adjoint, matrix_transpose
from tensorlet.ops.determinants import det, slogdet
from tensorlet.ops.einsum import einsum, tensordot
from tensorlet.ops.matrices import band_part, diag, diag_part, eye, set_diag, trace
from tensorlet.ops.products import matmul, matvec
from tensorlet.ops.solvers import (
    cholesky, cholesky_solve, inv, logdet, solve, svd, triangular_solve,
)
from tensorlet.ops.statistics import global_norm, l2_normalize, norm

__all__ = [
    "adjoint", "band_part", "cholesky", "cholesky_solve", "det", "diag", "diag_part", "einsum",
    "eye", "global_norm", "inv", "l2_normalize", "logdet", "matmul", "matrix_transpose", "matvec",
    "norm", "set_diag", "slogdet", "solve", "svd", "tensordot", "trace", "triangular_solve",
]

if not TYPE_CHECKING:
    __getattr__ = missing_names("tf.linalg")
