# SPDX-License-Identifier: Apache-2.0
"""Runs element-wise work on large arrays a piece at a time.

numpy passes over whole arrays once for each operation, so a chain of them waits on memory. The
intermediate values of a small piece, a *tile*, stay in the processor's cache.
"""

from __future__ import annotations

import functools
import itertools
import math
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from tensorlet.core.dtypes import Array

TILE_BYTES = 1 << 17


def is_worth_tiling(size: int, itemsize: int) -> bool:
    return size * itemsize > 2 * TILE_BYTES


def _tiles(shape: tuple[int, ...], size: int) -> Iterator[tuple[slice, ...]]:
    """Yields subscripts that cover an array of this shape, with at most `size` elements each."""
    axis = next(i for i in range(len(shape)) if math.prod(shape[i + 1 :]) <= size)
    steps = [1] * axis + [size // math.prod(shape[axis + 1 :])]
    cuts = [[slice(i, i + step) for i in range(0, dim, step)] for dim, step in zip(shape, steps)]
    return itertools.product(*cuts)


def map_tiles(function: Callable[..., Sequence[Any]], *arrays: Any) -> Sequence[Array]:
    """Returns `function(*arrays)`, each of whose results has the arrays' broadcast shape."""
    shape = np.broadcast_shapes(*[array.shape for array in arrays])
    itemsize = max(array.itemsize for array in arrays)
    if not is_worth_tiling(math.prod(shape), itemsize):
        return function(*arrays)
    operands = [x if x.shape in (shape, ()) else np.broadcast_to(x, shape) for x in arrays]
    results: list[Array] = []
    for tile in _tiles(shape, TILE_BYTES // itemsize):
        pieces = function(*[x[tile] if x.ndim else x for x in operands])
        results = results or [np.empty(shape, piece.dtype) for piece in pieces]
        for result, piece in zip(results, pieces):
            result[tile] = piece
    return results


def in_tiles(kernel: Callable[..., Any]) -> Callable[..., Any]:
    """Decorates an element-wise kernel of many steps. It may count on arrays of rank 1 or more."""

    @functools.wraps(kernel)
    def tiled(*arrays: Any) -> Any:
        if not any(array.ndim for array in arrays):
            return kernel(*map(np.atleast_1d, arrays)).reshape(())
        return map_tiles(lambda *pieces: (kernel(*pieces),), *arrays)[0]

    return tiled
