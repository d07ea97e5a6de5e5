# SPDX-License-Identifier: Apache-2.0
"""`Layer`: a module that makes its weights on first use."""

from __future__ import annotations

import functools
import inspect
import numbers
from collections.abc import Callable, Sequence
from typing import Any

from tensorlet.core import dtypes, nest
from tensorlet.core.context import init_scope, scoped
from tensorlet.core.left_out import LeftOut, left_out
from tensorlet.core.shapes import TensorShape
from tensorlet.core.types import DTypeLike
from tensorlet.graph import TensorSpec
from tensorlet.graph.autograph.conversion import converted_callback
from tensorlet.graph.function.polymorphic import function
from tensorlet.keras.calling import as_inputs, shapes_for, with_training
from tensorlet.keras.naming import default_name
from tensorlet.keras.weights import WeightOwner
from tensorlet.training.floatx import floatx

_LEFT_OUT_OPTIONS = {
    "regularizer": "add the penalty to the loss yourself",
    "constraint": "assign to the weight after each step",
}


class Layer(WeightOwner):
    """A module that calls `build(input_shape)` once, and then `call` each time it is applied.

    Args:
        name: Any text without a slash. The default is made from the class's name.
        dtype: The dtype of the weights, to which floating-point inputs are cast.
        trainable: Whether the weights of this layer, and of those in it, are trained.
        autocast: Whether to cast floating-point inputs.
        input_shape: For the first layer of a `Sequential`, the shape of one example.
        input_dim: The same, for an example that is a vector.

    >>> class Scale(tf.keras.layers.Layer):
    ...     def build(self, input_shape):
    ...         self.factor = self.add_weight(shape=input_shape[-1:], initializer="ones")
    ...     def call(self, inputs, training=False):
    ...         return inputs * self.factor * (2.0 if training else 1.0)
    >>> Scale()(tf.ones([1, 2]), training=True).numpy().tolist()
    [[2.0, 2.0]]
    """

    built = False
    _was_called = False
    _is_building = False
    _output_spec: Any = None  # What is known of the output, after a build by tracing.
    _built_for: Any = None  # The arguments of the `build` that made the weights.

    def __init__(
        self,
        name: str | None = None,
        dtype: DTypeLike | None = None,
        trainable: bool = True,
        *,
        autocast: bool = True,
        input_shape: Sequence[int | None] | None = None,
        input_dim: int | None = None,
        **others: Any,
    ) -> None:
        super().__init__(dtypes.as_dtype(dtype or floatx()).name, trainable)
        self.name = default_name(self) if name is None else name
        self.autocast = autocast
        self._example_shape = input_shape if input_dim is None else (input_dim,)
        for option, value in others.items():
            kind = option.rpartition("_")[2]
            if kind not in _LEFT_OUT_OPTIONS:
                raise TypeError(left_out(f"the argument {option} of {type(self).__name__}"))
            if value is not None:
                raise NotImplementedError(left_out(option, _LEFT_OUT_OPTIONS[kind]))

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        build = inspect.getattr_static(cls, "build")  # It may come from a mix-in.
        if build is not Layer.build and not hasattr(build, "_runs_once"):
            cls.build = _once(build)  # type: ignore[method-assign]

    @property
    def name(self) -> str:
        return self._name

    @name.setter
    def name(self, name: str) -> None:
        if not isinstance(name, str) or "/" in name:
            raise ValueError(f"A layer's name must be a string without a slash, not {name!r}")
        self._name, self._scope_name = name, f"{name}/"

    @property
    def compute_dtype(self) -> str:
        return self.dtype

    @property
    def losses(self) -> list[Any]:
        """Always empty, since regularizers and `add_loss` are refused."""
        return []

    add_loss = LeftOut(_LEFT_OUT_OPTIONS["regularizer"])
    get_config = LeftOut("make the layer again with its constructor")

    def build(self, input_shape: Any) -> None:
        """Makes the weights that depend on the input's shape, a tuple that includes the batch."""
        if not self._is_building and not self.built and self._sublayers():
            self._output_spec = trace(self, _specs_of(input_shape, self.dtype))
        self.built = True

    def compute_output_shape(self, input_shape: Any) -> Any:
        """Returns the shape of the output for inputs of this shape, and builds the layer."""
        specs = trace(self, _specs_of(input_shape, self.dtype))
        return nest.map_structure(lambda spec: tuple(spec.shape), specs)

    def call(self, *args: Any, **kwargs: Any) -> Any:
        """Computes the layer's output. It is given `training` if it has that parameter."""
        raise NotImplementedError(f"{type(self).__name__} must define `call`")

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        dtype = self.dtype if self.autocast else None
        args = tuple([as_inputs(value, dtype) for value in args])
        kwargs = {name: as_inputs(value, dtype) for name, value in kwargs.items()}
        if not self.built and self._defines_build():
            self.build(*shapes_for(self.build, self.call, args, kwargs))
        if not self._was_called:
            self._freeze_additions()
        training, args, kwargs = with_training(self.call, args, kwargs)
        with scoped(training=training):
            outputs = converted_callback(self.call)(*args, **kwargs)
        if not self._was_called or not self.built:
            if self._restore_listener is not None:
                self._restore_listener.finish()
            self._freeze_additions()
            vars(self).update(built=True, _was_called=True)
        return outputs

    def _defines_build(self) -> bool:
        return type(self).build is not Layer.build

    def _is_unbuilt(self, has_variables: bool) -> bool:
        will_build = self._defines_build() and not self.built
        return will_build or not (has_variables or self._was_called)


def trace(layer: Callable[..., Any], specs: Any) -> Any:
    """Builds a layer for inputs like these without running it, and describes its outputs."""
    with init_scope(), scoped(training=None):
        traced = function(lambda inputs: converted_callback(layer)(inputs)).get_concrete_function(
            nest.map_structure(_spec_of, specs)
        )
    return nest.map_structure(_spec_of, traced.structured_outputs)


def _once(build: Callable[..., Any]) -> Callable[..., None]:
    """Wraps a `build`, so that whoever calls it, the weights that it made are never made again."""

    @functools.wraps(build)
    def build_once(layer: Layer, *args: Any, **kwargs: Any) -> None:
        if layer._is_building:  # A subclass's `build` calls this one.
            build(layer, *args, **kwargs)
            return
        shapes = [*args, *kwargs.values()]
        if layer.built and layer._built_for is not None:
            _check_same_shape(layer, shapes)
            return
        vars(layer)["_is_building"] = True
        layer._start_building()
        try:
            build(layer, *args, **kwargs)
        except BaseException:
            vars(layer)["built"] = False
            raise
        finally:
            vars(layer)["_is_building"] = False
        vars(layer).update(built=True, _built_for=shapes)
        layer._freeze_additions()
        if layer._restore_listener is not None:
            layer._restore_listener.catch_up()

    vars(build_once)["_runs_once"] = True
    return build_once


def _check_same_shape(layer: Layer, shapes: list[Any]) -> None:
    for old, new in zip(layer._built_for, shapes):
        if (
            _is_shape(old)
            and _is_shape(new)
            and not TensorShape(old[-1:]).is_compatible_with(new[-1:])
        ):
            raise ValueError(
                f"{layer.name} was built for shape {old}, and cannot be built for {new}"
            )


def _is_shape(value: Any) -> bool:
    is_sequence = isinstance(value, (list, tuple, TensorShape))
    return is_sequence and all(dim is None or isinstance(dim, numbers.Integral) for dim in value)


def _specs_of(shapes: Any, dtype: str) -> Any:
    """Returns a `TensorSpec` in the place of each shape in a structure of them."""
    if _is_shape(shapes):
        return TensorSpec(shapes, dtype)
    if isinstance(shapes, dict):
        return {key: _specs_of(each, dtype) for key, each in shapes.items()}
    return [_specs_of(each, dtype) for each in shapes]


def _spec_of(output: Any) -> Any:
    return TensorSpec(output.shape, output.dtype) if hasattr(output, "dtype") else output
