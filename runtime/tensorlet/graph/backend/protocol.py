# SPDX-License-Identifier: Apache-2.0
"""What a compiler must provide to run graphs."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, Protocol

from tensorlet.graph.ir.graphdef import GraphDef

Runner = Callable[..., Sequence[Any]]
"""Compiled code. It takes and returns the values that kernels do, which are mostly arrays."""


class Backend(Protocol):
    """A compiler of graphs."""

    def compile(self, graph: GraphDef, slots: Sequence[int] | None) -> Runner:
        """Returns a function from the values of the graph's feeds to those of its fetches.

        The graph is already optimized. The function must run its stateful nodes in order, leave its
        arguments unchanged, allow calls from several threads, and report a failure as an
        `OpError`. Its last result is a frame, which takes the place of the last fetches: one for
        each of `slots`. With `None`, it is the empty list.
        """
