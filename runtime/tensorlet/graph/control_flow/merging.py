# SPDX-License-Identifier: Apache-2.0
"""Joins the Python values of two branches into one, by pairing the tensors inside them."""

from __future__ import annotations

import contextlib
import enum
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from tensorlet.core import dtypes
from tensorlet.core.convert import as_tensor
from tensorlet.core.dtypes import DType
from tensorlet.core.shapes import Dims
from tensorlet.core.tensor import EagerTensor, Operand, Tensor
from tensorlet.graph.control_flow.python_values import is_python, mark_chosen
from tensorlet.graph.control_flow.structures import (
    NUMBERS,
    TENSOR_LIKE,
    common_shape,
    describe,
    flatten,
    pack,
    same_structure,
)
from tensorlet.graph.kernels import lists
from tensorlet.graph.tracing.graph import Graph
from tensorlet.graph.tracing.symbolic import Operation, SymbolicTensor
from tensorlet.ops.basic import convert_to_tensor
from tensorlet.ops.creation import zero_of

Rebuild = Callable[[Sequence[Tensor]], Any]
"""From the tensor chosen for each pair to the joined value."""


class MismatchError(ValueError, TypeError):
    """No tensor can stand for both of two values. TensorFlow raises either class for this."""


class Absent(enum.Enum):
    UNDEFINED = "there is no value"
    UNWANTED = "nothing will read the value on this path"

    def __repr__(self) -> str:
        return self.name.lower()


class TensorPair(NamedTuple):
    first: Tensor
    second: Tensor
    shape: Dims

    @classmethod
    def of(cls, first: Tensor, second: Tensor) -> TensorPair:
        return cls(first, second, common_shape(first._dims, second._dims))


class Merger:
    """Collects the pairs that a `cond` chooses from, or a loop that may not run at all."""

    def __init__(self, first: Graph | None, second: Graph, *, check_types: bool = True) -> None:
        self.pairs: list[TensorPair] = []
        self._graphs = first, second
        self._check_types = check_types
        self._positions: dict[tuple[int, int], tuple[int, Any, Any]] = {}

    def is_inside(self, tensor: SymbolicTensor) -> bool:
        """Whether a tensor was made on one of the two paths."""
        return any(tensor.graph is graph for graph in self._graphs)

    def can_carry(self, tensor: SymbolicTensor) -> bool:
        """Whether a tensor is in scope at the end of either path."""
        return self.is_inside(tensor) or self._graphs[1].can_capture(tensor)

    def merge(self, first: Any, second: Any) -> Rebuild:
        if first is second:
            return lambda _: first
        if first is Absent.UNWANTED or second is Absent.UNWANTED:
            return self._one_sided(first, second)
        # Level by level where it can, so that inner containers that did not change are kept.
        if type(first) is type(second) is list and len(first) == len(second):
            items = [self.merge(*pair) for pair in zip(first, second)]
            return lambda chosen: [item(chosen) for item in items]
        if type(first) is type(second) is dict and first.keys() == second.keys():
            entries = {key: self.merge(first[key], second[key]) for key in first}
            return lambda chosen: {key: entry(chosen) for key, entry in entries.items()}
        if not same_structure(first, second, check_types=self._check_types):
            raise _mismatch(first, second)
        leaves = list(map(self._leaf, flatten(first), flatten(second)))
        return lambda chosen: pack([first, second], [leaf(chosen) for leaf in leaves])

    def _one_sided(self, first: Any, second: Any) -> Rebuild:
        """Joins a value that only one path needs. The other supplies zeros, which nothing reads."""
        value, graph = (second, 1) if first is Absent.UNWANTED else (first, 0)

        def is_inside(leaf: Any) -> bool:
            return isinstance(leaf, SymbolicTensor) and leaf.graph is self._graphs[graph]

        def carry_out(leaf: Any) -> Rebuild:
            if not is_inside(leaf):
                return lambda _: leaf
            sides = [_filler(leaf), _filler(leaf)]
            sides[graph] = leaf
            self.pairs.append(TensorPair(sides[0], sides[1], leaf._dims))
            return _chosen(len(self.pairs) - 1, is_python(leaf))

        if not any(map(is_inside, flatten(value))):
            return lambda _: value
        leaves = list(map(carry_out, flatten(value)))
        return lambda chosen: pack([value], [leaf(chosen) for leaf in leaves])

    def _leaf(self, first: Any, second: Any) -> Rebuild:
        if same_constant(first, second):
            return lambda _: first
        if all(side is None or isinstance(side, Operation) for side in (first, second)):
            return lambda _: None  # What `print` returns; it runs whether returned or not.
        key = id(first), id(second)
        if key not in self._positions:
            self.pairs.append(TensorPair.of(*self._as_tensors(first, second)))
            self._positions[key] = len(self.pairs) - 1, first, second
        return _chosen(self._positions[key][0], is_python(first) and is_python(second))

    def _as_tensors(self, first: Any, second: Any) -> list[Tensor]:
        if not (isinstance(first, TENSOR_LIKE) and isinstance(second, TENSOR_LIKE)):
            raise _mismatch(first, second)
        tensors = []
        for graph, value in zip(self._graphs, (first, second)):
            try:
                # A variable is read at the end of its own path.
                with graph.as_default() if graph else contextlib.nullcontext():
                    tensors.append(_converted(value, common_dtype(first, second)))
            except (TypeError, ValueError):
                raise _mismatch(first, second) from None
        return tensors


def _chosen(position: int, stands_for_python: bool) -> Rebuild:
    return lambda tensors: mark_chosen(tensors[position], stands_for_python)


def _converted(value: Any, dtype: DType) -> Tensor:
    return (
        convert_to_tensor(value, dtype) if isinstance(value, Operand) else as_tensor(value, dtype)
    )


def common_dtype(first: Any, second: Any) -> DType:
    """Returns one dtype for both: a tensor's wins over a number's, a float's over an int's."""

    def weight(value: Any) -> int:
        if type(value) in NUMBERS:
            return NUMBERS.index(type(value))
        return len(NUMBERS) + isinstance(value, Operand)

    leader = max(first, second, key=weight)
    return (leader if isinstance(leader, Operand) else as_tensor(leader)).dtype


def same_constant(first: Any, second: Any) -> bool:
    is_plain = type(first) is type(second) and isinstance(first, (str, bytes, *NUMBERS))
    return first is second or (is_plain and repr(first) == repr(second))


def _filler(like: Tensor) -> Tensor:
    if like.dtype is dtypes.variant:
        return lists.empty()
    dims = [dim or 0 for dim in like._dims or ()]
    return EagerTensor(np.broadcast_to(zero_of(like.dtype)._fetch(), dims))


def _mismatch(first: Any, second: Any) -> MismatchError:
    return MismatchError(f"is {describe(first)} on one path and {describe(second)} on the other")
