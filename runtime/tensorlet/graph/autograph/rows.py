# SPDX-License-Identifier: Apache-2.0
"""What a `for` loop in a graph can run over."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any

from tensorlet.core.convert import as_tensor, get_static_value
from tensorlet.core.tensor import Tensor
from tensorlet.graph.origin import user_line
from tensorlet.graph.symbolic import SymbolicTensor
from tensorlet.graph.tensor_array import TensorArray
from tensorlet.ops.basic import cast, shape
from tensorlet.ops.creation import RANGE


@dataclass(frozen=True)
class Rows:
    """A sequence that is indexed by a tensor."""

    has: Callable[[Any], Tensor]
    at: Callable[[Tensor], Any]
    source: Iterable[Any]

    def __iter__(self) -> Iterator[Any]:
        """Outside a `for` statement there is only the tensor's own refusal."""
        return iter(self.source)


def rows_of(items: Any) -> Rows:
    if isinstance(items, Rows):
        return items
    tensor = as_tensor(items)
    if tensor._dims == ():
        raise TypeError(f"Cannot iterate over a scalar tensor\n  at {user_line()}")
    if isinstance(tensor, SymbolicTensor) and tensor.op.op_def is RANGE:
        start, limit, delta = tensor.op.inputs
        step = get_static_value(delta)
        if tensor.dtype.is_integer and step is not None:
            return _counting(tensor, start, limit, int(step))
    # Unstacked first: the gradient of each `tensor[index]` would be as large as the whole.
    length = shape(tensor)[0]
    array = TensorArray(tensor.dtype, length).unstack(tensor)
    return Rows(lambda index: length > index, array.read, tensor)


def _counting(source: Tensor, start: Tensor, limit: Tensor, step: int) -> Rows:
    """A range that is never stored."""

    def at(index: Any) -> Tensor:
        count = cast(index, start.dtype)
        return count if step == 1 and get_static_value(start) == 0 else start + count * step

    return Rows(lambda index: at(index) < limit if step > 0 else at(index) > limit, at, source)
