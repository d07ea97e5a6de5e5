# SPDX-License-Identifier: Apache-2.0
"""Matrix products."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from tensorlet.core import shapes
from tensorlet.core.convert import as_pair
from tensorlet.core.dispatch import dispatch
from tensorlet.core.dtypes import NUMBERS, Array
from tensorlet.core.registry import Gradients, Step, define
from tensorlet.core.shapes import check_min_rank, show
from tensorlet.core.spec import Spec
from tensorlet.core.tensor import Tensor
from tensorlet.core.types import NumericLike
from tensorlet.core.xla import jnp
from tensorlet.ops.axes import expand_dims, squeeze
from tensorlet.ops.basic import reshape
from tensorlet.ops.broadcasting import unbroadcast
from tensorlet.ops.magnitude import conj


def _matmul_shape(a: Spec, b: Spec, transpose_a: bool, transpose_b: bool) -> Spec:
    check_min_rank(a.shape, 2, "a")
    check_min_rank(b.shape, 2, "b")
    if a.shape is None or b.shape is None:
        return Spec(a.dtype, None)
    rows, inner = a.shape[:-3:-1] if transpose_a else a.shape[-2:]
    other, columns = b.shape[:-3:-1] if transpose_b else b.shape[-2:]
    if not shapes.compatible((inner,), (other,)):
        raise ValueError(
            f"Matrix size-incompatible: In[0]: {show(a.shape)}, In[1]: {show(b.shape)}"
        )
    batch: Any = shapes.broadcast(a.shape[:-2], b.shape[:-2])
    return Spec(a.dtype, (*batch, rows, columns))


@define(
    "MatMul",
    ["a: T", "b: T"],
    _matmul_shape,
    attrs={"transpose_a": ("bool", False), "transpose_b": ("bool", False)},
    types={"T": NUMBERS},
    fresh=True,
)
def MATMUL(a: Array, b: Array, transpose_a: bool, transpose_b: bool) -> Any:
    if a.ndim == b.ndim == 2:
        return (a.T if transpose_a else a).dot(b.T if transpose_b else b)
    if a.ndim < 2 or b.ndim < 2:
        raise ValueError("both inputs must be matrices")
    a, b = a.swapaxes(-1, -2) if transpose_a else a, b.swapaxes(-1, -2) if transpose_b else b
    # A batch against one matrix is one large product, where numpy would make many small ones.
    if b.ndim == 2 and a.size and a.flags.c_contiguous:
        return (a.reshape(-1, a.shape[-1]) @ b).reshape(*a.shape[:-1], b.shape[1])
    if a.ndim == 2 and b.size and b.shape[-1] == 1:
        return (b.reshape(-1, b.shape[-2]) @ a.T).reshape(*b.shape[:-2], len(a), 1)
    return a @ b


@MATMUL.set_lowering
def _matmul_lowering(a: Any, b: Any, transpose_a: bool, transpose_b: bool) -> Any:
    left, right = "ji" if transpose_a else "ij", "kj" if transpose_b else "jk"
    return jnp.einsum(f"...{left},...{right}->...ik", a, b)


@MATMUL.set_gradient
def _matmul_gradient(step: Step, grad: Tensor) -> Gradients:
    a, b = step.inputs
    flip_a, flip_b = step.attrs["transpose_a"], step.attrs["transpose_b"]
    for_a = for_b = None
    if step.links[0] is not None:
        for_a = _product(b, grad, flip_b, True) if flip_a else _product(grad, b, False, not flip_b)
    if step.links[1] is not None:
        if len(b._dims or ()) == 2 < len(a._dims or ()) and not flip_a:
            a, grad = _as_one_matrix(a, grad)
        for_b = _product(grad, a, True, flip_a) if flip_b else _product(a, grad, not flip_a, False)
    if len(step.outputs[0]._dims or ()) == 2:
        return for_a, for_b
    return (
        None if for_a is None else unbroadcast(for_a, step.inputs[0]),
        None if for_b is None else unbroadcast(for_b, b),
    )


def _as_one_matrix(*batches: Tensor) -> Sequence[Tensor]:
    """The rows of all matrices together, so that one product also sums over the batch."""
    widths = [x._spec.dim(-1) for x in batches]
    return [reshape(x, (-1, n)) for x, n in zip(batches, widths)] if all(widths) else batches


def _product(a: Tensor, b: Tensor, flip_a: bool, flip_b: bool, name: str | None = None) -> Tensor:
    return dispatch(MATMUL, (a, b), {"transpose_a": flip_a, "transpose_b": flip_b}, name)


def matmul(
    a: NumericLike,
    b: NumericLike,
    transpose_a: bool = False,
    transpose_b: bool = False,
    adjoint_a: bool = False,
    adjoint_b: bool = False,
    a_is_sparse: bool = False,
    b_is_sparse: bool = False,
    name: str | None = None,
) -> Tensor:
    """Multiplies the matrices in the last two dimensions, as `a @ b` does. The others broadcast.

    Args:
        a: A tensor of shape `[..., rows, inner]`.
        b: A tensor of the same dtype, of shape `[..., inner, columns]`.
        transpose_a: Whether to transpose `a` first.
        transpose_b: The same for `b`.
        adjoint_a: Whether to transpose and conjugate `a` first.
        adjoint_b: The same for `b`.
        a_is_sparse: A hint for TensorFlow, which changes nothing here.
        b_is_sparse: The same.

    >>> tf.matmul([[1, 2]], [[3], [4]]).numpy().tolist()
    [[11]]
    """
    a, b = as_pair(a, b)
    if len(a._dims or ()) < 2 or len(b._dims or ()) < 2:
        check_min_rank(a._dims, 2, "The first operand of MatMul")
        check_min_rank(b._dims, 2, "The second operand of MatMul")
    if adjoint_a or adjoint_b:
        if (transpose_a and adjoint_a) or (transpose_b and adjoint_b):
            raise ValueError("An operand cannot be both transposed and adjointed")
        a, b = conj(a) if adjoint_a else a, conj(b) if adjoint_b else b
    return _product(a, b, transpose_a or adjoint_a, transpose_b or adjoint_b, name)


def matvec(
    a: NumericLike,
    b: NumericLike,
    transpose_a: bool = False,
    adjoint_a: bool = False,
    *,
    name: str | None = None,
) -> Tensor:
    """The product of matrices and vectors."""
    a, b = as_pair(a, b)
    return squeeze(matmul(a, expand_dims(b, -1), transpose_a, adjoint_a=adjoint_a), -1, name)
