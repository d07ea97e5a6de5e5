# SPDX-License-Identifier: Apache-2.0
"""The stages of a pipeline, as generators of elements, and the op that holds one."""

from __future__ import annotations

import functools
import itertools
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import numpy as np

from tensorlet.core import dtypes
from tensorlet.core.dtypes import Array
from tensorlet.core.errors import InvalidArgumentError
from tensorlet.core.registry import define
from tensorlet.core.shapes import show
from tensorlet.core.spec import Opaque
from tensorlet.data.iterator import EFFECT, HANDLE, Element

Elements = Iterable[Element]


class Pipeline(Opaque):
    """Starts afresh each time that it is iterated over."""

    __slots__ = ("_start",)
    dtype = dtypes.resource

    def __init__(self, start: Callable[[], Elements]) -> None:
        self._start = start

    def __iter__(self) -> Iterator[Element]:
        yield from self._start()


@define("Dataset", ["inputs: N * any"], lambda *_, stage: HANDLE, attrs={"stage": "any"}, **EFFECT)
def DATASET(*inputs: Any, stage: Callable[..., Elements]) -> Pipeline:
    return Pipeline(functools.partial(stage, *inputs))


def slices(*arrays: Array) -> Elements:
    if len({array.shape[:1] for array in arrays}) != 1 or not arrays[0].ndim:
        found = ", ".join(show(array.shape) for array in arrays)
        raise InvalidArgumentError(f"Cannot slice tensors of shapes {found} along their first axis")
    return ([array[row, ...] for array in arrays] for row in range(len(arrays[0])))


def counting(*bounds: Array, dtype: Any) -> Elements:
    return ([np.array(number, dtype)] for number in range(*map(int, bounds)))


def zipped(*sources: Elements) -> Elements:
    return ([leaf for part in parts for leaf in part] for parts in zip(*sources))


def batches(source: Elements, size: int, drop_remainder: bool) -> Elements:
    elements = iter(source)
    while batch := list(itertools.islice(elements, size)):
        if len(batch) == size or not drop_remainder:
            yield list(map(_stack, zip(*batch)))


def _stack(arrays: tuple[Array, ...]) -> Array:
    if len(found := {array.shape for array in arrays}) > 1:
        shapes = " and ".join(sorted(map(show, found)))
        raise InvalidArgumentError(f"Cannot batch tensors of the different shapes {shapes}")
    return np.stack(arrays)


def shuffled(source: Elements, seed: Array, size: int, epochs: Iterator[int]) -> Elements:
    generator = np.random.default_rng([int(seed) % 2**64, next(epochs)])
    elements = iter(source)
    buffer = list(itertools.islice(elements, size))
    for arriving in elements:
        place = generator.integers(size)
        yield buffer[place]
        buffer[place] = arriving
    yield from map(buffer.__getitem__, generator.permutation(len(buffer)))


def repeated(source: Elements, count: int) -> Elements:
    for _ in itertools.count() if count < 0 else range(count):
        element = None
        for element in source:
            yield element
        if element is None:
            return
