# SPDX-License-Identifier: Apache-2.0
"""Compiles a function when it is first run, and caches the result."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from tensorlet.graph.backend import optimizer
from tensorlet.graph.backend.lowering import lower
from tensorlet.graph.backend.numpy_compiler import NUMPY
from tensorlet.graph.backend.protocol import Backend, Runner
from tensorlet.graph.ir.graphdef import FunctionDef, Keep
from tensorlet.graph.ir.slots import EMPTY, Frame


def compiled(function: FunctionDef, keep: Keep, backend: Backend = NUMPY) -> Runner:
    """Returns code that maps the function's inputs to its results, followed by its frame.

    The function is compiled again if the passes have changed, or if a gradient that was traced
    since needs more values in the frame. Call the code with numpy's warnings off.
    """
    passes, saved = optimizer.passes, len(function.saved) if keep is Keep.SAVED else 0
    cached: tuple[object, int, Runner] | None = function.cache.get((backend, keep))
    if cached is None or cached[0] is not passes or cached[1] != saved:
        cached = function.cache[backend, keep] = passes, saved, _compile(function, keep, backend)
    return cached[2]


def _compile(function: FunctionDef, keep: Keep, backend: Backend) -> Runner:
    graph, positions = function.with_frame(keep)
    graph = optimizer.optimize(lower(graph, keep))
    if keep is Keep.NOTHING:
        return backend.compile(graph, also_return=[EMPTY])
    run, count = backend.compile(graph), len(function.graph_def.fetches)

    def run_with_frame(*inputs: Any) -> Sequence[Any]:
        values = run(*inputs)
        return (*values[:count], Frame(positions, values[count:]))

    return run_with_frame
