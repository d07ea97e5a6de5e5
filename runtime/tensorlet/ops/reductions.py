# SPDX-License-Identifier: Apache-2.0
"""Ops that reduce axes away."""

from __future__ import annotations

from collections.abc import Collection
from typing import Any, Optional, Protocol

import numpy as np

from tensorlet.core import dtypes
from tensorlet.core.convert import as_tensor, static_ints
from tensorlet.core.dispatch import dispatch
from tensorlet.core.dtypes import FLOATS, NUMBERS, REALS, Array, DType
from tensorlet.core.registry import Gradient, Gradients, Kernel, Step, define
from tensorlet.core.shapes import positive_axes
from tensorlet.core.spec import Spec
from tensorlet.core.tensor import Tensor
from tensorlet.core.types import DTypeLike, IndexLike, NumericLike
from tensorlet.core.xla import Lowering, jnp, portable
from tensorlet.ops.arithmetic import divide_no_nan
from tensorlet.ops.basic import cast, reshape, shape_input, shape_of
from tensorlet.ops.broadcasting import sum_array
from tensorlet.ops.creation import zeros_like
from tensorlet.ops.documenting import REDUCTION, document
from tensorlet.ops.logic import equal, is_nan, not_equal, select
from tensorlet.ops.magnitude import direction
from tensorlet.ops.scans import cumprod

ReducedAxes = Optional[tuple[int, ...]]  # `None` is every axis.
_FEW = 64  # Python adds this many sooner than numpy sets up a widening reduction.
_ATTRS = {"axis": ("list(int)?", None), "keepdims": ("bool", False)}


class Reduction(Protocol):
    def __call__(
        self,
        input_tensor: NumericLike,
        axis: IndexLike | None = None,
        keepdims: bool = False,
        name: str | None = None,
    ) -> Tensor: ...


def _reduced_shape(x: Spec, axis: ReducedAxes, keepdims: bool) -> Spec:
    if x.shape is None:
        return Spec(x.dtype, () if axis is None and not keepdims else None)
    gone = range(len(x.shape)) if axis is None else positive_axes(axis, len(x.shape))
    if keepdims:
        return Spec(x.dtype, tuple(1 if i in gone else dim for i, dim in enumerate(x.shape)))
    return Spec(x.dtype, tuple(dim for i, dim in enumerate(x.shape) if i not in gone))


def reduction(
    op_name: str,
    kernel: Kernel,
    types: Collection[DType],
    gradient: Gradient | None = None,
    lowering: Lowering | None = None,
) -> Reduction:
    """Registers an op with the attributes `axis` and `keepdims`, and returns its function."""
    options: dict[str, Any] = {
        "gradient": gradient,
        "differentiable": bool(gradient),
        "fresh": True,
    }
    options.update(attrs=_ATTRS, types={"T": types}, lowering=lowering)
    op = define(op_name, ["input: T"], _reduced_shape, **options)(kernel)

    def apply(
        input_tensor: NumericLike,
        axis: IndexLike | None = None,
        keepdims: bool = False,
        name: str | None = None,
    ) -> Tensor:
        """Reduces `axis` (one, several, or by default all), keeping each as size 1 if asked."""
        attrs = {"axis": None if axis is None else static_ints(axis), "keepdims": bool(keepdims)}
        return dispatch(op, (as_tensor(input_tensor),), attrs, name)

    return apply


@define(
    "Spread",
    ["reduced: T", "shape"],
    lambda x, shape, **attrs: Spec(x.dtype, shape.as_shape()),
    attrs={**_ATTRS, "share": "bool"},
    fresh=True,
)
def SPREAD(x: Array, shape: Array, axis: ReducedAxes, keepdims: bool, share: bool) -> Array:
    """Copies each reduced value to the elements it came from, or shares it among them."""
    result = np.empty(shape.tolist(), x.dtype)
    if share and result.size:
        count = result.size // x.size
        x = (x / np.float64(count)).astype(x.dtype) if x.ndim else x.item() / count
    result[...] = x if keepdims or axis is None else np.expand_dims(x, axis)
    return result


@SPREAD.set_lowering
def _spread_lowering(x: Any, shape: Array, axis: ReducedAxes, keepdims: bool, share: bool) -> Any:
    result = jnp.broadcast_to(
        x if keepdims or axis is None else jnp.expand_dims(x, axis), shape.tolist()
    )
    return result / (result.size // x.size) if share and result.size else result


@SPREAD.set_gradient
def _spread_gradient(step: Step, grad: Tensor) -> Gradients:
    reduce = reduce_mean if step.attrs["share"] else reduce_sum
    return reduce(grad, step.attrs["axis"], step.attrs["keepdims"]), None


def spread(step: Step, reduced: Tensor, share: bool = False) -> Tensor:
    """A tensor shaped like a reduction's result, in the shape of its input."""
    inputs = (reduced, shape_input(step.inputs[0]))
    return dispatch(SPREAD, inputs, {**step.attrs, "share": share})


def _mean(x: Array, axis: ReducedAxes, keepdims: Any) -> Any:
    # Summed at full width, since a mean may fit where its sum does not.
    if axis is None and not keepdims and 0 < x.size <= _FEW and x.dtype.char == "f":
        return np.array(sum(x.ravel().tolist()) / x.size, x.dtype)
    total = np.add.reduce(x, axis, np.float64 if x.dtype.kind == "f" else None, keepdims=keepdims)
    return np.asarray(_share(np, total, x), x.dtype)


def _mean_lowering(x: Any, axis: ReducedAxes, keepdims: bool) -> Any:
    total = jnp.sum(x, axis, np.float64 if x.dtype.kind == "f" else None, keepdims=keepdims)
    return _share(jnp, total, x)


def _share(xp: Any, total: Array, x: Array) -> Any:
    count = x.size // (total.size or 1)
    if x.dtype.kind in "fc":
        return total / count
    return xp.sign(total) * (abs(total) // total.dtype.type(count))


reduce_sum = reduction(
    "Sum",
    sum_array,
    NUMBERS,
    lambda step, grad: (spread(step, grad),),
    lambda x, axis, keepdims: jnp.sum(x, axis, keepdims=keepdims),
)
reduce_mean = reduction(
    "Mean", _mean, NUMBERS, lambda step, grad: (spread(step, grad, True),), _mean_lowering
)


def _prod_gradient(step: Step, grad: Tensor) -> Gradients:
    (x,), axes = step.inputs, step.attrs["axis"]
    result = spread(step, grad)
    if axes is None:
        return (result * reshape(_product_of_others(reshape(x, (-1,)), 0), shape_of(x)),)
    for axis in axes:
        result = result * _product_of_others(x, axis)
        x = reduce_prod(x, axis, keepdims=True)
    return (result,)


def _product_of_others(x: Tensor, axis: int) -> Tensor:
    return cumprod(x, axis, exclusive=True) * cumprod(x, axis, exclusive=True, reverse=True)


@portable
def _prod(xp: Any, x: Array, axis: ReducedAxes, keepdims: Any) -> Any:
    wide = np.float32 if x.dtype == np.float16 else x.dtype
    return xp.prod(x, axis, wide, keepdims=keepdims).astype(x.dtype, copy=False)


reduce_prod = reduction("Prod", _prod, NUMBERS, _prod_gradient)


def _extreme_gradient(step: Step, grad: Tensor) -> Gradients:
    """Ties share the gradient equally."""
    (x,) = step.inputs
    chosen = equal(x, spread(step, step.outputs[0])) | is_nan(x)
    ties = reduce_sum(cast(chosen, x.dtype), **step.attrs)
    return (select(chosen, spread(step, divide_no_nan(grad, ties)), 0),)


def lowest(dtype: Any) -> Any:
    """The value that no other of a real dtype is below."""
    return dtype.type(-np.inf if dtype.kind == "f" else np.iinfo(dtype).min)


@portable
def _max(xp: Any, x: Array, axis: ReducedAxes, keepdims: Any) -> Any:
    return xp.maximum.reduce(x, axis, keepdims=keepdims, initial=lowest(x.dtype))


@portable
def _min(xp: Any, x: Array, axis: ReducedAxes, keepdims: Any) -> Any:
    highest = np.inf if x.dtype.kind == "f" else np.iinfo(x.dtype).max
    return xp.minimum.reduce(x, axis, keepdims=keepdims, initial=x.dtype.type(highest))


reduce_max = reduction("Max", _max, REALS, _extreme_gradient)
reduce_min = reduction("Min", _min, REALS, _extreme_gradient)
reduce_all = reduction("All", portable(lambda xp, x, **attrs: xp.all(x, **attrs)), {dtypes.bool_})
reduce_any = reduction("Any", portable(lambda xp, x, **attrs: xp.any(x, **attrs)), {dtypes.bool_})


@portable
def _euclidean_norm(xp: Any, x: Array, axis: ReducedAxes, keepdims: bool) -> Any:
    # Scaling by a power of two is exact, and keeps the squares from overflowing or vanishing.
    wide = x.astype(np.promote_types(x.dtype, np.float32), copy=False)
    _, exponent = xp.frexp(xp.max(xp.abs(wide), axis, keepdims=True, initial=0))
    total = xp.sum(xp.square(xp.ldexp(wide, -exponent)), axis, keepdims=True)
    norm = xp.ldexp(xp.sqrt(total), exponent).astype(x.dtype)
    return norm if keepdims else norm.squeeze(axis)


def _euclidean_norm_gradient(step: Step, grad: Tensor) -> Gradients:
    return (spread(step, grad) * direction(step.inputs[0], spread(step, step.outputs[0])),)


euclidean_norm = reduction("EuclideanNorm", _euclidean_norm, FLOATS, _euclidean_norm_gradient)


def count_nonzero(
    input: NumericLike,
    axis: IndexLike | None = None,
    keepdims: bool | None = None,
    dtype: DTypeLike = dtypes.int64,
    name: str | None = None,
) -> Tensor:
    """How many elements differ from zero."""
    x = as_tensor(input)
    return reduce_sum(cast(not_equal(x, zeros_like(x)), dtype), axis, bool(keepdims), name)


document(
    reduce_sum,
    "reduce_sum",
    "Returns the sum along some axes.",
    REDUCTION,
    ("[[1, 2], [3, 4]], 1", "[3, 7]"),
)
document(
    reduce_mean,
    "reduce_mean",
    "Returns the mean along some axes. That of integers is rounded toward zero.",
    REDUCTION,
    ("[1.0, 2.0]", "1.5"),
)
document(
    reduce_max,
    "reduce_max",
    "Returns the maximum along some axes. Ties share the gradient.",
    REDUCTION,
    ("[[1, 4], [3, 2]], 0", "[3, 4]"),
)
document(
    reduce_min,
    "reduce_min",
    "Returns the minimum along some axes. Ties share the gradient.",
    REDUCTION,
    ("[[1, 4], [3, 2]]", "1"),
)
