# SPDX-License-Identifier: Apache-2.0
"""`Iterator`: a place in a dataset."""

from __future__ import annotations

from typing import Any

from tensorlet.core import nest
from tensorlet.core.context import executing_eagerly
from tensorlet.core.dispatch import dispatch, dispatch_many
from tensorlet.core.dtypes import Array
from tensorlet.core.errors import (
    OperatorNotAllowedInGraphError,
    UnimplementedError,
)
from tensorlet.core.tensor import EagerTensor, Tensor
from tensorlet.data.pipeline import GET_NEXT, HAS_NEXT, Cursor
from tensorlet.graph.autograph.flow import MOST_UNROLLED
from tensorlet.graph.control_flow.stream import Stream
from tensorlet.graph.ir.origin import user_line


class Iterator(Stream):
    """What `iter(dataset)` gives. In a graph, each run of a `next` takes a new element.

    If an element is bad, `next` raises its error, and the call after that gives the next element.
    A `tf.train.Checkpoint` saves and restores the position.
    """

    _traced_nexts = 0

    def get_next(self) -> Any:
        """Returns the next element, or raises `OutOfRangeError` at the end."""
        specs = tuple([leaf._spec for leaf in nest.flatten(self.element_spec)])
        leaves = dispatch_many(GET_NEXT, (self.handle,), {"specs": specs})
        return nest.rebuild(self.element_spec, iter(leaves))

    def _has_next(self) -> Tensor:
        return dispatch(HAS_NEXT, (self.handle,))

    def _checkpoint_state(self) -> dict[str, Array]:
        return self._cursor().save()

    def _restore_state(self, state: dict[str, Array]) -> None:
        self._cursor().restore(state)

    def _cursor(self) -> Cursor:
        if type(self.handle) is not EagerTensor:
            raise UnimplementedError("Only an iterator made eagerly has a position to save")
        cursor: Cursor = self.handle._array
        return cursor

    def __iter__(self) -> Iterator:
        return self

    def __next__(self) -> Any:
        if executing_eagerly():
            if not self._has_next():
                raise StopIteration
        else:
            self._traced_nexts += 1
            if self._traced_nexts > MOST_UNROLLED:
                raise OperatorNotAllowedInGraphError(
                    "A dataset has no end while it is traced. Run over it with a `for` statement "
                    f"that AutoGraph converts, or outside the function.\n  at {user_line()}"
                )
        return self.get_next()
