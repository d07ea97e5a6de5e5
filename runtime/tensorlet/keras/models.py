# SPDX-License-Identifier: Apache-2.0
"""Layers that make their weights on first use, and models made of them."""

from __future__ import annotations

import functools
import inspect
import math
from collections.abc import Iterable, Sequence
from typing import Any, Callable

import numpy as np

from tensorlet.core import dtypes, nest
from tensorlet.core.tensor import Operand, Tensor
from tensorlet.ops.basic import cast, convert_to_tensor
from tensorlet.ops.creation import ones, zeros
from tensorlet.ops.sampling import normal, uniform
from tensorlet.ops.variable import Variable
from tensorlet.training.module import Module, leaves


def _glorot_uniform(shape: Sequence[int], dtype: Any) -> Tensor:
    fans = (shape[-2] + shape[-1]) * math.prod(shape[:-2]) if len(shape) > 1 else 2 * sum(shape)
    limit = math.sqrt(6 / max(fans, 1))
    return uniform(shape, -limit, limit, dtype)


_INITIALIZERS: dict[str, Callable[..., Tensor]] = {
    "zeros": zeros,
    "ones": ones,
    "glorot_uniform": _glorot_uniform,
    "random_normal": functools.partial(normal, stddev=0.05),
}


def by_name(choice: Any, known: dict[Any, Any], what: str) -> Any:
    """`choice` if it is a function, else the one that it names."""
    if callable(choice):
        return choice
    if choice not in known:
        raise ValueError(f"Unknown {what} {choice!r}: give a function or one of {list(known)}")
    return known[choice]


class Layer(Module):
    """A module that calls `build(input_shape)` once, and then `call` each time it is applied."""

    def __init__(self, name: str | None = None, dtype: Any = None, trainable: bool = True) -> None:
        super().__init__(name)
        self.dtype = dtypes.as_dtype(dtype or dtypes.float32).name
        self.trainable = trainable
        self.built = False

    def build(self, input_shape: Any) -> None:
        """Makes the weights that depend on the shape of the input."""

    def call(self, *args: Any, **kwargs: Any) -> Any:
        raise NotImplementedError(f"{type(self).__name__} must define `call`")

    def __call__(self, inputs: Any, *args: Any, **kwargs: Any) -> Any:
        inputs = nest.map_structure(self._as_input, inputs)
        if not self.built:
            self.build(nest.map_structure(lambda x: getattr(x, "_dims", None), inputs))
            self.built = True
        if "training" in kwargs and not self._takes_training():
            del kwargs["training"]
        return self.call(inputs, *args, **kwargs)

    def _as_input(self, value: Any) -> Any:
        if not isinstance(value, (Operand, np.ndarray)):
            return value
        tensor = convert_to_tensor(value)
        return cast(tensor, self.dtype) if tensor.dtype.is_floating else tensor

    def _takes_training(self) -> bool:
        parameters = inspect.signature(self.call).parameters.values()
        return any(each.name == "training" or each.kind is each.VAR_KEYWORD for each in parameters)

    def add_weight(
        self,
        shape: Sequence[int] = (),
        initializer: Any = "glorot_uniform",
        dtype: Any = None,
        trainable: bool = True,
        name: str | None = None,
    ) -> Variable:
        """A new variable, which belongs to the layer once it is stored in an attribute."""
        make = by_name(initializer, _INITIALIZERS, "initializer")
        weight = Variable(lambda: make(shape, dtype=dtype or self.dtype), trainable)
        weight.name = name or "variable"
        return weight

    def _attributes(self) -> Any:
        return list(vars(self).values())  # Keras lists weights in the order they were made.

    @property
    def trainable_variables(self) -> list[Variable]:
        """The trainable variables, less those of any layer whose `trainable` is off."""
        layers = [each for each in (self, *self.submodules) if isinstance(each, Layer)]
        frozen = {id(v) for layer in layers if not layer.trainable for v in layer.variables}
        return [v for v in self.variables if v.trainable and id(v) not in frozen]

    @property
    def non_trainable_variables(self) -> list[Variable]:
        trainable = set(map(id, self.trainable_variables))
        return [variable for variable in self.variables if id(variable) not in trainable]

    @property
    def variables(self) -> list[Variable]:
        return list(super().variables)

    weights = variables
    trainable_weights = trainable_variables
    non_trainable_weights = non_trainable_variables


class Model(Layer):
    """A layer made of other layers. Train it with a `GradientTape` and an optimizer."""

    @property
    def layers(self) -> list[Layer]:
        return [leaf for leaf in leaves(self._attributes(), set()) if isinstance(leaf, Layer)]


class Sequential(Model):
    """Applies layers one after another."""

    def __init__(self, layers: Iterable[Layer] = (), **options: Any) -> None:
        super().__init__(**options)
        self.steps = list(layers)

    def add(self, layer: Layer) -> None:
        self.steps.append(layer)

    def call(self, inputs: Any, training: bool = False) -> Any:
        for layer in self.steps:
            inputs = layer(inputs, training=training)
        return inputs
