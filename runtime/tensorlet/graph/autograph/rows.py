# SPDX-License-Identifier: Apache-2.0
"""What a `for` loop in a graph can run over."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

from tensorlet.core.context import executing_eagerly
from tensorlet.core.convert import as_tensor, get_static_value
from tensorlet.core.errors import OperatorNotAllowedInGraphError
from tensorlet.core.tensor import Operand, Tensor
from tensorlet.graph.control_flow.python_values import ChosenTensor, mark_chosen
from tensorlet.graph.control_flow.stream import Stream
from tensorlet.graph.control_flow.tensor_array import TensorArray
from tensorlet.graph.ir.origin import user_line
from tensorlet.graph.tracing.symbolic import SymbolicTensor
from tensorlet.ops.basic import cast, identity, shape
from tensorlet.ops.creation import RANGE


@dataclass(frozen=True)
class Rows:
    """A sequence that is indexed by a tensor. A loop asks for each row once, in order."""

    has: Callable[[Any], Tensor]
    at: Callable[[Tensor], Any]

    def __iter__(self) -> Iterator[Any]:
        raise OperatorNotAllowedInGraphError(
            "In a graph, `enumerate` and `zip` of a dataset, or of a tensor of unknown length, "
            f"serve only a `for` statement\n  at {user_line()}"
        )


def has_rows(items: Any) -> bool:
    """Whether a loop over `items` is the graph's to run."""
    return isinstance(items, (Operand, Rows, Stream)) and not executing_eagerly()


def rows_of(items: Any) -> Rows:
    if isinstance(items, Rows):
        return items
    if isinstance(items, Stream):
        iterator: Any = iter(items)
        return Rows(lambda _: iterator._has_next(), lambda _: iterator.get_next())
    tensor = as_tensor(items)
    if tensor._dims == ():
        raise TypeError(f"Cannot iterate over a scalar tensor\n  at {user_line()}")
    rows = _rows_of_tensor(tensor)
    if isinstance(tensor, ChosenTensor) and tensor.op.op_def is RANGE:  # From Python's `range`.
        return Rows(rows.has, lambda index: mark_chosen(identity(rows.at(index)), True))
    return rows


def _rows_of_tensor(tensor: Tensor) -> Rows:
    if isinstance(tensor, SymbolicTensor) and tensor.op.op_def is RANGE:
        start, limit, delta = tensor.op.inputs
        step = get_static_value(delta)
        if tensor.dtype.is_integer and step is not None:
            return _counting(start, limit, int(step))
    # Unstacked first: the gradient of each `tensor[index]` would be as large as the whole.
    length = shape(tensor)[0]
    array = TensorArray(tensor.dtype, length).unstack(tensor)
    return Rows(lambda index: length > index, array.read)


def _counting(start: Tensor, limit: Tensor, step: int) -> Rows:
    """Returns the rows of a range, which are computed one by one and never stored."""

    def at(index: Any) -> Tensor:
        count = cast(index, start.dtype)
        return count if step == 1 and get_static_value(start) == 0 else start + count * step

    return Rows(lambda index: at(index) < limit if step > 0 else at(index) > limit, at)
