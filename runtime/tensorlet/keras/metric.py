# SPDX-License-Identifier: Apache-2.0
"""`Metric`: a figure that is gathered over many batches."""

from __future__ import annotations

from typing import Any

from tensorlet.core.dtypes import as_dtype
from tensorlet.core.tensor import Tensor
from tensorlet.core.types import DTypeLike, ShapeLike
from tensorlet.graph.autograph.conversion import converted_callback
from tensorlet.keras import initializers
from tensorlet.keras.initializers import InitializerLike
from tensorlet.ops.creation import zeros_like
from tensorlet.ops.variable import Variable
from tensorlet.training.floatx import floatx
from tensorlet.training.module import Module


class Metric(Module):
    """The base class of metrics. A subclass defines `update_state` and `result`.

    Args:
        name: The default is the class's name in snake case.
        dtype: The dtype of the state. The default is `floatx()`, but at least float32.
    """

    def __init__(self, name: str | None = None, dtype: DTypeLike | None = None) -> None:
        super().__init__()
        self._name = name or self._name
        self.dtype = as_dtype(dtype or ("float32" if floatx() == "float16" else floatx())).name
        self._state: list[Variable] = []

    def add_weight(
        self,
        shape: ShapeLike = (),
        initializer: InitializerLike = "zeros",
        dtype: DTypeLike | None = None,
        name: str | None = None,
    ) -> Variable:
        """Returns a new variable of the metric's state, which `reset_state` sets to zero."""
        make, kind = initializers.get(initializer), dtype or self.dtype
        self._state.append(Variable(lambda: make(shape, dtype=kind), False, name=name))
        return self._state[-1]

    add_variable = add_weight

    def update_state(self, *args: Any, **kwargs: Any) -> None:
        """Takes one batch into account."""
        raise NotImplementedError(f"{type(self).__name__} must define `update_state`")

    def result(self) -> Tensor:
        """Returns the figure for all batches since the last reset."""
        raise NotImplementedError(f"{type(self).__name__} must define `result`")

    def reset_state(self) -> None:
        """Forgets all batches."""
        for variable in self.variables:
            variable.assign(zeros_like(variable))

    def reset_states(self) -> None:
        """Does what `reset_state` does, under the name that Keras 2 has for it."""
        self.reset_state()

    def __call__(self, *args: Any, **kwargs: Any) -> Tensor:
        """Takes one batch into account, and returns the figure so far."""
        converted_callback(self.update_state)(*args, **kwargs)
        return self.result()
