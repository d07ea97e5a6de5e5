# SPDX-License-Identifier: Apache-2.0
"""Compiles a function when it is first run, and caches the result."""

from __future__ import annotations

from tensorlet.graph.backend import optimizer
from tensorlet.graph.backend.inlining import prepare
from tensorlet.graph.backend.numpy_compiler import NUMPY
from tensorlet.graph.backend.protocol import Backend, Runner
from tensorlet.graph.backend.xla.compiler import XlaBackend
from tensorlet.graph.ir.graphdef import FunctionDef, Keep


def compiled(function: FunctionDef, keep: Keep, backend: Backend | None = None) -> Runner:
    """Returns code that maps the function's inputs to its results, followed by its frame.

    Without a `backend`, the function's own `jit_compile` chooses. It is compiled again if the
    passes have changed, or if a gradient that was traced since needs more values in a frame. Call
    the code with numpy's warnings off.
    """
    passes = optimizer.passes
    saved = sum([len(each.saved) for each in function.family]) if keep is Keep.SAVED else 0
    cached: tuple[object, int, Runner] | None = function.cache.get((backend, keep))
    if cached is None or cached[0] is not passes or cached[1] != saved:
        chosen = backend or (XlaBackend(function.label) if function.jit_compile else NUMPY)
        graph, slots = prepare(function, keep)
        run = chosen.compile(graph, None if keep is Keep.NOTHING else slots)
        cached = function.cache[backend, keep] = passes, saved, run
    return cached[2]
