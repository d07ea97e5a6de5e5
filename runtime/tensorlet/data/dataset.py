# SPDX-License-Identifier: Apache-2.0
"""`Dataset`: what each stage does to the types and the number of the elements."""

from __future__ import annotations

import functools
from collections import abc
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np

from tensorlet.core import dtypes, nest, shapes
from tensorlet.core.context import scoped
from tensorlet.core.convert import as_tensor, get_static_value, static_int
from tensorlet.core.dispatch import dispatch
from tensorlet.core.tensor import EagerTensor, Tensor
from tensorlet.core.types import DTypeLike, IndexLike
from tensorlet.data import readers
from tensorlet.data.elements import as_element, specs_from_types, specs_of
from tensorlet.data.iterator import Iterator
from tensorlet.data.mapping import MappedFunction, arrays_of
from tensorlet.data.pipeline import DATASET, MAKE_ITERATOR, Pipeline, Start
from tensorlet.data.positions import Element
from tensorlet.data.seeds import ShuffleSeed
from tensorlet.graph.control_flow.stream import Stream
from tensorlet.graph.function.arguments import conform, substituted
from tensorlet.graph.tracing.tensor_spec import TensorSpec
from tensorlet.ops.sampling import uniform
from tensorlet.ops.seeds import global_seed


class Dataset(Stream):
    """A sequence of elements, each a tensor or a tuple or dict of them. Lists count as tensors.

    Start from a source such as `from_tensor_slices`, add stages, and loop over the result, eagerly
    or in a `tf.function`.

    >>> dataset = tf.data.Dataset.range(5).map(lambda x: x * x).batch(2)
    >>> [batch.numpy().tolist() for batch in dataset]
    [[0, 1], [4, 9], [16]]
    """

    def __init__(
        self,
        stage: Callable[..., Start],
        inputs: Sequence[Tensor],
        element_spec: Any,
        length: int | None = None,
    ) -> None:
        """`stage` is given the values of `inputs`, and returns what starts a pass."""
        with scoped(device=None):
            super().__init__(dispatch(DATASET, inputs, {"stage": stage}), element_spec)
        self._length = length
        self._depth = 0  # The number of stages before this one.

    @staticmethod
    def from_tensors(tensors: Any, name: str | None = None) -> Dataset:
        """Returns a dataset whose one element is `tensors`."""

        def stage(*leaves: Any) -> Start:
            return lambda _: readers.Indexed(range(1), lambda _: leaves)

        element = as_element(tensors)
        return Dataset(stage, nest.flatten(element), specs_of(element), 1)

    @staticmethod
    def from_tensor_slices(tensors: Any, name: str | None = None) -> Dataset:
        """Returns a dataset with an element for each index along the first axis.

        Args:
            tensors: A tensor, or a tuple or dict of tensors that have one length.
            name: Has no effect.

        >>> pairs = tf.data.Dataset.from_tensor_slices(([1, 2], [3, 4]))
        >>> [(int(x), int(y)) for x, y in pairs]
        [(1, 3), (2, 4)]
        """
        whole, length = as_element(tensors), None
        for leaf in nest.flatten(whole):
            shapes.check_min_rank(leaf._dims, 1, "A tensor to slice")
            length = shapes.merge_dim(length, leaf._spec.dim(0), "The first dimensions")
        spec = nest.map_structure(lambda leaf: TensorSpec(leaf.shape[1:], leaf.dtype), whole)
        return Dataset(lambda *xs: lambda _: readers.slices(*xs), nest.flatten(whole), spec, length)

    @staticmethod
    def from_generator(
        generator: Callable[..., Iterable[Any]],
        output_types: Any = None,
        output_shapes: Any = None,
        args: Sequence[Any] | None = None,
        output_signature: Any = None,
        name: str | None = None,
    ) -> Dataset:
        """Returns a dataset of what `generator(*args)` yields. Each pass calls it anew."""
        if not callable(generator):
            raise TypeError(f"generator must be a function, not {generator!r}")
        if (output_types is None) == (output_signature is None):
            raise TypeError("from_generator needs either output_signature or output_types")
        spec = output_signature or specs_from_types(output_types, output_shapes)

        def convert(value: Any) -> Element:
            tensors: list[Tensor] = []
            conform(spec, value, tensors, "A value of the generator")
            return arrays_of(substituted(spec, iter(tensors)))

        def stage(*arrays: Any) -> Start:
            def generate() -> Iterable[Any]:
                return generator(*[EagerTensor(array).numpy() for array in arrays])

            return lambda _: readers.Generated(generate, convert)

        return Dataset(stage, list(map(as_tensor, args or ())), spec)

    @staticmethod
    def range(
        *args: Any, output_type: DTypeLike = dtypes.int64, name: str | None = None
    ) -> Dataset:
        """Returns a dataset of the numbers that Python's `range` gives."""
        spec = TensorSpec((), output_type)
        known = list(map(get_static_value, args))
        length = None if any(bound is None for bound in known) else len(range(*known))

        def stage(*bounds: Any) -> Start:
            numbers = range(*map(int, bounds))
            return lambda _: readers.Indexed(numbers, lambda n: [np.array(n, spec.dtype._numpy)])

        return Dataset(stage, [as_tensor(bound, dtypes.int64) for bound in args], spec, length)

    @staticmethod
    def zip(*args: Any, datasets: Any = None, name: str | None = None) -> Dataset:
        """Returns the elements of several datasets side by side, until the shortest ends."""
        structure = datasets or (args[0] if len(args) == 1 else args)
        parts = nest.flatten(structure)
        if isinstance(structure, list) or not all(isinstance(part, Dataset) for part in parts):
            raise TypeError(f"zip takes datasets, or a tuple or dict of them, not {structure!r}")
        spec = nest.rebuild(structure, (part.element_spec for part in parts))
        lengths = [part._length for part in parts]
        length = None if None in lengths else min(lengths)

        def stage(*sources: Pipeline) -> Start:
            return lambda streams: readers.Zipped(
                *[
                    each.start(streams.setdefault((stage, index), {}))
                    for index, each in enumerate(sources)
                ]
            )

        result = Dataset(stage, [part.handle for part in parts], spec, length)
        result._depth = max(part._depth for part in parts) + 1
        return result

    def map(
        self,
        map_func: Callable[..., Any],
        num_parallel_calls: int | None = None,
        deterministic: bool | None = None,
        *,
        name: str | None = None,
    ) -> Dataset:
        """Returns a dataset of `map_func` of each element, in order.

        Args:
            map_func: Is traced once, as by `tf.function`. A tuple is passed as several arguments.
            num_parallel_calls: Has no effect, since a pipeline runs in its consumer's thread.
            deterministic: Has no effect, since the order is always kept.
            name: Has no effect.

        >>> [int(x) for x in tf.data.Dataset.range(3).map(lambda x: x + 10)]
        [10, 11, 12]
        """
        mapped = MappedFunction(map_func, self.element_spec, self._depth)
        outputs = mapped.outputs
        spec = specs_of(tuple(outputs) if isinstance(outputs, list) else outputs)
        return self._then(functools.partial(mapped.stage, readers.Mapped), self._length, spec)

    def filter(self, predicate: Callable[..., Any], name: str | None = None) -> Dataset:
        """Returns the elements for which `predicate`, which is traced as in `map`, is true."""
        mapped = MappedFunction(predicate, self.element_spec, self._depth)
        if not TensorSpec((), dtypes.bool_).is_compatible_with(as_tensor(mapped.outputs)):
            raise ValueError(f"The predicate must give a scalar bool, not {mapped.outputs!r}")
        return self._then(functools.partial(mapped.stage, readers.Filtered), None)

    def batch(
        self,
        batch_size: IndexLike,
        drop_remainder: bool = False,
        num_parallel_calls: int | None = None,
        deterministic: bool | None = None,
        name: str | None = None,
    ) -> Dataset:
        """Returns a dataset of consecutive elements, stacked along a new first axis.

        Args:
            batch_size: The number of elements in a batch.
            drop_remainder: Whether to leave out a last batch that is shorter.
            num_parallel_calls: Has no effect, as in `map`.
            deterministic: Has no effect, as in `map`.
            name: Has no effect.

        >>> [len(batch) for batch in tf.data.Dataset.range(5).batch(2)]
        [2, 2, 1]
        """
        size = _positive(batch_size, "batch_size")
        leading = shapes.TensorShape([size if drop_remainder else None])
        spec = nest.map_structure(
            lambda leaf: TensorSpec(leading.concatenate(leaf.shape), leaf.dtype), self.element_spec
        )
        length = self._length and (self._length + (0 if drop_remainder else size - 1)) // size
        return self._then(_reading(readers.Batched, size, drop_remainder), length, spec)

    def shuffle(
        self,
        buffer_size: IndexLike,
        seed: IndexLike | None = None,
        reshuffle_each_iteration: bool | None = True,
        name: str | None = None,
    ) -> Dataset:
        """Returns the elements in a random order.

        Args:
            buffer_size: Each element is drawn from the next so many. For a full shuffle, give
                the length of the dataset.
            seed: With the seed of `tf.random.set_seed`, it decides the order.
            reshuffle_each_iteration: Whether each pass has an order of its own.
            name: Has no effect.

        >>> sorted(int(x) for x in tf.data.Dataset.range(4).shuffle(4, seed=1))
        [0, 1, 2, 3]
        """
        size, outer_seed = _positive(buffer_size, "buffer_size"), global_seed()
        reshuffles = reshuffle_each_iteration is None or bool(reshuffle_each_iteration)

        def stage(source: Pipeline, key: Any) -> Start:
            shuffle_seed = ShuffleSeed(outer_seed, int(key), reshuffles)
            return _reading(readers.Shuffled, size, shuffle_seed)(source)

        key = uniform((), 0, 2**62, dtypes.int64) if seed is None else as_tensor(seed, dtypes.int64)
        return self._then(stage, self._length, inputs=[key])

    def repeat(self, count: IndexLike | None = None, name: str | None = None) -> Dataset:
        """Returns `count` passes over the elements, or endless ones."""
        passes = -1 if count is None else max(static_int(count), -1)
        length = None if passes < 0 else self._length and self._length * passes

        def stage(source: Pipeline) -> Start:
            return lambda streams: readers.Repeated(lambda: source.start(streams), passes)

        return self._then(stage, length)

    def take(self, count: IndexLike, name: str | None = None) -> Dataset:
        """Returns the first `count` elements. -1 takes all."""
        end = static_int(count)
        return self if end < 0 else self._part(0, end)

    def skip(self, count: IndexLike, name: str | None = None) -> Dataset:
        """Returns all but the first `count` elements. -1 skips all."""
        start = static_int(count)
        return self._part(0, 0) if start < 0 else self._part(start, None)

    def enumerate(self, start: IndexLike = 0, name: str | None = None) -> Dataset:
        """Returns pairs of a count and an element."""
        pairs = Dataset.zip(Dataset.range(start, dtypes.int64.max), self)
        pairs._length = self._length
        return pairs

    def prefetch(self, buffer_size: IndexLike, name: str | None = None) -> Dataset:
        """Returns the same elements: a pipeline runs in its consumer's thread."""
        return self

    def as_numpy_iterator(self) -> abc.Iterator[Any]:
        """Returns an iterator of the elements, with arrays in place of tensors."""
        return map(functools.partial(nest.map_structure, Tensor.numpy), self)

    def __iter__(self) -> Iterator:
        return Iterator(dispatch(MAKE_ITERATOR, (self.handle,)), self.element_spec)

    def __len__(self) -> int:
        if self._length is None:
            raise TypeError("This dataset is endless, or its length is not known before it is read")
        return self._length

    def __bool__(self) -> bool:
        return True

    def _with_handle(self, handle: Tensor) -> Dataset:
        other = super()._with_handle(handle)
        other._length = None  # The trace will serve datasets of any length.
        return other

    def _then(
        self,
        stage: Callable[..., Start],
        length: int | None,
        spec: Any = None,
        inputs: Sequence[Tensor] = (),
    ) -> Dataset:
        spec = self.element_spec if spec is None else spec
        result = Dataset(stage, [self.handle, *inputs], spec, length)
        result._depth = self._depth + 1
        return result

    def _part(self, start: int, end: int | None) -> Dataset:
        length = self._length and len(range(self._length)[start:end])
        return self._then(_reading(readers.Window, start, end), length)


def _reading(reader: Callable[..., readers.Reader], *options: Any) -> Callable[[Pipeline], Start]:
    """Returns the stage whose passes are `reader(a pass over the source, *options)`."""
    return lambda source: lambda streams: reader(source.start(streams), *options)


def _positive(value: Any, what: str) -> int:
    number = static_int(value)
    if number < 1:
        raise ValueError(f"{what} must be at least 1, not {number}")
    return number
