# SPDX-License-Identifier: Apache-2.0
"""Nested lists, tuples, named tuples and mappings, taken apart and put together again."""

from __future__ import annotations

import functools
from collections import defaultdict, deque
from collections.abc import Iterator, Mapping, MappingView, Sequence
from types import MappingProxyType
from typing import Any, Callable

_STRUCTURES = (list, tuple, deque, Mapping, MappingView)
# Asking an abstract class is slow, and every gradient asks of every source.
_is_structure: Callable[[type], bool] = functools.lru_cache(maxsize=256)(
    lambda kind: issubclass(kind, _STRUCTURES)
)


def is_nested(seq: Any) -> bool:
    """Whether `seq` is a structure, rather than a leaf."""
    return _is_structure(type(seq))


def children(structure: Any) -> list[tuple[Any, Any]]:
    """The keys or positions of one level, with their values. Mappings go in order of key."""
    if not isinstance(structure, Mapping):
        return list(enumerate(structure))
    try:
        return [(key, structure[key]) for key in sorted(structure)]
    except TypeError:
        raise TypeError("nest only supports mappings whose keys can be sorted") from None


def flatten(structure: Any) -> list[Any]:
    """The leaves, in order."""
    if not _is_structure(type(structure)):
        return [structure]
    if not isinstance(structure, (list, tuple)):
        structure = [value for _, value in children(structure)]
    leaves = []
    for item in structure:
        if _is_structure(type(item)):
            leaves += flatten(item)
        else:
            leaves.append(item)
    return leaves


def pack_sequence_as(structure: Any, flat_sequence: Sequence[Any]) -> Any:
    """A structure like the given one, with these leaves."""
    if isinstance(flat_sequence, (str, bytes)):
        raise TypeError(f"flat_sequence must be a sequence of leaves, not {flat_sequence!r}")
    expected = len(flatten(structure))
    if expected != len(flat_sequence):
        raise ValueError(
            f"The structure has {expected} leaves, but flat_sequence has {len(flat_sequence)}"
        )
    return rebuild(structure, iter(flat_sequence))


def rebuild(structure: Any, leaves: Iterator[Any]) -> Any:
    """`pack_sequence_as` for callers who know that the count is right."""
    kind: type = type(structure)
    if not _is_structure(kind):
        return next(leaves)
    if isinstance(structure, (list, tuple)):
        items = [rebuild(x, leaves) if _is_structure(type(x)) else next(leaves) for x in structure]
        return kind(*items) if hasattr(structure, "_fields") else kind(items)
    if not isinstance(structure, Mapping):
        items = rebuild(list(structure), leaves)
        return deque(items, structure.maxlen) if kind is deque else items
    by_key = {key: rebuild(value, leaves) for key, value in children(structure)}
    ordered = {key: by_key[key] for key in structure}
    if isinstance(structure, defaultdict):
        return defaultdict(structure.default_factory, ordered)
    return MappingProxyType(ordered) if kind is MappingProxyType else kind(ordered)


def assert_same_structure(nest1: Any, nest2: Any, check_types: bool = True) -> None:
    """Raises `ValueError` if the nesting differs, or `TypeError` if only the containers do."""
    if not is_nested(nest1) and not is_nested(nest2):
        return
    prefix = "The two structures don't have the same nested structure"
    if is_nested(nest1) != is_nested(nest2):
        raise ValueError(f"{prefix}: only one of {nest1!r} and {nest2!r} is nested")
    both_mappings = isinstance(nest1, Mapping) and isinstance(nest2, Mapping)
    if check_types and not both_mappings and _container(nest1) != _container(nest2):
        raise TypeError(f"{prefix}: a {type(nest1).__name__} and a {type(nest2).__name__}")
    first, second = dict(children(nest1)), dict(children(nest2))
    if len(first) != len(second) or (both_mappings and list(first) != list(second)):
        raise ValueError(f"{prefix}: one has the entries {list(first)}, the other {list(second)}")
    for one, other in zip(first.values(), second.values()):
        assert_same_structure(one, other, check_types)


def _container(structure: Any) -> Any:
    if hasattr(structure, "_fields"):
        return type(structure).__name__, structure._fields
    return list if isinstance(structure, list) else type(structure)


def map_structure(func: Callable[..., Any], *structure: Any, check_types: bool = True) -> Any:
    """Applies `func` to the corresponding leaves of structures that are alike."""
    if not structure:
        raise ValueError("map_structure needs at least one structure")
    for other in structure[1:]:
        assert_same_structure(structure[0], other, check_types)
    results = [func(*leaves) for leaves in zip(*map(flatten, structure))]
    return rebuild(structure[0], iter(results))
