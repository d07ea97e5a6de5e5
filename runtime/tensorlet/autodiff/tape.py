# SPDX-License-Identifier: Apache-2.0
"""`GradientTape`."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from tensorlet.autodiff.backward import Entry, backpropagate
from tensorlet.autodiff.recording import (
    Tape,
    UnconnectedGradients,
    operands,
    start,
    stop,
    tracked_as,
    unrecorded_zeros,
)
from tensorlet.core import nest
from tensorlet.core.context import scoped, thread
from tensorlet.core.convert import as_tensor
from tensorlet.core.dtypes import INEXACT
from tensorlet.core.tensor import Tensor
from tensorlet.ops.creation import ones_like
from tensorlet.ops.variable import Variable


class GradientTape:
    """Records this thread's ops inside a `with` block, to differentiate them afterwards."""

    def __init__(self, persistent: bool = False, watch_accessed_variables: bool = True) -> None:
        self._persistent = persistent
        self._tape = Tape(watch_accessed_variables)
        self._recording = False
        self._spent = False

    def __enter__(self) -> GradientTape:
        if self._recording:
            raise ValueError("This tape is already recording, and cannot be entered again")
        self._recording, self._spent = True, False
        start(self._tape)
        return self

    def __exit__(self, *_exception: object) -> None:
        self._recording = False
        stop(self._tape)

    def watch(self, tensor: Any) -> None:
        """Records what is done with these tensors or variables, which may be nested."""
        for leaf in operands(tensor, "What a tape watches"):
            if isinstance(leaf, Variable):
                self._tape.watch_variable(leaf)
            elif leaf.dtype in INEXACT or not leaf.dtype.is_numpy_compatible:
                self._tape.watch(leaf)

    def watched_variables(self) -> tuple[Variable, ...]:
        """The variables that this tape watches, in the order of their first use."""
        return tuple(self._tape.variables.values())

    @contextmanager
    def stop_recording(self) -> Iterator[None]:
        """Hides the ops of a `with` block from this tape."""
        if not self._recording:
            raise ValueError("This tape is not recording")
        others = tuple(each for each in thread.context.recorders if each is not self._tape)
        with scoped(recorders=others):
            yield

    def reset(self) -> None:
        """Forgets all that was recorded and watched."""
        self._tape.entries.clear()
        self._tape.tracked.clear()
        self._tape.watched.clear()
        self._tape.variables.clear()

    def gradient(
        self,
        target: Any,
        sources: Any,
        output_gradients: Any = None,
        unconnected_gradients: Any = UnconnectedGradients.NONE,
    ) -> Any:
        """The gradient of the sum of `target` for each of `sources`, in their structure."""
        leaves = operands(sources, "The sources of a gradient")
        targets, seeds = _seeded(target, output_gradients)
        grads = backpropagate(self._entries(), targets, seeds, list(map(tracked_as, leaves)))
        if UnconnectedGradients(unconnected_gradients) is UnconnectedGradients.ZERO:
            grads = [unrecorded_zeros(x) if g is None else g for x, g in zip(leaves, grads)]
        return nest.rebuild(sources, iter(grads))

    def _entries(self) -> Iterator[Entry]:
        if self._spent:
            raise RuntimeError(
                "A non-persistent GradientTape can only be used to compute one set of "
                "gradients (or jacobians)"
            )
        entries = self._tape.entries
        if self._persistent:
            return iter(entries.copy())
        self.__exit__()
        self._spent = True
        self._tape.entries, self._tape.tracked = [], set()
        return iter(entries)


def _seeded(target: Any, output_gradients: Any) -> tuple[Sequence[Tensor], Sequence[Tensor]]:
    targets = list(map(as_tensor, nest.flatten(target)))
    given = [None] * len(targets) if output_gradients is None else nest.flatten(output_gradients)
    return targets, [
        ones_like(y) if g is None else as_tensor(g, y.dtype) for y, g in zip(targets, given)
    ]
