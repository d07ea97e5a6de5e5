# SPDX-License-Identifier: Apache-2.0
"""The values behind the handles of datasets and iterators, and the ops on them."""

from __future__ import annotations

import threading
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from tensorlet.core import dtypes
from tensorlet.core.context import scoped
from tensorlet.core.dtypes import Array
from tensorlet.core.errors import FailedPreconditionError, OutOfRangeError, UnknownError
from tensorlet.core.registry import define
from tensorlet.core.spec import Opaque, Spec
from tensorlet.data.positions import Element, Position
from tensorlet.data.readers import Reader

IteratorStreams = dict[object, Any]
"""The random sequences of one iterator, by stage, and for a `zip` by source too.

They go on through the passes of a `repeat`.
"""
Start = Callable[[IteratorStreams], Reader]

_HANDLE = Spec(dtypes.resource, ())
_EFFECT: dict[str, Any] = {"stateful": True, "differentiable": False}


class Pipeline(Opaque):
    """A dataset's stages. `start` begins a new pass over them."""

    __slots__ = ("start",)
    dtype = dtypes.resource

    def __init__(self, start: Start) -> None:
        self.start = start


class Cursor(Opaque):
    """An iterator's state. Asked whether it has more, it reads one element ahead and keeps that."""

    __slots__ = ("_ahead", "_lock", "_pipeline", "_reader")
    dtype = dtypes.resource

    def __init__(self, pipeline: Pipeline) -> None:
        self._pipeline = pipeline
        self._reader = pipeline.start({})
        self._ahead: Element | Exception | None = None
        self._lock = threading.RLock()

    def has_next(self) -> bool:
        with self._lock, scoped(graph=None, device=None, recorders=(), training=None):
            if self._ahead is None:
                try:
                    self._ahead = self._reader.read()
                except StopIteration as error:  # It must not pass for the end of the data.
                    self._ahead = UnknownError(f"A function in the pipeline raised {error!r}")
                except Exception as error:  # It is raised only if the element is asked for.
                    self._ahead = error
            return self._ahead is not None

    def take(self) -> Element:
        with self._lock:
            self.has_next()
            element, self._ahead = self._ahead, None
        if element is None:
            raise OutOfRangeError("End of sequence [Op:IteratorGetNext]")
        if isinstance(element, Exception):
            raise element
        return element

    def save(self) -> dict[str, Array]:
        arrays: dict[str, Array] = {}
        with self._lock:
            if isinstance(self._ahead, Exception):
                raise FailedPreconditionError(
                    f"An iterator whose next element is an error cannot be saved: {self._ahead}"
                )
            self._reader.save(Position(arrays))
            Position(arrays).put_elements("ahead", [] if self._ahead is None else [self._ahead])
        return arrays

    def restore(self, arrays: dict[str, Array]) -> None:
        reader = self._pipeline.start({})
        reader.restore(Position(arrays))
        ahead = Position(arrays).get_elements("ahead")
        with self._lock:
            self._reader, self._ahead = reader, ahead[0] if ahead else None


@define(
    "Dataset", ["inputs: N * any"], lambda *_, stage: _HANDLE, attrs={"stage": "any"}, **_EFFECT
)
def DATASET(*inputs: Any, stage: Callable[..., Start]) -> Pipeline:
    return Pipeline(stage(*inputs))


MAKE_ITERATOR = define("MakeIterator", ["dataset: resource"], lambda _: _HANDLE, **_EFFECT)(Cursor)


@define("IteratorHasNext", ["iterator: resource"], lambda _: Spec(dtypes.bool_, ()), **_EFFECT)
def HAS_NEXT(cursor: Cursor) -> Array:
    return np.array(cursor.has_next())


@define(
    "IteratorGetNext",
    ["iterator: resource"],
    lambda _, specs: specs,
    outputs=["components*"],
    attrs={"specs": "any"},
    **_EFFECT,
)
def GET_NEXT(cursor: Cursor, specs: Sequence[Spec]) -> Element:
    return cursor.take()
