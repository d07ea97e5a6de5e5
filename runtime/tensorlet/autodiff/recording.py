# SPDX-License-Identifier: Apache-2.0
"""What tapes and forward accumulators share."""

from __future__ import annotations

import enum
from collections.abc import Sequence
from itertools import repeat
from typing import Any

from tensorlet.autodiff.backward import Entry
from tensorlet.core import nest
from tensorlet.core.context import Recorder, scoped, thread
from tensorlet.core.registry import Differentiable
from tensorlet.core.signature import Attrs
from tensorlet.core.tensor import Operand, Tensor
from tensorlet.ops.creation import zeros_like
from tensorlet.ops.variable import Variable


class UnconnectedGradients(enum.Enum):
    """What to give for a source that the target does not depend on."""

    NONE = "none"
    ZERO = "zero"


def wants_zeros(unconnected_gradients: Any) -> bool:
    if unconnected_gradients is UnconnectedGradients.NONE:
        return False
    return UnconnectedGradients(unconnected_gradients) is UnconnectedGradients.ZERO


class Tape:
    """The ops that depend on watched tensors, in the order in which they ran."""

    __slots__ = ("entries", "tracked", "variables", "watched", "watches_variables")

    def __init__(self, watches_variables: bool = False) -> None:
        self.watches_variables = watches_variables
        self.entries: list[Entry] = []
        self.tracked: set[int] = set()
        self.watched: list[Tensor] = []  # Kept alive, so that their ids stay theirs.
        self.variables: dict[int, Variable] = {}

    def watch(self, tensor: Tensor) -> None:
        self.tracked.add(id(tensor))
        self.watched.append(tensor)

    def watch_variable(self, variable: Variable) -> None:
        self.variables[id(variable)] = variable
        if variable._differentiable:
            self.tracked.add(id(variable.handle))

    def variable_accessed(self, variable: Variable) -> None:
        if self.watches_variables and (variable.trainable or variable._made_trainable):
            self.watch_variable(variable)

    def take_entries(self) -> list[Entry]:
        entries, self.entries = self.entries, []
        self.tracked.clear()
        return entries

    def clear(self) -> None:
        self.take_entries()
        self.watched.clear()
        self.variables.clear()

    def tracks(self, tensor: Tensor) -> bool:
        return id(tensor) in self.tracked

    def record(
        self, op: Differentiable, inputs: Sequence[Tensor], outputs: Sequence[Tensor], attrs: Attrs
    ) -> None:
        tracked = self.tracked
        for tensor in inputs:
            if id(tensor) in tracked:
                self.entries.append((op, inputs, outputs, attrs))
                for output in outputs:
                    tracked.add(id(output))
                return


def start(recorder: Recorder) -> None:
    thread.context.recorders += (recorder,)


def stop(recorder: Recorder) -> None:
    context = thread.context
    recorders = context.recorders
    if recorders and recorders[-1] is recorder:
        context.recorders = recorders[:-1]
    else:
        context.recorders = tuple([each for each in recorders if each is not recorder])


def operands(structure: Any, what: str) -> list[Any]:
    """The leaves of a structure, which must be tensors or variables. A flat list is its own."""
    if type(structure) is list and all(map(isinstance, structure, repeat(Operand))):
        return structure
    leaves = nest.flatten(structure)
    for leaf in leaves:
        if not isinstance(leaf, Operand):
            raise ValueError(f"{what} must be tensors or variables, not {type(leaf).__name__}")
    return leaves


def tracked_as(operand: Any) -> Tensor:
    """The tensor that stands for an operand on a tape: for a variable, its handle."""
    return operand.handle if isinstance(operand, Variable) else operand


def unrecorded_zeros(like: Operand) -> Tensor:
    with scoped(recorders=()):
        return zeros_like(like)
