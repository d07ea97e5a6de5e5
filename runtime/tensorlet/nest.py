# SPDX-License-Identifier: Apache-2.0
"""`tf.nest`: nested lists, tuples and mappings.

A ragged or sparse tensor is one leaf, unless `expand_composites` asks for the tensors inside it.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, Callable

from tensorlet.core import nest
from tensorlet.core.nest import is_nested

__all__ = ["assert_same_structure", "flatten", "is_nested", "map_structure", "pack_sequence_as"]


def _is_composite(leaf: Any) -> bool:
    return hasattr(type(leaf), "_components")


def _expanded(structure: Any) -> Any:
    """Returns the structure with a tuple of tensors in the place of each composite."""
    return nest.map_structure(lambda x: x._components() if _is_composite(x) else x, structure)


def flatten(structure: Any, expand_composites: bool = False) -> list[Any]:
    """Returns the leaves of a structure in order. A mapping's go in the order of its keys.

    >>> tf.nest.flatten({"b": [2, (3,)], "a": 1})
    [1, 2, 3]
    """
    return nest.flatten(_expanded(structure) if expand_composites else structure)


def pack_sequence_as(
    structure: Any, flat_sequence: Sequence[Any], expand_composites: bool = False
) -> Any:
    """Returns a structure like the given one, with these leaves."""
    if not expand_composites:
        return nest.pack_sequence_as(structure, flat_sequence)
    old_leaves = nest.flatten(structure)
    new_leaves = nest.pack_sequence_as(_expanded(old_leaves), flat_sequence)
    pairs = zip(old_leaves, new_leaves)
    return nest.rebuild(structure, (type(x)(*new) if _is_composite(x) else new for x, new in pairs))


def assert_same_structure(
    nest1: Any, nest2: Any, check_types: bool = True, expand_composites: bool = False
) -> None:
    """Raises `ValueError` if the nesting differs, or `TypeError` if only the containers do."""
    if expand_composites:
        nest1, nest2 = _expanded(nest1), _expanded(nest2)
    nest.assert_same_structure(nest1, nest2, check_types)


def map_structure(
    func: Callable[..., Any],
    *structure: Any,
    check_types: bool = True,
    expand_composites: bool = False,
) -> Any:
    """Applies a function to the corresponding leaves of structures that are alike.

    >>> tf.nest.map_structure(max, {"a": [1, 5]}, {"a": [2, 4]})
    {'a': [2, 5]}
    """
    if not expand_composites:
        return nest.map_structure(func, *structure, check_types=check_types)
    results: list[Any] = []
    expanded = map(_expanded, structure)
    nest.map_structure(lambda *xs: results.append(func(*xs)), *expanded, check_types=check_types)
    return pack_sequence_as(structure[0], results, expand_composites=True)
