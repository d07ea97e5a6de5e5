# SPDX-License-Identifier: Apache-2.0
"""The cache of one function's traces, by the key and shapes of their arguments."""

from __future__ import annotations

import functools
import threading
import weakref
from collections.abc import Sequence
from typing import Any

from tensorlet.core.shapes import Dims
from tensorlet.graph.control_flow.structures import common_shape
from tensorlet.graph.function.arguments import TraceKey, identities
from tensorlet.graph.function.concrete import ConcreteFunction
from tensorlet.graph.tracing.tensor_spec import TensorSpec

Shapes = tuple[Dims, ...]

_MOST_REMEMBERED = 4096  # Calls that a more general trace serves; their shapes may never repeat.


class Traces:
    """`known` may be read at any time. The methods need the lock."""

    def __init__(self) -> None:
        self.lock = threading.RLock()
        self.known: dict[tuple[TraceKey, Shapes], ConcreteFunction[Any]] = {}
        self.count = 0
        self.calls = 0
        self.traced_at: list[int] = []
        self.warned = False
        self.owner: object = None
        self._by_key: dict[TraceKey, dict[Shapes, ConcreteFunction[Any]]] = {}
        self._watchers: dict[TraceKey, list[object]] = {}

    def all(self) -> list[ConcreteFunction[Any]]:
        return [concrete for traces in list(self._by_key.values()) for concrete in traces.values()]

    def exactly(self, key: TraceKey, specs: Sequence[TensorSpec]) -> ConcreteFunction[Any] | None:
        return self._by_key.get(key, {}).get(_shapes(specs))

    def accepting(self, key: TraceKey, specs: Sequence[TensorSpec]) -> ConcreteFunction[Any] | None:
        """Returns the most specific trace that takes tensors of these shapes."""
        wanted, best = _shapes(specs), None
        for shapes in self._by_key.get(key, {}):
            if _covers(shapes, wanted) and (best is None or _covers(best, shapes)):
                best = shapes
        if best is None:
            return None
        if len(self.known) >= _MOST_REMEMBERED + self.count:
            self.known.clear()
        concrete = self.known[key, wanted] = self._by_key[key][best]
        return concrete

    def relaxed(self, key: TraceKey, specs: Sequence[TensorSpec]) -> list[TensorSpec]:
        """Returns the specs, without the dimensions in which earlier traces differ from them."""
        shapes = _shapes(specs)
        for earlier in self._by_key.get(key, {}):
            shapes = tuple(map(common_shape, shapes, earlier))
        return [TensorSpec(dims, spec.dtype, spec.name) for dims, spec in zip(shapes, specs)]

    def add(
        self, key: TraceKey, specs: Sequence[TensorSpec], concrete: ConcreteFunction[Any]
    ) -> None:
        """Keeps a trace for as long as the objects that its key names are alive."""
        if key not in self._by_key:
            drop = functools.partial(_drop, weakref.ref(self), key)
            self._watchers[key] = [identity.watch(drop) for identity in identities(key)]
        self._by_key.setdefault(key, {})[_shapes(specs)] = concrete
        self.known[key, _shapes(specs)] = concrete


def _drop(owner: weakref.ref[Traces], key: TraceKey, _reference: object) -> None:
    """Runs in whichever thread frees the object, so it takes no lock and iterates over nothing."""
    if traces := owner():
        traces._by_key.pop(key, None)
        traces._watchers.pop(key, None)
        traces.known = {}


def _shapes(specs: Sequence[TensorSpec]) -> Shapes:
    return tuple([spec._dims for spec in specs])


def _covers(general: Shapes, specific: Shapes) -> bool:
    return tuple(map(common_shape, general, specific)) == general
