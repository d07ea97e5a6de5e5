# SPDX-License-Identifier: Apache-2.0
"""A place in a dataset, and the ops that advance it."""

from __future__ import annotations

import threading
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from tensorlet.core import dtypes, nest
from tensorlet.core.context import executing_eagerly, scoped
from tensorlet.core.dispatch import dispatch, dispatch_many
from tensorlet.core.dtypes import Array
from tensorlet.core.errors import OperatorNotAllowedInGraphError, OutOfRangeError
from tensorlet.core.registry import define
from tensorlet.core.spec import Opaque, Spec
from tensorlet.core.tensor import Tensor
from tensorlet.graph.autograph.flow import MOST_UNROLLED
from tensorlet.graph.control_flow.stream import Stream
from tensorlet.graph.ir.origin import user_line

Element = Sequence[Array]
"""The leaves of one element of a dataset."""

HANDLE = Spec(dtypes.resource, ())
EFFECT: dict[str, Any] = {"stateful": True, "differentiable": False}


class Cursor(Opaque):
    """Looks one element ahead when it is asked for more, so a loop that is left loses none."""

    __slots__ = ("_ahead", "_elements", "_lock")
    dtype = dtypes.resource

    def __init__(self, elements: Iterable[Element]) -> None:
        self._elements = iter(elements)
        self._ahead: Element | None = None
        self._lock = threading.RLock()

    def has_next(self) -> bool:
        with self._lock, scoped(graph=None, device=None, recorders=()):
            if self._ahead is None:
                self._ahead = next(self._elements, None)
            return self._ahead is not None

    def take(self) -> Element:
        with self._lock:
            self.has_next()
            element, self._ahead = self._ahead, None
        if element is None:
            raise OutOfRangeError("End of sequence [Op:IteratorGetNext]")
        return element


MAKE_ITERATOR = define("MakeIterator", ["dataset: resource"], lambda _: HANDLE, **EFFECT)(Cursor)


@define("IteratorHasNext", ["iterator: resource"], lambda _: Spec(dtypes.bool_, ()), **EFFECT)
def HAS_NEXT(cursor: Cursor) -> Array:
    return np.array(cursor.has_next())


@define(
    "IteratorGetNext",
    ["iterator: resource"],
    lambda _, specs: specs,
    outputs=["components*"],
    attrs={"specs": "any"},
    **EFFECT,
)
def GET_NEXT(cursor: Cursor, specs: Sequence[Spec]) -> Element:
    return cursor.take()


class Iterator(Stream):
    """What `iter(dataset)` gives. In a graph, each run of a `next` takes a new element."""

    _traced_nexts = 0

    def get_next(self) -> Any:
        """The next element, or `OutOfRangeError`."""
        specs = tuple([leaf._spec for leaf in nest.flatten(self.element_spec)])
        leaves = dispatch_many(GET_NEXT, (self.handle,), {"specs": specs})
        return nest.rebuild(self.element_spec, iter(leaves))

    def _has_next(self) -> Tensor:
        return dispatch(HAS_NEXT, (self.handle,))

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
