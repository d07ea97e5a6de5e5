# SPDX-License-Identifier: Apache-2.0
"""Running sums and products. Their gradients never divide, so zeros are no special case."""

from __future__ import annotations

from typing import Any

import numpy as np

from tensorlet.core.convert import as_tensor, static_int
from tensorlet.core.dispatch import dispatch
from tensorlet.core.dtypes import INEXACT, NUMBERS, Array
from tensorlet.core.registry import Gradients, OpDef, Step, define
from tensorlet.core.tensor import Tensor
from tensorlet.core.types import IndexLike, NumericLike
from tensorlet.core.xla import jnp, portable
from tensorlet.ops.arithmetic import zero_where
from tensorlet.ops.axes import same_shape_along
from tensorlet.ops.precision import accumulates_in_single


def _along(xp: Any, x: Array, axis: int, reverse: bool) -> Any:
    """A view whose first axis runs in the direction of the scan."""
    return xp.moveaxis(x, axis, 0)[:: -1 if reverse else 1]


def _put_back(xp: Any, rows: Array, first: int | None, axis: int, reverse: bool) -> Any:
    """Undoes `_along`. With a value for the `first` row, the others move on by one."""
    if first is not None:
        rows = xp.concatenate([xp.full_like(rows[:1], first), rows[:-1]])
    return xp.moveaxis(rows[:: -1 if reverse else 1], 0, axis)


def _scan_op(name: str, combine: np.ufunc) -> OpDef:
    @accumulates_in_single
    def kernel(x: Array, axis: int, exclusive: bool, reverse: bool) -> Array:
        result = np.full(x.shape, combine.identity, x.dtype)
        source, target = _along(np, x, axis, reverse), _along(np, result, axis, reverse)
        if exclusive:
            source, target = source[:-1], target[1:]
        combine.accumulate(source, 0, x.dtype, target)
        return result

    def lowering(x: Any, axis: int, exclusive: bool, reverse: bool) -> Any:
        totals = getattr(jnp, name.lower())(_along(jnp, x, axis, reverse), 0)
        return _put_back(jnp, totals, combine.identity if exclusive else None, axis, reverse)

    attrs = {"axis": "int", "exclusive": ("bool", False), "reverse": ("bool", False)}
    options = {"attrs": attrs, "types": {"T": NUMBERS}, "fresh": True, "lowering": lowering}
    return define(name, ["x: T"], same_shape_along, **options)(kernel)


CUMSUM = _scan_op("Cumsum", np.add)
CUMPROD = _scan_op("Cumprod", np.multiply)


@CUMSUM.set_gradient
def _cumsum_gradient(step: Step, grad: Tensor) -> Gradients:
    return (dispatch(CUMSUM, (grad,), {**step.attrs, "reverse": not step.attrs["reverse"]}),)


@CUMPROD.set_gradient
def _cumprod_gradient(step: Step, grad: Tensor) -> Gradients:
    (x,), axis, reverse = step.inputs, step.attrs["axis"], step.attrs["reverse"]
    before = cumprod(x, axis, exclusive=True, reverse=reverse)
    if step.attrs["exclusive"]:
        return (before * _recurrence(x, grad, axis, not reverse),)
    return (before * (grad + _recurrence(x, x * grad, axis, not reverse)),)


@define(
    "LinearRecurrence",
    ["scale: T", "shift: T"],
    same_shape_along,
    attrs={"axis": "int", "reverse": "bool"},
    types={"T": INEXACT},
    fresh=True,
)
@portable
def LINEAR_RECURRENCE(xp: Any, scale: Array, shift: Array, axis: int, reverse: bool) -> Any:
    """`t[0] = 0` and `t[i + 1] = scale[i] * t[i] + shift[i]`.

    Each round joins the steps in pairs, so the rounds are logarithmic in the length.
    """

    def times(x: Array, y: Array) -> Any:  # A product of many steps may overflow beside a zero.
        return zero_where(xp, (x == 0) | (y == 0), x * y)

    wide = np.promote_types(scale.dtype, np.float64)
    a, b = (_along(xp, each.astype(wide), axis, reverse) for each in (scale, shift))
    reach = 1
    while reach < len(a):
        b = xp.concatenate([b[:reach], times(a[reach:], b[:-reach]) + b[reach:]])
        a = xp.concatenate([a[:reach], times(a[reach:], a[:-reach])])
        reach *= 2
    return _put_back(xp, b, 0, axis, reverse).astype(scale.dtype)


@LINEAR_RECURRENCE.set_gradient
def _recurrence_gradient(step: Step, grad: Tensor) -> Gradients:
    for_shift = _recurrence(step.inputs[0], grad, step.attrs["axis"], not step.attrs["reverse"])
    return for_shift * step.outputs[0], for_shift


def _recurrence(scale: Tensor, shift: Tensor, axis: int, reverse: bool) -> Tensor:
    return dispatch(LINEAR_RECURRENCE, (scale, shift), {"axis": axis, "reverse": reverse})


def cumsum(
    x: NumericLike,
    axis: IndexLike = 0,
    exclusive: bool = False,
    reverse: bool = False,
    name: str | None = None,
) -> Tensor:
    """The running sum along an axis; with `exclusive`, of the elements before each."""
    attrs = {"axis": static_int(axis), "exclusive": exclusive, "reverse": reverse}
    return dispatch(CUMSUM, (as_tensor(x),), attrs, name)


def cumprod(
    x: NumericLike,
    axis: IndexLike = 0,
    exclusive: bool = False,
    reverse: bool = False,
    name: str | None = None,
) -> Tensor:
    """The running product along an axis; with `exclusive`, of the elements before each."""
    attrs = {"axis": static_int(axis), "exclusive": exclusive, "reverse": reverse}
    return dispatch(CUMPROD, (as_tensor(x),), attrs, name)
