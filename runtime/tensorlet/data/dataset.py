# SPDX-License-Identifier: Apache-2.0
"""`Dataset`: what each stage does to the types and the number of the elements."""

from __future__ import annotations

import functools
import itertools
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

from tensorlet.core import dtypes, nest, shapes
from tensorlet.core.context import init_scope, scoped
from tensorlet.core.convert import as_tensor, get_static_value, static_int
from tensorlet.core.dispatch import dispatch
from tensorlet.core.tensor import EagerTensor, Tensor
from tensorlet.data import stages
from tensorlet.data.iterator import MAKE_ITERATOR, Element, Iterator
from tensorlet.data.stages import DATASET, Elements
from tensorlet.graph.control_flow.stream import Stream
from tensorlet.graph.function.arguments import conform, substituted
from tensorlet.graph.function.polymorphic import Function
from tensorlet.graph.tracing.tensor_spec import TensorSpec
from tensorlet.ops.sampling import uniform


class Dataset(Stream):
    """A sequence of elements, each a tensor or a tuple or dict of them. Lists count as tensors."""

    def __init__(
        self,
        stage: Callable[..., Elements],
        inputs: Sequence[Tensor],
        element_spec: Any,
        length: int | None = None,
    ) -> None:
        with scoped(device=None):
            super().__init__(dispatch(DATASET, inputs, {"stage": stage}), element_spec)
        self._length = length

    @staticmethod
    def from_tensors(tensors: Any) -> Dataset:
        """One element."""
        element = _as_element(tensors)
        return Dataset(lambda *leaves: [leaves], nest.flatten(element), _specs_of(element), 1)

    @staticmethod
    def from_tensor_slices(tensors: Any) -> Dataset:
        """An element for each index along the first axis, which the tensors share."""
        whole, length = _as_element(tensors), None
        for leaf in nest.flatten(whole):
            shapes.check_min_rank(leaf._dims, 1, "A tensor to slice")
            length = shapes.merge_dim(length, leaf._spec.dim(0), "The first dimensions")
        spec = nest.map_structure(lambda leaf: TensorSpec(leaf.shape[1:], leaf.dtype), whole)
        return Dataset(stages.slices, nest.flatten(whole), spec, length)

    @staticmethod
    def from_generator(
        generator: Callable[..., Iterable[Any]],
        output_types: Any = None,
        output_shapes: Any = None,
        args: Sequence[Any] | None = None,
        output_signature: Any = None,
    ) -> Dataset:
        """What `generator(*args)` yields. It is called anew for each pass."""
        if not callable(generator):
            raise TypeError(f"generator must be a function, not {generator!r}")
        if (output_types is None) == (output_signature is None):
            raise TypeError("from_generator needs either output_signature or output_types")
        spec = output_signature or _typed(output_types, output_shapes)

        def generate(*arrays: Any) -> Elements:
            for value in generator(*[EagerTensor(array).numpy() for array in arrays]):
                tensors: list[Tensor] = []
                conform(spec, value, tensors, "A value of the generator")
                yield _arrays(substituted(spec, iter(tensors)))

        return Dataset(generate, list(map(as_tensor, args or ())), spec)

    @staticmethod
    def range(*args: Any, output_type: Any = dtypes.int64) -> Dataset:
        """The numbers of Python's `range`."""
        spec = TensorSpec((), output_type)
        known = list(map(get_static_value, args))
        length = None if any(bound is None for bound in known) else len(range(*known))
        stage = functools.partial(stages.counting, dtype=spec.dtype._numpy)
        return Dataset(stage, [as_tensor(bound, dtypes.int64) for bound in args], spec, length)

    @staticmethod
    def zip(*args: Any, datasets: Any = None) -> Dataset:
        """Elements of several datasets side by side, until the shortest ends."""
        structure = datasets or (args[0] if len(args) == 1 else args)
        parts = nest.flatten(structure)
        if isinstance(structure, list) or not all(isinstance(part, Dataset) for part in parts):
            raise TypeError(f"zip takes datasets, or a tuple or dict of them, not {structure!r}")
        spec = nest.rebuild(structure, (part.element_spec for part in parts))
        lengths = [part._length for part in parts]
        length = None if None in lengths else min(lengths)
        return Dataset(stages.zipped, [part.handle for part in parts], spec, length)

    def map(
        self,
        map_func: Callable[..., Any],
        num_parallel_calls: int | None = None,
        deterministic: bool | None = None,
    ) -> Dataset:
        """`map_func` of each element, in order. It is traced once, and a tuple is unpacked."""
        apply, outputs = self._traced(map_func)
        spec = _specs_of(tuple(outputs) if isinstance(outputs, list) else outputs)
        return Dataset(lambda source: map(apply, source), [self.handle], spec, self._length)

    def filter(self, predicate: Callable[..., Any]) -> Dataset:
        """The elements for which `predicate`, which is traced as in `map`, is true."""
        apply, verdict = self._traced(predicate)
        if not TensorSpec((), dtypes.bool_).is_compatible_with(as_tensor(verdict)):
            raise ValueError(f"The predicate must give a scalar bool, not {verdict!r}")
        return self._then(lambda source: (each for each in source if apply(each)[0]), None)

    def batch(self, batch_size: Any, drop_remainder: bool = False) -> Dataset:
        """Stacks of `batch_size` elements. The last may be shorter, unless it is dropped."""
        size = _positive(batch_size, "batch_size")
        stage = functools.partial(stages.batches, size=size, drop_remainder=drop_remainder)
        leading = shapes.TensorShape([size if drop_remainder else None])
        spec = nest.map_structure(
            lambda leaf: TensorSpec(leading.concatenate(leaf.shape), leaf.dtype), self.element_spec
        )
        length = self._length and (self._length + (0 if drop_remainder else size - 1)) // size
        return Dataset(stage, [self.handle], spec, length)

    def shuffle(
        self, buffer_size: Any, seed: int | None = None, reshuffle_each_iteration: bool = True
    ) -> Dataset:
        """Draws each element from the next `buffer_size`."""
        epochs = itertools.count() if reshuffle_each_iteration else itertools.repeat(0)
        size = _positive(buffer_size, "buffer_size")
        stage = functools.partial(stages.shuffled, size=size, epochs=epochs)
        key = uniform((), 0, 2**62, dtypes.int64) if seed is None else as_tensor(seed, dtypes.int64)
        return Dataset(stage, [self.handle, key], self.element_spec, self._length)

    def repeat(self, count: Any = None) -> Dataset:
        """`count` passes, or endless ones."""
        passes = -1 if count is None else static_int(count)
        length = None if passes < 0 else self._length and self._length * passes
        return self._then(functools.partial(stages.repeated, count=passes), length)

    def take(self, count: Any) -> Dataset:
        """The first `count` elements. -1 takes all."""
        end = static_int(count)
        return self if end < 0 else self._part(0, end)

    def skip(self, count: Any) -> Dataset:
        """All but the first `count` elements. -1 skips all."""
        start = static_int(count)
        return self._part(0, 0) if start < 0 else self._part(start, None)

    def enumerate(self, start: Any = 0) -> Dataset:
        """Pairs of a count and an element."""
        pairs = Dataset.zip(Dataset.range(start, dtypes.int64.max), self)
        pairs._length = self._length
        return pairs

    def prefetch(self, buffer_size: Any) -> Dataset:
        """The same elements: a pipeline runs in its consumer's thread."""
        return self

    def as_numpy_iterator(self) -> Iterable[Any]:
        """The elements, with arrays for tensors."""
        return (nest.map_structure(Tensor.numpy, element) for element in self)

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

    def _then(self, stage: Callable[[Elements], Elements], length: int | None) -> Dataset:
        return Dataset(stage, [self.handle], self.element_spec, length)

    def _part(self, start: int, end: int | None) -> Dataset:
        length = self._length and len(range(self._length)[start:end])
        return self._then(lambda source: itertools.islice(source, start, end), length)

    def _traced(self, function: Callable[..., Any]) -> tuple[Callable[[Element], Element], Any]:
        """`function` on the arrays of an element, and its symbolic results."""
        spec = self.element_spec
        arguments = spec if type(spec) is tuple else (spec,)
        with init_scope():
            concrete = Function(function).get_concrete_function(*arguments)

        def apply(element: Element) -> Element:
            return _arrays(concrete(*nest.rebuild(arguments, map(EagerTensor, element))))

        return apply, concrete.structured_outputs


def _as_element(value: Any) -> Any:
    if isinstance(value, Mapping):
        return {name: _as_element(item) for name, item in value.items()}
    if isinstance(value, tuple):
        items = map(_as_element, value)
        return type(value)(*items) if hasattr(value, "_fields") else tuple(items)
    return as_tensor(value)


def _specs_of(element: Any) -> Any:
    if not all(isinstance(leaf, Tensor) for leaf in nest.flatten(element)):
        raise TypeError(f"An element of a dataset holds tensors only, not {element!r}")
    return nest.map_structure(TensorSpec.from_tensor, element)


def _typed(types: Any, dims: Any) -> Any:
    """Specs in the structure of `types`. `dims` has it too, with shapes for leaves."""
    if not nest.is_nested(types):
        return TensorSpec(dims, types)
    leaves = [_typed(item, dims and dims[key]) for key, item in nest.children(types)]
    return nest.rebuild(types, iter(nest.flatten(leaves)))


def _arrays(element: Any) -> Element:
    return [tensor._fetch() for tensor in nest.flatten(element)]


def _positive(value: Any, what: str) -> int:
    number = static_int(value)
    if number < 1:
        raise ValueError(f"{what} must be at least 1, not {number}")
    return number
