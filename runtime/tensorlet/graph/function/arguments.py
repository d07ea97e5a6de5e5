# SPDX-License-Identifier: Apache-2.0
"""Splits a call's arguments into the tensors that a trace takes and the key that selects it."""

from __future__ import annotations

import dataclasses
import weakref
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from typing import Any

import numpy as np

from tensorlet.core import nest
from tensorlet.core.convert import as_tensor
from tensorlet.core.errors import InvalidArgumentError
from tensorlet.core.shapes import compatible
from tensorlet.core.tensor import EagerTensor, Tensor
from tensorlet.graph.control_flow.stream import Stream
from tensorlet.graph.control_flow.structures import describe
from tensorlet.graph.control_flow.tensor_array import TensorArray
from tensorlet.graph.tracing.tensor_spec import TensorSpec
from tensorlet.ops.basic import ensure_shape
from tensorlet.ops.variable import Variable

TraceKey = object
"""Nested tuples of hashable things."""

_BY_VALUE = frozenset({bool, int, str, bytes, type(None)})
_ARRAYS = (np.ndarray, np.generic)


class ArgumentError(InvalidArgumentError, TypeError):
    """An argument does not fit a trace. TensorFlow raises either class for this."""


class Identity:
    """A key for one object, which it does not keep alive if it can help it."""

    __slots__ = ("_id", "_target")

    def __init__(self, target: object) -> None:
        self._id = id(target)
        self._target: Callable[[], object]
        try:
            self._target = weakref.ref(target)
        except TypeError:
            self._target = lambda: target

    def watch(self, callback: Callable[[Any], object]) -> object:
        """Calls `callback` when the object dies, provided that the result is still kept."""
        return weakref.ref(self._target(), callback) if type(self._target) is weakref.ref else None

    def __repr__(self) -> str:
        return repr(self._target())

    def __hash__(self) -> int:
        return self._id

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Identity) and self._target() is other._target() is not None


def key_of(value: Any, tensors: list[Any]) -> TraceKey:
    """Returns the key that selects a trace for `value`, and adds its tensors to `tensors`.

    The key holds all that a trace may depend on, except the shapes of those tensors.
    """
    kind = type(value)
    if kind is EagerTensor or isinstance(value, (Tensor, TensorSpec)):
        tensors.append(value)
        return value.dtype.name
    if isinstance(value, (tuple, list)):
        return kind, *[key_of(item, tensors) for item in value]
    if isinstance(value, Mapping):
        return kind, *[(exact_key(name), key_of(item, tensors)) for name, item in value.items()]
    if isinstance(value, _ARRAYS):
        return key_of(as_tensor(value), tensors)
    if isinstance(value, TensorArray):
        tensors.append(value.flow)
        return kind, *value._key()
    if isinstance(value, Stream):
        tensors.append(value.handle)
        return kind, exact_key(value.element_spec)
    return exact_key(value)


def exact_key(value: Any) -> TraceKey:
    """Returns a key for a value that is no tensor.

    Unlike `==`, keys tell 1 from 1.0 and True, and 0.0 from -0.0, and find NaN equal to itself.
    """
    kind: Any = type(value)
    if kind in _BY_VALUE:
        return kind, value
    if isinstance(value, (float, complex, np.generic)):
        return kind, repr(value)
    if isinstance(value, (Variable, Tensor)):
        return Identity(value)
    if isinstance(value, (tuple, list)):
        return kind, *map(exact_key, value)
    if isinstance(value, dict):
        return kind, *map(exact_key, value.items())
    if isinstance(value, slice):
        return kind, exact_key((value.start, value.stop, value.step))
    if isinstance(value, (set, frozenset)):
        return kind, frozenset(map(exact_key, value))
    if hasattr(kind, "__tf_tracing_type__"):
        return "tracing type", value.__tf_tracing_type__(None)
    if dataclasses.is_dataclass(kind) and vars(kind).get("__eq__"):
        return kind, *[exact_key(getattr(value, field.name)) for field in dataclasses.fields(value)]
    return (
        Identity(value) if kind.__eq__ is object.__eq__ or not _hashable(value) else (kind, value)
    )


def _hashable(value: object) -> bool:
    try:
        hash(value)
    except TypeError:
        return False
    return True


def identities(key: TraceKey) -> Iterator[Identity]:
    """Yields the objects that a key names. Once one is gone, no call can match the key again."""
    if isinstance(key, (tuple, frozenset)):
        for part in key:
            yield from identities(part)
    elif isinstance(key, Identity):
        yield key


def other_leaves(value: Any) -> list[Any]:
    """Returns the leaves of `value` that are passed to a trace as they are, not as placeholders."""
    if isinstance(value, (tuple, list, Mapping)):
        items = value.values() if isinstance(value, Mapping) else value
        return [leaf for item in items for leaf in other_leaves(item)]
    return [] if isinstance(value, (Tensor, TensorSpec, TensorArray, Stream, *_ARRAYS)) else [value]


def substituted(
    value: Any, tensors: Iterator[Any], other: Callable[[Any], Any] = lambda leaf: leaf
) -> Any:
    """Returns `value` with its tensors replaced, and `other` applied to the other leaves."""
    kind = type(value)
    if isinstance(value, (Tensor, TensorSpec, *_ARRAYS)):
        return next(tensors)
    if isinstance(value, TensorArray):
        return TensorArray._either([value], next(tensors))
    if isinstance(value, Stream):
        return value._with_handle(next(tensors))
    if isinstance(value, (tuple, list)):
        items = [substituted(item, tensors, other) for item in value]
        return kind(*items) if hasattr(value, "_fields") else kind(items)
    if isinstance(value, Mapping):
        entries = {name: substituted(item, tensors, other) for name, item in value.items()}
        if isinstance(value, defaultdict):
            return defaultdict(value.default_factory, entries)
        return kind(entries)
    return other(value)


def conform(expected: Any, value: Any, tensors: list[Tensor], where: str) -> None:
    """Adds to `tensors` what `value` has where `expected` has specs, or raises `ArgumentError`."""
    if isinstance(expected, TensorSpec):
        tensors.append(_conforming(expected, value, where))
    elif isinstance(expected, TensorArray) and isinstance(value, TensorArray):
        tensors.append(value.flow)
    elif isinstance(expected, Stream) and key_of(expected, []) == key_of(value, []):
        tensors.append(value.handle)
    elif nest.is_nested(expected):
        is_mapping = isinstance(expected, Mapping)
        names = list(expected if is_mapping else range(len(expected)))
        alike = nest.is_nested(value) and isinstance(value, Mapping) == is_mapping
        if not alike or len(value) != len(names) or (is_mapping and set(value) != set(names)):
            raise ArgumentError(
                f"{where} must have the structure of {expected!r}, but is {value!r}"
            )
        for name in names:
            conform(expected[name], value[name], tensors, f"{where}[{name!r}]")
    elif (expected if isinstance(expected, Identity) else exact_key(expected)) != exact_key(value):
        raise ArgumentError(f"{where} was traced as {expected!r}, and cannot be {value!r}")


def _conforming(spec: TensorSpec, value: Any, where: str) -> Any:
    if isinstance(value, TensorSpec):
        if not spec.is_compatible_with(value):
            raise ArgumentError(f"{where} does not fit {spec!r}: it is {value!r}")
        return value
    try:
        tensor = as_tensor(value, spec.dtype)
    except (TypeError, ValueError) as error:
        raise ArgumentError(f"{where} does not fit {spec!r}: {error}") from None
    if tensor.dtype is not spec.dtype or not compatible(tensor._dims, spec._spec.shape):
        raise ArgumentError(f"{where} does not fit {spec!r}: it is {describe(tensor)}")
    is_sure = type(tensor) is EagerTensor or tensor.shape.is_subtype_of(spec.shape)
    return tensor if is_sure else ensure_shape(tensor, spec.shape)
