# SPDX-License-Identifier: Apache-2.0
"""Convolution and its two transposes, as matrix products with an image's patches.

Each of the three is linear in both of its inputs, and its gradients are the other two. Patches are
many times the size of their image, so they are made for a few images at a time.
"""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from tensorlet.core.convert import as_indices
from tensorlet.core.dispatch import dispatch
from tensorlet.core.dtypes import INDICES, REALS, Array
from tensorlet.core.registry import Gradients, Step, define
from tensorlet.core.shapes import merge, merge_dim, with_rank
from tensorlet.core.spec import Spec
from tensorlet.core.tensor import Tensor
from tensorlet.core.xla import jax, jnp, lax
from tensorlet.ops.basic import shape_input, shape_of
from tensorlet.ops.precision import accumulates_in_single
from tensorlet.ops.windows import Sweep

_PATCHES_AT_ONCE = 1 << 17  # Elements, which stay in the processor's cache.
_OPTIONS: dict[str, Any] = {
    "attrs": {"sweep": "any"},
    "types": {"T": REALS, "I": INDICES},
    "checked": True,
    "fresh": True,
}


def _conv_shape(image: Spec, filters: Spec, sweep: Sweep) -> Spec:
    dims, sizes = with_rank(image.shape, 4), with_rank(filters.shape, 4, "filters")
    merge_dim(dims[3], sizes[2], "The depths of the input and the filters")
    return Spec(image.dtype, (dims[0], *sweep.output(dims, sizes), sizes[3]))


def _input_shape(shape: Spec, filters: Spec, grad: Spec, sweep: Sweep) -> Spec:
    image = Spec(grad.dtype, with_rank(shape.as_shape(), 4))
    merge(_conv_shape(image, filters, sweep).shape, grad.shape)
    return image


def _filter_shape(image: Spec, shape: Spec, grad: Spec, sweep: Sweep) -> Spec:
    filters = Spec(grad.dtype, with_rank(shape.as_shape(), 4))
    merge(_conv_shape(image, filters, sweep).shape, grad.shape)
    return filters


def _groups(output: tuple[int, ...], filters: tuple[int, ...]) -> Iterator[slice]:
    each = math.prod(output[1:3]) * math.prod(filters[:3])
    step = max(_PATCHES_AT_ONCE // (each or 1), 1)
    return (slice(start, start + step) for start in range(0, output[0], step))


def _as_matrix(x: Array) -> Array:
    return x.reshape(math.prod(x.shape[:3]), math.prod(x.shape[3:]))


def _patch_matrix(patches: Array) -> Array:
    """A copy, with a row for each patch."""
    if math.prod(patches.shape[4:]) < patches.shape[2]:  # Copying is quick along the longer run.
        return _as_matrix(patches.transpose(3, 4, 5, 0, 1, 2)).T
    return _as_matrix(patches)


@define("Conv2D", ["input: T", "filter: T"], _conv_shape, **_OPTIONS)
@accumulates_in_single
def CONV2D(image: Array, filters: Array, sweep: Sweep) -> Array:
    patches, weights = sweep.patches(image, filters.shape[:2]), _as_matrix(filters)
    result = np.empty((*patches.shape[:3], filters.shape[3]), image.dtype)
    for group in _groups(result.shape, filters.shape):
        np.matmul(_patch_matrix(patches[group]), weights, out=_as_matrix(result[group]))
    return result


@define("Conv2DBackpropInput", ["shape: I", "filter: T", "grad: T"], _input_shape, **_OPTIONS)
@accumulates_in_single
def CONV2D_INPUT(shape: Array, filters: Array, grad: Array, sweep: Sweep) -> Array:
    result = np.zeros(shape.tolist(), grad.dtype)
    places = list(zip(np.ndindex(filters.shape[:2]), sweep.places(result.shape, filters.shape[:2])))
    flipped = np.ascontiguousarray(filters.swapaxes(2, 3))
    for group in _groups(grad.shape, filters.shape):
        images, rows = result[group], _as_matrix(grad[group])
        dims = (len(images), *grad.shape[1:3], filters.shape[2])
        for place, (windows, pixels) in places:
            images[pixels] += (rows @ flipped[place]).reshape(dims)[windows]
    return result


@define("Conv2DBackpropFilter", ["input: T", "shape: I", "grad: T"], _filter_shape, **_OPTIONS)
@accumulates_in_single
def CONV2D_FILTER(image: Array, shape: Array, grad: Array, sweep: Sweep) -> Array:
    result = np.zeros(shape.tolist(), grad.dtype)
    patches, total = sweep.patches(image, result.shape[:2]), _as_matrix(result)
    for group in _groups(grad.shape, result.shape):
        total += _patch_matrix(patches[group]).T @ _as_matrix(grad[group])
    return result


@CONV2D.set_lowering
def _conv_lowering(image: Any, filters: Any, sweep: Sweep) -> Any:
    if image.dtype.kind != "f":  # jax cannot transpose a convolution of integers.
        return jnp.tensordot(sweep.xla_patches(image, filters.shape[:2]), filters, 3)
    pads = sweep.all_pads(image.shape, filters.shape[:2])[1:3]
    return lax.conv_general_dilated(
        image, filters, sweep.strides, pads, None, sweep.dilations, ("NHWC", "HWIO", "NHWC")
    )


def _transposed(function: Any, shape: Array, grad: Any) -> Any:
    like = jax.ShapeDtypeStruct(tuple(shape.tolist()), grad.dtype)
    return jax.linear_transpose(function, like)(jnp.asarray(grad))[0]


@CONV2D_INPUT.set_lowering
def _input_lowering(shape: Array, filters: Any, grad: Any, sweep: Sweep) -> Any:
    if grad.dtype.kind != "f":
        return sweep.xla_fold(jnp.tensordot(grad, filters, (3, 3)), tuple(shape.tolist()))
    return _transposed(lambda image: _conv_lowering(image, filters, sweep), shape, grad)


@CONV2D_FILTER.set_lowering
def _filter_lowering(image: Any, shape: Array, grad: Any, sweep: Sweep) -> Any:
    if grad.dtype.kind != "f":
        patches = sweep.xla_patches(image, tuple(shape.tolist()[:2]))
        return jnp.tensordot(patches, grad, [(0, 1, 2)] * 2)
    return _transposed(lambda filters: _conv_lowering(image, filters, sweep), shape, grad)


def for_input(shape: Any, filters: Tensor, grad: Tensor, sweep: Sweep) -> Tensor:
    return dispatch(CONV2D_INPUT, (as_indices(shape), filters, grad), {"sweep": sweep})


def _for_filters(step: Step, image: Tensor, filters: Tensor, grad: Tensor) -> Tensor:
    return dispatch(CONV2D_FILTER, (image, shape_input(filters), grad), step.attrs)


@CONV2D.set_gradient
def _conv_gradient(step: Step, grad: Tensor) -> Gradients:
    image, filters = step.inputs
    return (
        for_input(shape_of(image), filters, grad, **step.attrs) if step.needs[0] else None,
        _for_filters(step, image, filters, grad) if step.needs[1] else None,
    )


@CONV2D_INPUT.set_gradient
def _input_gradient(step: Step, image: Tensor) -> Gradients:
    _, filters, grad = step.inputs
    return (
        None,
        _for_filters(step, image, filters, grad) if step.needs[1] else None,
        dispatch(CONV2D, (image, filters), step.attrs) if step.needs[2] else None,
    )


@CONV2D_FILTER.set_gradient
def _filter_gradient(step: Step, filters: Tensor) -> Gradients:
    image, _, grad = step.inputs
    return (
        for_input(shape_of(image), filters, grad, **step.attrs) if step.needs[0] else None,
        None,
        dispatch(CONV2D, (image, filters), step.attrs) if step.needs[2] else None,
    )
