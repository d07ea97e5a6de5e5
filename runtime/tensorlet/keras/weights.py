# SPDX-License-Identifier: Apache-2.0
"""Which weights a layer has, in which order, and which of them are trained."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

from tensorlet.core.convert import as_tensor, static_ints
from tensorlet.core.dtypes import Array, as_dtype
from tensorlet.core.left_out import left_out
from tensorlet.core.shapes import TensorShape
from tensorlet.core.tensor import Tensor
from tensorlet.core.types import DTypeLike, NumericLike, ShapeLike, TensorLike
from tensorlet.keras import initializers
from tensorlet.keras.initializers import InitializerLike
from tensorlet.keras.metric import Metric
from tensorlet.ops.basic import cast
from tensorlet.ops.variable import Variable
from tensorlet.training.module import Module, leaves

_ADDED = "weight:"  # With a number, a checkpoint's name for a weight that no attribute holds.


class WeightOwner(Module):
    """The half of a `Layer` that keeps weights: from `add_weight`, attributes and sublayers."""

    _trainable: bool | None = None  # Until it is set, a frozen layer around this one decides.

    def __init__(self, dtype: str, trainable: bool) -> None:
        self.dtype = dtype
        self._trainable = None if trainable else False
        # By a number that stays the same when an earlier weight is replaced.
        self._added_weights: dict[int, Variable] = {}
        self._weights_added = 0
        self._weights_before_build: int | None = None

    def __setattr__(self, name: str, value: Any) -> None:
        replaced = vars(self).get(name)
        super().__setattr__(name, value)
        if isinstance(replaced, Variable) and replaced is not value:
            self._forget(lambda _, weight: weight is replaced)

    def add_weight(
        self,
        shape: ShapeLike | None = (),
        initializer: InitializerLike | None = None,
        dtype: DTypeLike | None = None,
        trainable: bool = True,
        name: str | None = None,
        *,
        regularizer: None = None,
        constraint: Callable[[Variable], TensorLike] | None = None,
    ) -> Variable:
        """Returns a new variable that belongs to this layer, whether or not an attribute holds it.

        Args:
            shape: The variable's shape.
            initializer: An initializer or its name. The default is `"glorot_uniform"` for floats,
                and `"zeros"` for other dtypes.
            dtype: The default is the layer's.
            trainable: Whether optimizers should update it.
            name: The variable's name.
            regularizer: Left out, so it must be `None`.
            constraint: What an optimizer applies to the variable after each step.
        """
        if regularizer is not None:
            raise NotImplementedError(
                left_out("regularizers", "add the penalty to the loss yourself")
            )
        kind, dims = as_dtype(dtype or self.dtype), static_ints(() if shape is None else shape)
        make = initializers.get(initializer or ("glorot_uniform" if kind.is_floating else "zeros"))
        weight = Variable(
            lambda: _fitted(make(dims, dtype=kind.name), kind, dims),
            trainable,
            constraint=constraint,
        )
        weight.name = name or "variable"
        weight.trainable = trainable and self.trainable
        self._added_weights[self._weights_added] = weight
        vars(self)["_weights_added"] += 1
        return weight

    def _forget(self, is_gone: Callable[[int, Variable], bool]) -> None:
        for number, weight in list(self._added_weights.items()):
            if is_gone(number, weight):
                del self._added_weights[number]

    def _start_building(self) -> None:
        """Drops the weights of an earlier `build` that failed, or that the program has undone."""
        if self._weights_before_build is None:
            vars(self)["_weights_before_build"] = self._weights_added
        first = vars(self)["_weights_added"] = vars(self)["_weights_before_build"]
        self._forget(lambda number, _: number >= first)

    def _attributes(self) -> Any:
        return list(vars(self).values())  # Keras lists weights in the order they were made.

    def _saved_attributes(self) -> Mapping[str, Any]:
        named = {name: value for name, value in vars(self).items() if name != "_added_weights"}
        held = set(map(id, leaves(list(named.values()), set())))
        loose = {f"{_ADDED}{n}": w for n, w in self._added_weights.items() if id(w) not in held}
        return {**named, **loose}

    def _saved_attribute(self, name: str) -> Any:
        if name.startswith(_ADDED):
            return self._added_weights.get(int(name.removeprefix(_ADDED)))
        return super()._saved_attribute(name)

    def _parts(self) -> Iterator[Any]:
        """Yields what this layer holds itself or through plain modules, down to its sublayers."""
        entered: set[int] = {id(self)}

        def parts_of(module: Module) -> Iterator[Any]:
            for leaf in leaves(module._attributes(), set(), sort_keys=False):
                if isinstance(leaf, (Variable, Module)) and id(leaf) not in entered:
                    entered.add(id(leaf))
                    if isinstance(leaf, (Variable, WeightOwner, Metric)):
                        yield leaf
                    else:
                        yield from parts_of(leaf)

        return parts_of(self)

    def _sublayers(self) -> list[Any]:
        return [part for part in self._parts() if isinstance(part, WeightOwner)]

    def _all_layers(self) -> list[WeightOwner]:
        """Returns this layer and each one below it, once, depth first."""
        found: dict[int, WeightOwner] = {}
        pending = [self]
        while pending:
            layer = pending.pop()
            if id(layer) not in found:
                found[id(layer)] = layer
                pending += reversed(layer._sublayers())
        return list(found.values())

    def _own_weights(self) -> list[Variable]:
        own = [part for part in self._parts() if isinstance(part, Variable)]
        return sorted(own, key=lambda weight: not weight._made_trainable)

    @property
    def trainable(self) -> bool:
        """Whether the weights are trained. Setting it also sets that of every layer inside."""
        return self._trainable is not False

    @trainable.setter
    def trainable(self, value: bool) -> None:
        for layer in self._all_layers():
            layer._set_trainable(bool(value))

    def _set_trainable(self, value: bool) -> None:
        self._trainable = value
        for weight in self._own_weights():
            if weight._made_trainable:
                weight.trainable = value

    def _freeze_additions(self) -> None:
        """Freezes what a frozen layer has been given since, unless it has a setting of its own."""
        if not self.trainable:
            self._set_trainable(False)
            for layer in self._all_layers():
                if layer._trainable is None:
                    layer._set_trainable(False)

    @property
    def weights(self) -> list[Variable]:
        """This layer's trainable weights, its others, and then those of each sublayer."""
        every = (weight for layer in self._all_layers() for weight in layer._own_weights())
        return list({id(weight): weight for weight in every}.values())

    @property
    def trainable_weights(self) -> list[Variable]:
        """The weights that an optimizer should update."""
        for layer in self._all_layers():
            layer._freeze_additions()
        return [weight for weight in self.weights if weight.trainable] if self.trainable else []

    @property
    def non_trainable_weights(self) -> list[Variable]:
        trainable = set(map(id, self.trainable_weights))
        return [weight for weight in self.weights if id(weight) not in trainable]

    variables = weights
    trainable_variables = trainable_weights
    non_trainable_variables = non_trainable_weights

    @property
    def metrics(self) -> list[Metric]:
        """The metrics that this layer and those inside it hold."""
        parts = (part for layer in self._all_layers() for part in layer._parts())
        return list({id(part): part for part in parts if isinstance(part, Metric)}.values())

    def count_params(self) -> int:
        """Returns the number of elements in all the weights."""
        return sum(math.prod(weight.shape) for weight in self.weights)

    def get_weights(self) -> list[Array]:
        """Returns a copy of each of `weights`."""
        return [weight.numpy() for weight in self.weights]

    def set_weights(self, weights: Sequence[NumericLike]) -> None:
        """Assigns a value to each of `weights`; or, if one does not fit, to none of them.

        >>> layer = tf.keras.layers.Dense(1)
        >>> layer.build((None, 2))
        >>> layer.set_weights([[[1.0], [2.0]], [10.0]])
        >>> layer(tf.ones([1, 2])).numpy().tolist()
        [[13.0]]
        """
        own = self.weights
        if len(weights) != len(own):
            hint = "" if own else "; call or build it first"
            raise ValueError(
                f"{self.name} has {len(own)} weights, but was given {len(weights)}{hint}"
            )
        values = [_fitted(value, w.dtype, w.shape) for w, value in zip(own, weights)]
        for weight, value in zip(own, values):
            weight.assign(value)


def _fitted(value: Any, dtype: DTypeLike, shape: ShapeLike) -> Tensor:
    tensor = cast(as_tensor(value, as_dtype(dtype)), dtype)
    if not tensor.shape.is_compatible_with(shape):
        raise ValueError(f"A weight of shape {TensorShape(shape)} cannot take shape {tensor.shape}")
    return tensor
