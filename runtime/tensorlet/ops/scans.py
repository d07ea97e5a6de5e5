# SPDX-License-Identifier: Apache-2.0
"""Running sums and products. Their gradients never divide, so zeros are no special case."""

from __future__ import annotations

import numpy as np

from tensorlet.core.convert import as_tensor, static_int
from tensorlet.core.dispatch import dispatch
from tensorlet.core.dtypes import INEXACT, NUMBERS, Array
from tensorlet.core.registry import Gradients, OpDef, Step, define
from tensorlet.core.tensor import Tensor
from tensorlet.core.types import IndexLike, NumericLike
from tensorlet.ops.axes import same_shape_along
from tensorlet.ops.precision import accumulates_in_single


def _along(x: Array, axis: int, reverse: bool) -> Array:
    """A view whose first axis runs in the direction of the scan."""
    return np.moveaxis(x, axis, 0)[:: -1 if reverse else 1]


def _scan_op(name: str, combine: np.ufunc) -> OpDef:
    @accumulates_in_single
    def kernel(x: Array, axis: int, exclusive: bool, reverse: bool) -> Array:
        result = np.full(x.shape, combine.identity, x.dtype)
        source, target = _along(x, axis, reverse), _along(result, axis, reverse)
        if exclusive:
            source, target = source[:-1], target[1:]
        combine.accumulate(source, 0, x.dtype, target)
        return result

    attrs = {"axis": "int", "exclusive": ("bool", False), "reverse": ("bool", False)}
    return define(name, ["x: T"], same_shape_along, attrs=attrs, types={"T": NUMBERS}, fresh=True)(
        kernel
    )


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
@accumulates_in_single
def LINEAR_RECURRENCE(scale: Array, shift: Array, axis: int, reverse: bool) -> Array:
    """`t[0] = 0` and `t[i + 1] = scale[i] * t[i] + shift[i]`."""
    result = np.zeros(scale.shape, scale.dtype)
    a, b, t = (_along(each, axis, reverse) for each in (scale, shift, result))
    t[1:2] = b[:1]
    for i in range(1, len(t) - 1):
        t[i + 1] = a[i] * t[i] + b[i]
    return result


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
