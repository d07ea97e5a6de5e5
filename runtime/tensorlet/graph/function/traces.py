# SPDX-License-Identifier: Apache-2.0
"""The traces of one function, by key and shapes."""

from __future__ import annotations

import threading
from collections.abc import Sequence

from tensorlet.core.shapes import Dims
from tensorlet.graph.control_flow.structures import common_shape
from tensorlet.graph.function.arguments import TraceKey, is_dead
from tensorlet.graph.function.concrete import ConcreteFunction
from tensorlet.graph.tracing.tensor_spec import TensorSpec

Shapes = tuple[Dims, ...]

_MOST_REMEMBERED = 4096  # Calls that a more general trace serves; their shapes may never repeat.


class Traces:
    """`known` may be read at any time. The methods need the lock."""

    def __init__(self) -> None:
        self.lock = threading.RLock()
        self.known: dict[tuple[TraceKey, Shapes], ConcreteFunction] = {}
        self.count = 0
        self.calls = 0
        self.traced_at: list[int] = []
        self.warned = False
        self.owner: object = None
        self._by_key: dict[TraceKey, dict[Shapes, ConcreteFunction]] = {}
        self._sweep_at = 0

    def all(self) -> list[ConcreteFunction]:
        return [concrete for traces in self._by_key.values() for concrete in traces.values()]

    def exactly(self, key: TraceKey, specs: Sequence[TensorSpec]) -> ConcreteFunction | None:
        return self._by_key.get(key, {}).get(_shapes(specs))

    def accepting(self, key: TraceKey, specs: Sequence[TensorSpec]) -> ConcreteFunction | None:
        """The most specific trace that takes tensors of these shapes."""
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
        """The specs, less what earlier traces show may vary."""
        shapes = _shapes(specs)
        for earlier in self._by_key.get(key, {}):
            shapes = tuple(map(common_shape, shapes, earlier))
        return [TensorSpec(dims, spec.dtype, spec.name) for dims, spec in zip(shapes, specs)]

    def add(self, key: TraceKey, specs: Sequence[TensorSpec], concrete: ConcreteFunction) -> None:
        if len(self._by_key) >= self._sweep_at:  # Drops traces for objects that are gone.
            self._by_key = {old: each for old, each in self._by_key.items() if not is_dead(old)}
            self._sweep_at = 2 * len(self._by_key)
            self.known = {}
        self._by_key.setdefault(key, {})[_shapes(specs)] = concrete
        self.known[key, _shapes(specs)] = concrete


def _shapes(specs: Sequence[TensorSpec]) -> Shapes:
    return tuple([spec._dims for spec in specs])


def _covers(general: Shapes, specific: Shapes) -> bool:
    return tuple(map(common_shape, general, specific)) == general
