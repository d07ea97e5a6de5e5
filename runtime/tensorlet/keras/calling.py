# SPDX-License-Identifier: Apache-2.0
"""What happens to a layer's arguments on their way to `call`."""

from __future__ import annotations

import functools
import inspect
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from tensorlet.core import nest
from tensorlet.core.context import thread
from tensorlet.core.left_out import left_out
from tensorlet.core.tensor import Operand, Tensor
from tensorlet.graph import TensorSpec, cond
from tensorlet.ops.basic import cast, convert_to_tensor
from tensorlet.training.module import leaves

FUNCTIONAL_API = left_out("the functional API", "use Sequential, or subclass Model")


class InputSpec(TensorSpec):
    """What `Input` returns: it describes the input of a `Sequential`, and is no tensor."""


class Parameters(NamedTuple):
    """How a function takes `training`."""

    names_training: bool
    training_position: int | None
    takes_any_keyword: bool

    @classmethod
    def of(cls, function: Callable[..., Any]) -> Parameters:
        unbound = getattr(function, "__func__", None)
        return _parameters.__wrapped__(function, 0) if unbound is None else _parameters(unbound, 1)


@functools.lru_cache(maxsize=1024)
def _parameters(function: Callable[..., Any], skipped: int) -> Parameters:
    try:
        parameters = list(inspect.signature(function).parameters.values())[skipped:]
    except ValueError:  # A function written in C.
        parameters = []
    positional = [each.name for each in parameters if each.kind <= each.POSITIONAL_OR_KEYWORD]
    return Parameters(
        any(each.name == "training" for each in parameters),
        positional.index("training") if "training" in positional else None,
        any(each.kind is each.VAR_KEYWORD for each in parameters),
    )


def with_training(
    function: Callable[..., Any], args: tuple[Any, ...], kwargs: dict[str, Any]
) -> tuple[Any, tuple[Any, ...], dict[str, Any]]:
    """Returns the training mode of a call, and its arguments as `function` can take them.

    A call that gives no mode is in that of the enclosing layer. With none there either, the
    function's own default stands.
    """
    takes = Parameters.of(getattr(function, "python_function", function))
    position = takes.training_position
    if position is not None and position < len(args):
        mode = thread.context.training if args[position] is None else args[position]
        return mode, (*args[:position], mode, *args[position + 1 :]), kwargs
    others = {name: value for name, value in kwargs.items() if name != "training"}
    mode = thread.context.training if kwargs.get("training") is None else kwargs["training"]
    if "training" in kwargs:
        is_passed = takes.names_training or takes.takes_any_keyword
    else:
        is_passed = takes.names_training and mode is not None
    return mode, args, {**others, "training": mode} if is_passed else others


def by_mode(
    training: Any, in_training: Callable[[], Tensor], otherwise: Callable[[], Tensor]
) -> Tensor:
    """Calls one of two functions, also if the mode is a tensor whose value is not known yet."""
    if isinstance(training, Operand):
        result: Tensor = cond(cast(training, "bool"), in_training, otherwise)
        return result
    return in_training() if training else otherwise()


def as_inputs(value: Any, dtype: str | None) -> Any:
    """Returns an argument with its arrays as tensors, and its floats in `dtype` if that is given.

    A container in which nothing changes is passed on as it is, since `call` may write to it.
    """
    if not nest.is_nested(value):
        return _as_input(value, dtype)
    if all(_as_input(leaf, dtype) is leaf for leaf in leaves(value, set())):
        return value
    return nest.map_structure(lambda leaf: _as_input(leaf, dtype), value)


def _as_input(value: Any, dtype: str | None) -> Any:
    if isinstance(value, InputSpec):
        raise NotImplementedError(FUNCTIONAL_API)
    if isinstance(value, np.ndarray):
        value = convert_to_tensor(value)
    if (
        dtype
        and isinstance(value, Operand)
        and value.dtype.is_floating
        and value.dtype.name != dtype
    ):
        return cast(value, dtype)
    return value


def shapes_for(
    build: Callable[..., Any],
    call: Callable[..., Any],
    args: tuple[Any, ...],
    kwargs: dict[str, Any],
) -> list[Any]:
    """Returns what `build` is given: the first input's shape, or `x`'s for each `x_shape`."""
    parameters = list(inspect.signature(build).parameters)
    if len(parameters) > 1 and all(name.endswith("_shape") for name in parameters):
        given = {**dict(zip(inspect.signature(call).parameters, args)), **kwargs}
        return [_shapes_of(given.get(name.removesuffix("_shape"))) for name in parameters]
    inputs = [*args, *(value for name, value in kwargs.items() if name != "training"), None]
    return [_shapes_of(inputs[0])] if parameters else []


def _shapes_of(inputs: Any) -> Any:
    """Returns a structure with a tuple in the place of each tensor."""
    if isinstance(inputs, (list, tuple)) and not any(
        isinstance(x, Operand) for x in nest.flatten(inputs)
    ):
        return np.shape(inputs)
    return nest.map_structure(lambda x: getattr(x, "_dims", None), inputs)
