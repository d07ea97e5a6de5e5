# SPDX-License-Identifier: Apache-2.0
"""`set_loop_options`: what a loop on tensors can be told from inside its body."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class LoopOptions:
    maximum_iterations: Any = None
    shape_invariants: Sequence[tuple[Any, Any]] = ()


def set_loop_options(
    parallel_iterations: int | None = None,
    swap_memory: bool | None = None,
    maximum_iterations: Any = None,
    shape_invariants: Sequence[tuple[Any, Any]] = (),
) -> LoopOptions:
    """As the first statement of a loop on tensors, bounds it or lets variables change shape."""
    return LoopOptions(maximum_iterations, shape_invariants)
