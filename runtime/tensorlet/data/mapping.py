# SPDX-License-Identifier: Apache-2.0
"""The traced function of a `map` or `filter`."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from tensorlet.core import nest
from tensorlet.core.context import init_scope
from tensorlet.core.tensor import EagerTensor
from tensorlet.data.pipeline import IteratorStreams, Pipeline, Start
from tensorlet.data.positions import Element
from tensorlet.data.readers import Mapped
from tensorlet.data.seeds import NodeStreams, random_sites
from tensorlet.graph.function.polymorphic import Function
from tensorlet.ops.seeds import global_seed


class MappedFunction:
    """A function traced for elements of `spec`, as the stage after `depth` others."""

    def __init__(self, function: Callable[..., Any], spec: Any, depth: int) -> None:
        self._arguments = spec if type(spec) is tuple else (spec,)
        traced = Function(function)
        traced._owns_arguments = True  # It may change a dict of features and return that.
        with init_scope():
            self._concrete = traced.get_concrete_function(*self._arguments)
        self.outputs = self._concrete.structured_outputs
        self._randomness = global_seed(), random_sites(self._concrete.function_def), depth

    def stage(self, reader: type[Mapped], source: Pipeline) -> Start:
        def start(streams: IteratorStreams) -> Mapped:
            own = streams.setdefault(self, NodeStreams(*self._randomness))
            return reader(source.start(streams), self._apply, own)

        return start

    def _apply(self, element: Element) -> Element:
        return arrays_of(self._concrete(*nest.rebuild(self._arguments, map(EagerTensor, element))))


def arrays_of(element: Any) -> Element:
    return [tensor._fetch() for tensor in nest.flatten(element)]
