# SPDX-License-Identifier: Apache-2.0
"""Sliding windows over NHWC images: their geometry, and patches cut out and summed back."""

from __future__ import annotations

import itertools
from collections.abc import Iterator
from typing import Any, Callable, NamedTuple

import numpy as np

from tensorlet.core import shapes
from tensorlet.core.convert import as_indices, static_ints
from tensorlet.core.dispatch import dispatch
from tensorlet.core.dtypes import Array
from tensorlet.core.errors import InvalidArgumentError, UnimplementedError
from tensorlet.core.registry import Gradients, Step, define
from tensorlet.core.shapes import Dim, KnownRank, with_rank
from tensorlet.core.spec import Spec
from tensorlet.core.tensor import Tensor
from tensorlet.core.xla import jnp, lax
from tensorlet.ops.axes import transpose
from tensorlet.ops.basic import shape_of
from tensorlet.ops.precision import accumulates_in_single
from tensorlet.ops.slicing import dim_of

Pair = tuple[int, int]


class Sweep(NamedTuple):
    """How a window moves over height and width. `padding` is SAME, VALID or two pairs."""

    strides: Pair
    dilations: Pair
    padding: Any

    def _reach(self, axis: int, size: int) -> int:
        return (size - 1) * self.dilations[axis] + 1

    def pads(self, axis: int, length: int, size: int) -> Pair:
        if self.padding != "SAME":
            return (0, 0) if self.padding == "VALID" else self.padding[axis]
        covered = (-(-length // self.strides[axis]) - 1) * self.strides[axis]
        total = max(covered + self._reach(axis, size) - length, 0)
        return total // 2, total - total // 2

    def steps(self, axis: int, length: Dim, size: Dim) -> Dim:
        """How many places the window takes along an axis."""
        if length is None or size is None:
            return None
        room = length + sum(self.pads(axis, length, size)) - self._reach(axis, size)
        count = room // self.strides[axis] + 1
        if count < 0 or size < 1:
            raise ValueError(f"a window of size {size} does not fit a dimension of {length}")
        return count

    def output(self, image: KnownRank, window: KnownRank) -> KnownRank:
        return self.steps(0, image[1], window[0]), self.steps(1, image[2], window[1])

    def all_pads(self, image: tuple[int, ...], window: tuple[int, ...]) -> list[Pair]:
        spatial = [self.pads(axis, image[axis + 1], window[axis]) for axis in (0, 1)]
        return [(0, 0), *spatial, (0, 0)]

    def view(self, padded: Array, window: tuple[int, ...], steps: Any) -> Array:
        """The windows of a padded image, as `[batch, y, x, window y, window x, channel]`."""
        batch, row, column, channel = padded.strides
        moves = (row * self.strides[0], column * self.strides[1])
        within = (row * self.dilations[0], column * self.dilations[1])
        shape = (len(padded), *steps, *window, padded.shape[3])
        return np.lib.stride_tricks.as_strided(padded, shape, (batch, *moves, *within, channel))

    def patches(self, image: Array, window: tuple[int, ...]) -> Array:
        pads = self.all_pads(image.shape, window)
        padded = np.pad(image, pads) if any(map(any, pads)) else image
        return self.view(padded, window, self.output(image.shape, window))

    def places(self, image: tuple[int, ...], window: tuple[int, ...]) -> Iterator[tuple[Any, Any]]:
        """Yields two subscripts for each place in a window, row by row.

        They pick the windows in which that place is no padding, and the pixels that it is there.
        """
        rows, columns = (list(self._places(axis, image[axis + 1], window[axis])) for axis in (0, 1))
        for row, column in itertools.product(rows, columns):
            yield (slice(None), row[0], column[0]), (slice(None), row[1], column[1])

    def _places(self, axis: int, length: int, size: int) -> Iterator[tuple[slice, slice]]:
        stride, steps = self.strides[axis], self.steps(axis, length, size) or 0
        for place in range(size):
            offset = place * self.dilations[axis] - self.pads(axis, length, size)[0]
            first = max(-(offset // stride), 0)
            end = max(min(-((offset - length) // stride), steps), first)
            yield slice(first, end), slice(offset + first * stride, offset + end * stride, stride)

    def xla_patches(self, image: Any, window: tuple[int, ...]) -> Any:
        """`patches`, for lowerings."""
        padded = jnp.pad(image, self.all_pads(image.shape, window))
        steps: Any = self.output(image.shape, window)
        (down, across), (gap_y, gap_x) = self.strides, self.dilations
        places = [
            padded[:, y * gap_y :: down, x * gap_x :: across][:, : steps[0], : steps[1]]
            for y, x in np.ndindex(window)
        ]
        return jnp.stack(places, 3).reshape(len(image), *steps, *window, image.shape[3])

    def xla_fold(self, patches: Any, image: tuple[int, ...]) -> Any:
        """For lowerings: adds each patch to its place in an image of this shape."""
        total, pads = jnp.zeros(image, patches.dtype), self.all_pads(image, patches.shape[3:5])
        for place in np.ndindex(patches.shape[3:5]) if patches.size else ():
            config = []
            for axis, stride in enumerate(self.strides):
                before = place[axis] * self.dilations[axis] - pads[axis + 1][0]
                covered = (patches.shape[axis + 1] - 1) * stride + 1
                config.append((before, image[axis + 1] - before - covered, stride - 1))
            part = patches[:, :, :, place[0], place[1]]
            total += lax.pad(part, patches.dtype.type(0), [(0, 0, 0), *config, (0, 0, 0)])
        return total


def spatial_pair(value: Any, what: str, channels_first: bool) -> Pair:
    """Height and width from one number, two, or one for each of the four dimensions."""
    given = static_ints(1 if value is None else value)
    if len(given) not in (1, 2, 4):
        raise ValueError(f"{what} must have length 1, 2 or 4, not {len(given)}")
    if len(given) == 4:
        batch, *given_rest = given
        channel = given_rest.pop(0 if channels_first else 2)
        if (batch, channel) != (1, 1):
            raise UnimplementedError(f"{what} must be 1 for the batch and channels, not {given}")
        given = tuple(given_rest)
    if min(given) < 1:
        raise InvalidArgumentError(f"{what} must be positive, not {given}")
    return given[0], given[-1]


def make_sweep(strides: Any, padding: Any, dilations: Any, channels_first: bool) -> Sweep:
    if isinstance(padding, str):
        if padding not in ("SAME", "VALID"):
            raise InvalidArgumentError(f"padding must be SAME, VALID or pairs, not {padding!r}")
    else:
        pairs = [static_ints(pair) for pair in padding]
        if len(pairs) != 4 or any(len(pair) != 2 or min(pair) < 0 for pair in pairs):
            raise ValueError(f"Explicit padding is four pairs of sizes, not {padding}")
        if any(pairs.pop(1 if channels_first else 3) + pairs.pop(0)):
            raise InvalidArgumentError("The batch and the channels cannot be padded")
        padding = tuple(pairs)
    return Sweep(
        spatial_pair(strides, "strides", channels_first),
        spatial_pair(dilations, "dilations", channels_first),
        padding,
    )


def is_channels_first(data_format: str | None) -> bool:
    if data_format not in (None, "NHWC", "NCHW"):
        raise ValueError(f"data_format must be NHWC or NCHW, not {data_format!r}")
    return data_format == "NCHW"


def as_image_format(data_format: str | None) -> tuple[int, str]:
    """For sequences: the axis at which to insert a height of 1, and the format that results."""
    if data_format not in (None, "NWC", "NCW"):
        raise ValueError(f"data_format must be NWC or NCW, not {data_format!r}")
    return (2, "NCHW") if data_format == "NCW" else (1, "NHWC")


def as_image_sizes(value: Any, axis: int) -> tuple[int, ...]:
    """A sequence's window size or stride (one number, or three) as an image's."""
    given = static_ints(1 if value is None else value)
    return (1, *given) if len(given) == 1 else (*given[:axis], 1, *given[axis:])


def _patches_shape(image: Spec, window: Spec, sweep: Sweep) -> Spec:
    dims, sizes = with_rank(image.shape, 4), with_rank(window.as_shape(), 2)
    return Spec(image.dtype, (dims[0], *sweep.output(dims, sizes), *sizes, dims[3]))


@define("ExtractPatches", ["image", "window"], _patches_shape, attrs={"sweep": "any"}, checked=True)
def EXTRACT_PATCHES(image: Array, window: Array, sweep: Sweep) -> Array:
    return sweep.patches(image, tuple(window.tolist())).copy()


@EXTRACT_PATCHES.set_lowering
def _extract_patches_lowering(image: Any, window: Array, sweep: Sweep) -> Any:
    return sweep.xla_patches(image, tuple(window.tolist()))


@EXTRACT_PATCHES.set_gradient
def _extract_patches_gradient(step: Step, grad: Tensor) -> Gradients:
    return fold_patches(grad, shape_of(step.inputs[0]), step.attrs["sweep"]), None


def extract_patches(image: Tensor, window: Any, sweep: Sweep) -> Tensor:
    return dispatch(EXTRACT_PATCHES, (image, as_indices(window)), {"sweep": sweep})


def _fold_shape(patches: Spec, shape: Spec, sweep: Sweep) -> Spec:
    dims, given = with_rank(shape.as_shape(), 4), with_rank(patches.shape, 6)
    shapes.merge(given, (dims[0], *sweep.output(dims, given[3:5]), *given[3:5], dims[3]))
    return Spec(patches.dtype, dims)


@define("FoldPatches", ["patches", "shape"], _fold_shape, attrs={"sweep": "any"}, checked=True)
@accumulates_in_single
def FOLD_PATCHES(patches: Array, shape: Array, sweep: Sweep) -> Array:
    """Adds each patch to the place in an image of `shape` from which it would be cut."""
    result, window = np.zeros(shape.tolist(), patches.dtype), patches.shape[3:5]
    for (y, x), (windows, pixels) in zip(np.ndindex(window), sweep.places(result.shape, window)):
        result[pixels] += patches[(*windows, y, x)]
    return result


@FOLD_PATCHES.set_lowering
def _fold_patches_lowering(patches: Any, shape: Array, sweep: Sweep) -> Any:
    return sweep.xla_fold(patches, tuple(shape.tolist()))


@FOLD_PATCHES.set_gradient
def _fold_patches_gradient(step: Step, grad: Tensor) -> Gradients:
    window = [dim_of(step.inputs[0], axis) for axis in (3, 4)]
    return extract_patches(grad, window, step.attrs["sweep"]), None


def fold_patches(patches: Tensor, shape: Any, sweep: Sweep) -> Tensor:
    return dispatch(FOLD_PATCHES, (patches, as_indices(shape)), {"sweep": sweep})


def in_format(channels_first: bool, image: Tensor, apply: Callable[[Tensor], Tensor]) -> Tensor:
    """Applies a function of NHWC images to one in either format."""
    if not channels_first:
        return apply(image)
    return transpose(apply(transpose(image, (0, 2, 3, 1))), (0, 3, 1, 2))
