# SPDX-License-Identifier: Apache-2.0
"""The structure of a dataset's elements: tensors, in any nesting of tuples and dicts."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from tensorlet.core import nest
from tensorlet.core.convert import as_tensor
from tensorlet.core.tensor import Tensor
from tensorlet.graph.tracing.tensor_spec import TensorSpec


def as_element(value: Any) -> Any:
    if isinstance(value, Mapping):
        return {name: as_element(item) for name, item in value.items()}
    if isinstance(value, tuple):
        items = map(as_element, value)
        return type(value)(*items) if hasattr(value, "_fields") else tuple(items)
    return as_tensor(value)


def specs_of(element: Any) -> Any:
    if not all(isinstance(leaf, Tensor) for leaf in nest.flatten(element)):
        raise TypeError(f"An element of a dataset holds tensors only, not {element!r}")
    return nest.map_structure(TensorSpec.from_tensor, element)


def specs_from_types(types: Any, dims: Any) -> Any:
    """Returns specs in the structure of `types`. `dims` has the same, with shapes as leaves."""
    if not nest.is_nested(types):
        return TensorSpec(dims, types)
    leaves = [specs_from_types(item, dims and dims[key]) for key, item in nest.children(types)]
    return nest.rebuild(types, iter(nest.flatten(leaves)))
