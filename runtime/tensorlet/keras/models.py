# SPDX-License-Identifier: Apache-2.0
"""`tf.keras.models`: layers that are made of other layers."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from typing import TYPE_CHECKING, Any

from tensorlet.core import nest
from tensorlet.core.left_out import CHECKPOINT, OWN_LOOP, LeftOut, missing_names
from tensorlet.core.shapes import TensorShape
from tensorlet.core.tensor import Tensor
from tensorlet.core.types import DTypeLike
from tensorlet.graph.autograph.conversion import converted_callback
from tensorlet.keras.calling import FUNCTIONAL_API, InputSpec, with_training
from tensorlet.keras.layer import Layer, trace
from tensorlet.ops.basic import cast, convert_to_tensor
from tensorlet.training.floatx import floatx

__all__ = ["Model", "Sequential"]


def Input(
    shape: Sequence[int | None],
    batch_size: int | None = None,
    dtype: DTypeLike | None = None,
    *,
    name: str | None = None,
) -> InputSpec:
    """Describes the input of a `Sequential`, which then makes its weights at once.

    Args:
        shape: The shape of one example, with `None` for a dimension that varies.
        batch_size: The number of examples, if it never varies.
        dtype: The input's dtype. The default is `floatx()`.
        name: A name for the input.
    """
    return InputSpec(TensorShape([batch_size]) + shape, dtype or floatx(), name)


def InputLayer(
    shape: Sequence[int | None] | None = None,
    batch_size: int | None = None,
    dtype: DTypeLike | None = None,
    *,
    input_shape: Sequence[int | None] | None = None,
    name: str | None = None,
) -> InputSpec:
    """Does what `Input` does. `input_shape` is another name for `shape`."""
    given = [each for each in (shape, input_shape) if each is not None]
    if len(given) != 1:
        raise ValueError("InputLayer needs either shape or input_shape")
    return Input(given[0], batch_size, dtype, name=name)


class Model(Layer):
    """A layer made of other layers. Train it with a `GradientTape` and an optimizer.

    It takes the arguments of `Layer`.

    >>> class Net(tf.keras.Model):
    ...     def __init__(self):
    ...         super().__init__()
    ...         self.hidden, self.top = tf.keras.layers.Dense(8, "relu"), tf.keras.layers.Dense(1)
    ...     def call(self, inputs):
    ...         return self.top(self.hidden(inputs))
    >>> net = Net()
    >>> net(tf.zeros([5, 3])).shape, net.count_params()
    (TensorShape([5, 1]), 41)
    """

    def __init__(self, *args: Any, **options: Any) -> None:
        if "inputs" in options or any(isinstance(x, InputSpec) for x in nest.flatten(args)):
            raise NotImplementedError(FUNCTIONAL_API)
        super().__init__(*args, **options)

    compile, fit, evaluate = LeftOut(OWN_LOOP), LeftOut(OWN_LOOP), LeftOut(OWN_LOOP)
    train_on_batch = LeftOut(OWN_LOOP)
    predict = LeftOut("call the model, as in model(x).numpy()")
    save, export = LeftOut(CHECKPOINT), LeftOut(CHECKPOINT)
    save_weights, load_weights = LeftOut(CHECKPOINT), LeftOut(CHECKPOINT)

    @property
    def layers(self) -> list[Layer]:
        """The layers that this model holds itself."""
        return self._sublayers()

    def get_layer(self, name: str | None = None, index: int | None = None) -> Layer:
        """Returns one of `layers`, by name or by position."""
        if (name is None) == (index is None):
            raise ValueError("get_layer needs either a name or an index")
        if index is not None:
            return self.layers[index]
        for layer in self.layers:
            if layer.name == name:
                return layer
        raise ValueError(
            f"{self.name} has the layers {[each.name for each in self.layers]}, not {name!r}"
        )

    def summary(self, *, print_fn: Callable[[str], object] = print) -> None:
        """Prints each layer's number of parameters."""
        rows = [
            (f"{each.name} ({type(each).__name__})", each.count_params()) for each in self.layers
        ]
        rows.append((f"all of {self.name}", self.count_params()))
        width = max(len(label) for label, _ in rows)
        for label, count in rows:
            print_fn(f"{label:{width}} {count:12,}")


class Sequential(Model):
    """Applies layers one after another.

    Args:
        layers: The layers. If the first is an `Input`, or has an `input_shape`, the weights are
            made at once, and otherwise in the first call.
        **options: Those of `Layer`.

    >>> layers = tf.keras.layers
    >>> model = tf.keras.Sequential([tf.keras.Input([3]), layers.Dense(4, "relu"), layers.Dense(1)])
    >>> [tuple(weight.shape) for weight in model.trainable_variables]
    [(3, 4), (4,), (4, 1), (1,)]
    """

    def __init__(self, layers: Iterable[Any] | None = None, **options: Any) -> None:
        super().__init__(**options)
        self.steps: list[Any] = []
        self._input_spec: InputSpec | None = None
        for layer in layers or ():
            self.add(layer)

    def add(self, layer: Layer | InputSpec | Callable[..., Any]) -> None:
        """Appends a layer."""
        if isinstance(layer, InputSpec):
            if self.steps or self._input_spec is not None:
                raise ValueError("An Input must come first in a Sequential")
            self._input_spec = self._output_spec = layer
            return
        if not callable(layer):
            raise TypeError(f"A Sequential is made of layers, not of {layer!r}")
        if not self.steps and self._input_spec is None:
            self._input_spec = self._output_spec = _declared_input(layer)
        self.steps.append(layer)
        if self._was_called:
            self._freeze_additions()
        if self._output_spec is not None:
            self._output_spec = trace(layer, self._output_spec)
            self.built = True

    @property
    def layers(self) -> list[Layer]:
        return [step for step in self.steps if isinstance(step, Layer)]

    @property
    def input_shape(self) -> tuple[int | None, ...]:
        """The shape of the input, with the batch, for a model that was told it."""
        if self._input_spec is None:
            raise AttributeError(f"{self.name} has no input_shape, since it has no Input")
        return tuple(self._input_spec.shape)

    @property
    def output_shape(self) -> tuple[int | None, ...]:
        """The shape of the result, with the batch, for a model that knows its input's."""
        if self._output_spec is None:
            raise AttributeError(f"{self.name} has no output_shape, since it has no Input")
        return tuple(self._output_spec.shape)

    def call(self, inputs: Any, training: Any = None) -> Any:
        if self._input_spec is not None:
            inputs = _conformed(inputs, self._input_spec)
            # An `Embedding` takes its integers as they are, since a float might not hold them.
            if all(getattr(first, "autocast", True) for first in self.steps[:1]):
                inputs = cast(inputs, self._input_spec.dtype)
        mode = {} if training is None else {"training": training}
        for step in self.steps:
            kwargs = mode if isinstance(step, Layer) else with_training(step, (inputs,), mode)[2]
            inputs = converted_callback(step)(inputs, **kwargs)
        return inputs


def _declared_input(layer: Any) -> InputSpec | None:
    if isinstance(layer, Sequential):
        return layer._input_spec
    if isinstance(layer, Layer) and layer._example_shape is not None:
        return Input(layer._example_shape, dtype=layer.dtype)
    return None


def _conformed(inputs: Any, spec: InputSpec) -> Tensor:
    """As in Keras, a last dimension of 1 may be left out or added."""
    x = convert_to_tensor(inputs)
    have, want = x._dims, tuple(spec.shape)
    if have is not None and len(have) == len(want) - 1 and want[-1] == 1:
        x = x[..., None]
    elif have is not None and len(have) == len(want) + 1 and have[-1] == 1:
        x = x[..., 0]
    if not x.shape[1:].is_compatible_with(want[1:]):
        raise ValueError(f"The model takes inputs of shape {want}, not {x.shape}")
    return x


if not TYPE_CHECKING:
    __getattr__ = missing_names("tf.keras.models", load_model=CHECKPOINT, save_model=CHECKPOINT)
