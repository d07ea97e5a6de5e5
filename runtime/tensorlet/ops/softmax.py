# SPDX-License-Identifier: Apache-2.0
"""Softmax and what is built on it, accurate to the last digits even where it saturates."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from tensorlet.core.convert import as_tensor, static_ints
from tensorlet.core.dispatch import dispatch
from tensorlet.core.dtypes import FLOATS, Array
from tensorlet.core.registry import Gradients, Kernel, OpDef, Step, define
from tensorlet.core.shapes import positive_axes
from tensorlet.core.tensor import Tensor
from tensorlet.core.types import IndexLike, NumericLike
from tensorlet.core.xla import Lowering, jnp
from tensorlet.ops.arithmetic import multiply_no_nan
from tensorlet.ops.axes import Axes, same_shape_along
from tensorlet.ops.basic import reshape, shape_of
from tensorlet.ops.broadcasting import sum_array
from tensorlet.ops.logic import equal, select
from tensorlet.ops.precision import accumulates_in_single
from tensorlet.ops.reductions import reduce_sum, reduction, spread
from tensorlet.ops.transcendental import exp


def _shift(rows: Array) -> tuple[Array, Array, Array]:
    """For each row: its values less its peak, the peak, and the peak's flat index."""
    top = rows.argmax(1)
    top += np.arange(0, rows.size, rows.shape[1])
    peak = rows.take(top)
    shifted = rows - peak[:, None]
    if not math.isfinite(peak.dot(peak)):
        shifted[rows == np.inf] = 0
    return shifted, peak, top


def _normalize(rows: Array) -> tuple[Array, Array, Array]:
    """For each row: its values less its peak, the peak, and `log(sum(exp(values - peak)))`."""
    shifted, peak, top = _shift(rows)
    others = np.exp(shifted)
    # The peak's own 1 would swamp the others, so log1p adds it.
    others.put(top, 0)
    return shifted, peak, np.log1p(np.add.reduce(others, 1))


def xla_normalize(x: Any, axis: Axes | None) -> tuple[Any, Any, Any]:
    """For lowerings: `_normalize` along axes, which the peak and the logarithm keep."""
    peak = jnp.max(x, axis, keepdims=True, initial=-np.inf)
    shifted = jnp.where(x == np.inf, 0, x - peak)
    others = jnp.sum(jnp.where(shifted == 0, 0, jnp.exp(shifted)), axis, keepdims=True)
    peaks = jnp.sum(shifted == 0, axis, x.dtype, keepdims=True)
    return shifted, peak, jnp.log1p(others + (peaks - 1))


def _as_rows(x: Array, axes: Axes | None) -> tuple[Array, list[int]]:
    """`x` as a matrix whose rows run along `axes`, and the order that its axes are in."""
    last = range(x.ndim) if axes is None else positive_axes(axes, x.ndim)
    first = [axis for axis in range(x.ndim) if axis not in last]
    count, width = (math.prod(x.shape[axis] for axis in group) for group in (first, last))
    return x.transpose([*first, *last]).reshape(count, width), [*first, *last]


def _rowwise_op(name: str, on_rows: Kernel, lowering: Lowering) -> OpDef:
    def kernel(x: Array, axis: Axes) -> Any:
        rows, order = _as_rows(x, axis)
        if not x.size:
            return x
        return on_rows(rows).reshape([x.shape[i] for i in order]).transpose(np.argsort(order))

    options: dict[str, Any] = {"attrs": {"axis": ("list(int)", (-1,))}, "types": {"T": FLOATS}}
    return define(name, ["logits: T"], same_shape_along, lowering=lowering, **options)(kernel)


@accumulates_in_single
def _softmax_rows(rows: Array) -> Any:
    weights = _shift(rows)[0]
    np.exp(weights, out=weights)
    weights /= sum_array(weights, (1,), True)
    return weights


def _softmax_lowering(x: Any, axis: Axes) -> Any:
    weights = jnp.exp(xla_normalize(x, axis)[0])
    return weights / jnp.sum(weights, axis, keepdims=True)


@accumulates_in_single
def log_softmax_rows(rows: Array) -> Any:
    shifted, _, log_total = _normalize(rows)
    shifted -= log_total[:, None]
    return shifted


def xla_log_softmax(x: Any, axis: Axes) -> Any:
    shifted, _, log_total = xla_normalize(x, axis)
    return shifted - log_total


SOFTMAX = _rowwise_op("Softmax", _softmax_rows, _softmax_lowering)
LOG_SOFTMAX = _rowwise_op("LogSoftmax", log_softmax_rows, xla_log_softmax)


def _balanced(grad: Tensor, probabilities: Tensor, axis: Axes) -> Tensor:
    """Mends a dominant class's gradient, which cancels, from the fact that a row's sum to 0."""
    dominant = probabilities > 0.75
    return select(dominant, 0 - reduce_sum(select(dominant, 0, grad), axis, True), grad)


def through_softmax(grad: Tensor, probabilities: Tensor, axis: Axes) -> Tensor:
    centred = grad - reduce_sum(multiply_no_nan(grad, probabilities), axis, True)
    return _balanced(multiply_no_nan(centred, probabilities), probabilities, axis)


@SOFTMAX.set_gradient
def _softmax_gradient(step: Step, grad: Tensor) -> Gradients:
    return (through_softmax(grad, step.outputs[0], step.attrs["axis"]),)


@LOG_SOFTMAX.set_gradient
def _log_softmax_gradient(step: Step, grad: Tensor) -> Gradients:
    axis, probabilities = step.attrs["axis"], exp(step.outputs[0])
    return (_balanced(grad - probabilities * reduce_sum(grad, axis, True), probabilities, axis),)


def softmax(logits: NumericLike, axis: IndexLike | None = None, name: str | None = None) -> Tensor:
    """Turns logits into probabilities: `exp(logits)`, scaled to sum to 1.

    Args:
        logits: Floating-point numbers.
        axis: The axis of the classes. The default is the last.

    >>> tf.nn.softmax([3.0, 3.0]).numpy().tolist()
    [0.5, 0.5]
    """
    attrs = {"axis": static_ints(-1 if axis is None else axis)}
    return dispatch(SOFTMAX, (as_tensor(logits),), attrs, name)


def log_softmax(
    logits: NumericLike, axis: IndexLike | None = None, name: str | None = None
) -> Tensor:
    """The logarithm of `softmax`."""
    attrs = {"axis": static_ints(-1 if axis is None else axis)}
    return dispatch(LOG_SOFTMAX, (as_tensor(logits),), attrs, name)


def _logsumexp(x: Array, axis: Axes | None, keepdims: bool) -> Any:
    rows, _ = _as_rows(x.astype(np.promote_types(x.dtype, np.float32), copy=False), axis)
    result = np.full(len(rows), -np.inf, x.dtype)
    if x.size:
        _, peak, log_total = _normalize(rows)
        result = np.where(np.isfinite(peak), peak + log_total, peak).astype(x.dtype, copy=False)
    gone = range(x.ndim) if axis is None else positive_axes(axis, x.ndim)
    result = result.reshape([1 if i in gone else dim for i, dim in enumerate(x.shape)])
    return result if keepdims else result.squeeze(axis)


def _logsumexp_lowering(x: Any, axis: Axes | None, keepdims: bool) -> Any:
    _, peak, log_total = xla_normalize(x, axis)
    result = jnp.where(jnp.isfinite(peak), peak + log_total, peak)
    return result if keepdims else result.squeeze(axis)


def _logsumexp_gradient(step: Step, grad: Tensor) -> Gradients:
    (x,), axis = step.inputs, step.attrs["axis"]
    # Terms that are all -inf add up to nothing, whatever their relative size.
    is_void = spread(step, equal(step.outputs[0], -math.inf))
    x = select(is_void, 0, x)
    weights = reshape(softmax(reshape(x, (-1,))), shape_of(x)) if axis is None else softmax(x, axis)
    return (select(is_void, 0, spread(step, grad) * weights),)


reduce_logsumexp = reduction(
    "LogSumExp", _logsumexp, FLOATS, _logsumexp_gradient, _logsumexp_lowering
)
