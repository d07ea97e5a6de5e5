# SPDX-License-Identifier: Apache-2.0
"""One pass over each kind of stage: what it reads next, and the state that says where it is.

Readers are classes and not generators, because a generator ends at its first exception, and its
position cannot be saved.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, Optional

import numpy as np

from tensorlet.core.dtypes import Array
from tensorlet.core.errors import InvalidArgumentError, UnimplementedError
from tensorlet.core.shapes import show
from tensorlet.data.positions import Element, Position
from tensorlet.data.seeds import NodeStreams, ShuffleSeed
from tensorlet.ops.seeds import drawing_from

MaybeElement = Optional[Element]

_DRAWN_AT_ONCE = 1024


class Reader:
    """Gives the elements of one pass. If one is bad, the next call goes on with the one after."""

    def __init__(self, *sources: Reader) -> None:
        self.sources = list(sources)
        self.count = 0
        """How far the pass has come, in whatever the stage counts."""

    def read(self) -> MaybeElement:
        """Returns the next element, or `None` at the end."""
        raise NotImplementedError

    def save(self, position: Position) -> None:
        position.put(type(self).__name__, self.count)
        for index, source in enumerate(self.sources):
            source.save(position.part(index))

    def restore(self, position: Position) -> None:
        self.count = int(position.get(type(self).__name__))
        for index, source in enumerate(self.sources):
            source.restore(position.part(index))


class Indexed(Reader):
    """Gives `element_at(index)` for each index of a range."""

    def __init__(self, indices: range, element_at: Callable[[int], Element]) -> None:
        super().__init__()
        self._indices, self._element_at = indices, element_at

    def read(self) -> MaybeElement:
        rest = self._indices[self.count :]
        if not rest:
            return None
        self.count += 1
        return self._element_at(rest[0])


def slices(*arrays: Array) -> Reader:
    if len({array.shape[:1] for array in arrays}) != 1 or not arrays[0].ndim:
        found = ", ".join(show(array.shape) for array in arrays)
        raise InvalidArgumentError(f"Cannot slice tensors of shapes {found} along their first axis")
    return Indexed(range(len(arrays[0])), lambda row: [array[row, ...] for array in arrays])


class Generated(Reader):
    def __init__(self, start: Callable[[], Iterable[Any]], convert: Callable[[Any], Element]):
        super().__init__()
        self._start, self._convert = start, convert
        self._values: Iterator[Any] | None = None

    def read(self) -> MaybeElement:
        if self._values is None:
            self._values = iter(())  # If the generator fails to start, the pass is over.
            self._values = iter(self._start())
        for value in self._values:
            return self._convert(value)
        return None

    def save(self, position: Position) -> None:
        raise UnimplementedError(
            "The position of an iterator over Dataset.from_generator cannot be saved, since that "
            "of a Python generator cannot. Save a step count, and resume with Dataset.skip"
        )


class Zipped(Reader):
    def read(self) -> MaybeElement:
        leaves: list[Array] = []
        failure = None
        for source in self.sources:
            try:
                part = source.read()
            except Exception as error:  # The others must advance too, or pairs would shift.
                failure = failure or error
                continue
            if part is None and failure is None:
                return None
            leaves += part or ()
        if failure is not None:
            raise failure
        return leaves


class Mapped(Reader):
    """Applies a function, whose random ops draw from `streams`."""

    def __init__(self, source: Reader, apply: Callable[[Element], Element], streams: NodeStreams):
        super().__init__(source)
        self._apply, self._streams = apply, streams

    def read(self) -> MaybeElement:
        element = self.sources[0].read()
        return None if element is None else self._call(element)

    def _call(self, element: Element) -> Element:
        with drawing_from(self._streams):
            return self._apply(element)

    def save(self, position: Position) -> None:
        super().save(position)
        position.put("draws", np.array(self._streams.counts, np.int64))

    def restore(self, position: Position) -> None:
        super().restore(position)
        self._streams.counts = position.get("draws").tolist()


class Filtered(Mapped):
    def read(self) -> MaybeElement:
        while (element := self.sources[0].read()) is not None:
            if self._call(element)[0]:
                return element
        return None


class Batched(Reader):
    def __init__(self, source: Reader, size: int, drop_remainder: bool) -> None:
        super().__init__(source)
        self._size, self._fewest = size, size if drop_remainder else 1

    def read(self) -> MaybeElement:
        batch: list[Element] = []
        failure = None
        for _ in range(self._size):
            try:
                element = self.sources[0].read()
            except Exception as error:  # Read on, so that later batches start where they would.
                failure = failure or error
                continue
            if element is None:
                break
            batch.append(element)
        if failure is not None:
            raise failure
        return list(map(_stack, zip(*batch))) if len(batch) >= self._fewest else None


def _stack(arrays: Sequence[Array]) -> Array:
    if len(found := {array.shape for array in arrays}) > 1:
        shapes = " and ".join(sorted(map(show, found)))
        raise InvalidArgumentError(f"Cannot batch tensors of the different shapes {shapes}")
    return np.stack(arrays)


class Window(Reader):
    """Gives the elements from `start` up to `end`. Bad elements are not counted."""

    def __init__(self, source: Reader, start: int, end: int | None) -> None:
        super().__init__(source)
        self._start, self._end = start, end

    def read(self) -> MaybeElement:
        while self.count != self._end and (element := self.sources[0].read()) is not None:
            self.count += 1
            if self.count > self._start:
                return element
        return None


class Repeated(Reader):
    def __init__(self, start: Callable[[], Reader], passes: int) -> None:
        super().__init__(start())
        self._start, self._passes = start, passes

    def read(self) -> MaybeElement:
        if self.count == self._passes:
            return None
        element = self.sources[0].read()
        if element is None:
            self.count += 1
            if self.count != self._passes:
                self.sources = [self._start()]
                element = self.sources[0].read()
            if element is None:  # A whole pass is empty, so endless ones would be too.
                self.count = self._passes
        return element


class Shuffled(Reader):
    """Draws each element from a buffer that the source keeps filled."""

    def __init__(self, source: Reader, size: int, seed: ShuffleSeed) -> None:
        super().__init__(source)
        self._size, self._seed = size, seed
        self._pass = seed.start_pass()
        self._buffer: list[Element] = []
        self._fractions: list[float] = []

    def read(self) -> MaybeElement:
        buffer = self._buffer
        while len(buffer) < self._size and (element := self.sources[0].read()) is not None:
            buffer.append(element)
        if not buffer:
            return None
        block, offset = divmod(self.count, _DRAWN_AT_ONCE)
        if not offset or not self._fractions:
            generator = np.random.default_rng([self._seed.key, self._pass, block])
            self._fractions = generator.random(_DRAWN_AT_ONCE).tolist()
        self.count += 1
        place = int(self._fractions[offset] * len(buffer))
        buffer[place], buffer[-1] = buffer[-1], buffer[place]
        return buffer.pop()

    def save(self, position: Position) -> None:
        super().save(position)
        position.put("seed", np.array([self._seed.key, self._seed.passes, self._pass], np.int64))
        position.put_elements("buffer", self._buffer)

    def restore(self, position: Position) -> None:
        super().restore(position)
        self._seed.key, self._seed.passes, self._pass = position.get("seed").tolist()
        self._buffer = position.get_elements("buffer")
