# SPDX-License-Identifier: Apache-2.0
"""Einstein summation, and `tensordot` in its terms."""

from __future__ import annotations

import functools
import math
import re
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from tensorlet.core import shapes
from tensorlet.core.convert import (
    as_pair,
    as_tensor,
    as_tensors,
    static_array,
    static_int,
    static_ints,
)
from tensorlet.core.dispatch import dispatch
from tensorlet.core.dtypes import NUMBERS, Array
from tensorlet.core.registry import Gradients, Step, define
from tensorlet.core.shapes import Dim, Dims, merge_dim, positive_axes
from tensorlet.core.spec import Spec
from tensorlet.core.tensor import Tensor
from tensorlet.core.types import IndexLike, NumericLike
from tensorlet.core.xla import jnp
from tensorlet.ops.basic import dims_of
from tensorlet.ops.broadcasting import unbroadcast
from tensorlet.ops.creation import ones
from tensorlet.ops.matrices import eye
from tensorlet.ops.precision import accumulates_in_single
from tensorlet.ops.slicing import dim_of

_LETTERS = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"  # Spares importing `string`.
_TERM = r"[a-zA-Z]*(?:\.\.\.)?[a-zA-Z]*"
_WORTH_PLANNING = 2000  # Elements above which finding a route through BLAS pays for itself.


@functools.lru_cache(maxsize=256)
def _parse(equation: str) -> tuple[list[str], str]:
    """The terms of the inputs and of the output, which may be implied."""
    text = "".join(equation.split())
    inputs, arrow, output = text.partition("->")
    terms = inputs.split(",")
    if not all(re.fullmatch(_TERM, term) for term in (*terms, output)):
        raise ValueError(f"{equation!r} is not a valid einsum equation")
    if not arrow:
        once = sorted(label for label in inputs if label.isalpha() and inputs.count(label) == 1)
        output = "..." * ("..." in inputs) + "".join(once)
    labels = output.replace("...", "")
    if len(set(labels) & set(inputs)) < len(labels):
        raise ValueError(f"the output of {equation!r} repeats a label or has one that no input has")
    return terms, output


def with_batch_label(equation: str, is_batched: Sequence[bool]) -> str:
    """The equation for a new first axis in the output, and in the inputs that are marked."""
    terms, output = _parse(equation)
    label = next(letter for letter in _LETTERS if letter not in equation)
    inputs = [label * marked + term for term, marked in zip(terms, is_batched)]
    return f"{','.join(inputs)}->{label}{output}"


def _label_axes(term: str) -> Iterator[tuple[str, int]]:
    """Each label with its axis. Those after an ellipsis are counted from the end."""
    front, _, back = term.partition("...")
    yield from zip(front, range(len(front)))
    yield from zip(back, range(-len(back), 0))


def _einsum_shape(*operands: Spec, equation: str) -> Spec:
    terms, output = _parse(equation)
    if len(terms) != len(operands):
        raise ValueError(f"{equation!r} needs {len(terms)} inputs, but got {len(operands)}")
    sizes: dict[str, Dim] = {}
    batch: Dims = ()
    for term, operand in zip(terms, operands):
        front, ellipsis, back = term.partition("...")
        check_rank = shapes.check_min_rank if ellipsis else shapes.with_rank
        check_rank(operand.shape, len(front + back), f"the input for {term!r}")
        for label, axis in _label_axes(term):
            sizes[label] = merge_dim(sizes.get(label), operand.dim(axis), f"The sizes of {label!r}")
        if ellipsis:
            dims = operand.shape
            batch = shapes.broadcast(batch, dims and dims[len(front) : len(dims) - len(back)])
    front, ellipsis, back = output.partition("...")
    if batch and not ellipsis:
        raise ValueError(f"the output of {equation!r} needs an ellipsis for the batch dimensions")
    if batch is None and ellipsis:
        return Spec(operands[0].dtype, None)
    return Spec(operands[0].dtype, (*map(sizes.get, front), *(batch or ()), *map(sizes.get, back)))


@define(
    "Einsum",
    ["inputs: N * T"],
    _einsum_shape,
    attrs={"equation": "string"},
    types={"T": NUMBERS},
    checked=True,
    lowering=lambda *operands, equation: jnp.einsum(equation, *operands),
)
@accumulates_in_single
def EINSUM(*operands: Array, equation: str) -> Any:
    plan = len(operands) > 1 and sum(operand.size for operand in operands) > _WORTH_PLANNING
    terms, output = _parse(equation)
    if plan and _is_a_product(terms, output):
        return _product(*zip(terms, operands), output=output)
    return np.einsum(equation, *operands, optimize=plan).astype(operands[0].dtype, copy=False)


def _is_a_product(terms: list[str], output: str) -> bool:
    """Whether the equation is a batch of matrix products, with no diagonal and no other sum."""
    labels = "".join([*terms, output])
    is_plain = all(len(set(term)) == len(term) for term in terms)
    return len(terms) == 2 and is_plain and all(labels.count(label) > 1 for label in labels)


def _product(*factors: tuple[str, Array], output: str) -> Any:
    """numpy would copy both operands first, and before version 2.3 not use BLAS for a batch."""
    (left, a), (right, b) = factors if output[-1:] in factors[1][0] else factors[::-1]
    sizes = dict(zip(left + right, a.shape + b.shape))
    batch = [label for label in output if label in left and label in right]
    rows = [label for label in output if label not in right]
    columns = [label for label in output if label not in left]
    inner = [label for label in left if label not in output]

    def as_matrices(x: Array, term: str, *sides: list[str]) -> Array:
        dims = [math.prod(map(sizes.__getitem__, side)) for side in sides]
        ordered = x.transpose([term.index(label) for label in batch + sides[0] + sides[1]])
        return ordered.reshape([*ordered.shape[: len(batch)], *dims])

    order = batch + rows + columns
    result = as_matrices(a, left, rows, inner) @ as_matrices(b, right, inner, columns)
    return result.reshape([sizes[x] for x in order]).transpose([order.index(x) for x in output])


@EINSUM.set_gradient
def _einsum_gradient(step: Step, grad: Tensor) -> Gradients:
    terms, output = _parse(step.attrs["equation"])
    factors = list(zip(terms, step.inputs))
    return [
        _operand_gradient(*factors[i], [(output, grad), *factors[:i], *factors[i + 1 :]])
        if needed
        else None
        for i, needed in enumerate(step.needs)
    ]


def _operand_gradient(term: str, x: Tensor, factors: list[tuple[str, Tensor]]) -> Tensor:
    """Contracts the output's gradient with the other operands, into the labels of `x`."""
    elsewhere = "".join(labels for labels, _ in factors)
    spare = (label for label in _LETTERS if label not in elsewhere + term)
    target = list(term)
    for label, axis in _label_axes(term):
        if label in target[:axis]:  # A diagonal: give it a label of its own, tied to the first.
            target[axis] = next(spare)
            factors.append((label + target[axis], eye(dim_of(x, axis), dtype=x.dtype)))
        elif label not in elsewhere:  # Summed over in this operand alone.
            factors.append((label, ones([dim_of(x, axis)], x.dtype)))
    terms, tensors = zip(*factors)
    labels = "".join(target)
    if "..." not in elsewhere:
        return einsum(f"{','.join(terms)}->{labels}", *tensors)
    batch_first = "..." + labels.replace("...", "")
    result = einsum(f"{','.join(terms)}->{batch_first}", *tensors)
    result = unbroadcast(result, einsum(f"{labels}->{batch_first}", x))
    return einsum(f"{batch_first}->{labels}", result)


def einsum(
    equation: str, *inputs: NumericLike, optimize: Any = "greedy", name: str | None = None
) -> Tensor:
    """Sums products of the inputs' elements, as an equation in index notation directs.

    Args:
        equation: Such as `"ij,jk->ik"`. An index that the result lacks is summed over, and `...`
            stands for batch dimensions.
        *inputs: One tensor for each term before the arrow.
        optimize: A hint for TensorFlow. Here numpy chooses the order of the products.

    >>> tf.einsum("ij,j->i", [[1, 2], [3, 4]], [1, 1]).numpy().tolist()
    [3, 7]
    """
    terms, output = _parse(equation)
    if len(terms) != len(inputs):
        raise ValueError(f"{equation!r} needs {len(terms)} inputs, but got {len(inputs)}")
    attrs = {"equation": f"{','.join(terms)}->{output}"}
    return dispatch(EINSUM, as_tensors(inputs), attrs, name)


def tensordot(a: NumericLike, b: NumericLike, axes: IndexLike, name: str | None = None) -> Tensor:
    """Contracts the last `axes` dimensions of `a` with the first of `b`, or two lists of axes."""
    a, b = as_pair(a, b)
    rank_a, rank_b = len(dims_of(a, "tensordot")), len(dims_of(b, "tensordot"))
    if not isinstance(axes, (list, tuple)) and as_tensor(axes).ndim == 0:
        count = static_int(axes)
        if not 0 <= count <= min(rank_a, rank_b):
            raise ValueError(f"Cannot contract {count} axes of shapes {a.shape} and {b.shape}")
        axes = list(range(rank_a - count, rank_a)), list(range(count))
    of_a, of_b = map(static_ints, axes if isinstance(axes, (list, tuple)) else static_array(axes))
    if len(of_a) != len(of_b):
        raise ValueError(f"The two lists of axes differ in length: {of_a} and {of_b}")
    left, right = list(_LETTERS[:rank_a]), list(_LETTERS[rank_a : rank_a + rank_b])
    for i, j in zip(positive_axes(of_a, rank_a), positive_axes(of_b, rank_b)):
        right[j] = left[i]
    free = [label for label in left + right if (label in left) != (label in right)]
    return einsum(f"{''.join(left)},{''.join(right)}->{''.join(free)}", a, b, name=name)
