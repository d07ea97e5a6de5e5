# SPDX-License-Identifier: Apache-2.0
"""Gradients that users write, for a function or for an op."""

from __future__ import annotations

import functools
import inspect
import numbers
from collections.abc import Sequence
from typing import Any, Callable, TypeVar

import numpy as np

from tensorlet.autodiff.recording import Tape, unrecorded_zeros
from tensorlet.core import nest
from tensorlet.core.context import scoped, thread
from tensorlet.core.convert import as_tensor
from tensorlet.core.dispatch import record
from tensorlet.core.registry import Differentiable, Gradients, Step, get_op
from tensorlet.core.tensor import Operand, Tensor
from tensorlet.ops.basic import identity
from tensorlet.ops.magnitude import conj
from tensorlet.ops.variable import Variable

_F = TypeVar("_F", bound=Callable[..., Any])


class _VariableWatcher(Tape):
    """Notes which trainable variables are read, and records nothing."""

    __slots__ = ()

    def watch_variable(self, variable: Variable) -> None:
        self.variables[id(variable)] = variable


def custom_gradient(f: Callable[..., Any] | None = None) -> Callable[..., Any]:
    """Decorates a function that gives its own gradient.

    Args:
        f: It returns its outputs and a function `grad_fn(*output_gradients)`, which returns a
            gradient for each input. If `f` reads other trainable variables, `grad_fn` also takes
            `variables=`, and returns the gradients of the inputs and of those.

    >>> @tf.custom_gradient
    ... def straight_through(x):
    ...     return tf.round(x), lambda grad: grad
    >>> x = tf.Variable(0.7)
    >>> with tf.GradientTape() as tape:
    ...     y = straight_through(x)
    >>> float(y), float(tape.gradient(y, x))
    (1.0, 1.0)
    """
    if f is None:
        return custom_gradient

    @functools.wraps(f)
    def decorated(*args: Any, **kwargs: Any) -> Any:
        watcher = _VariableWatcher(watches_variables=True)
        # The body is recorded too, since a second derivative goes through what grad_fn closes over.
        with scoped(recorders=(*thread.context.recorders, watcher)):
            result, grad_fn = f(*args, **kwargs)
        for leaf in nest.flatten([args, kwargs]):
            watcher.variables.pop(id(leaf), None)
        variables = list(watcher.variables.values())
        if variables and not _takes_variables(grad_fn):
            names = [variable.name for variable in variables]
            raise TypeError(f"The function reads {names}, so its grad_fn must take `variables=`")
        inputs = [as_tensor(leaf) for leaf in nest.flatten(args) if _is_numeric(leaf)]
        with scoped(recorders=()):
            outputs = list(map(identity, nest.flatten(result)))
        op = Differentiable("custom_gradient", functools.partial(_call, grad_fn, variables))
        record(op, inputs + [variable.read_value() for variable in variables], outputs)
        return nest.rebuild(result, iter(outputs))

    return decorated


def _is_numeric(value: Any) -> bool:
    return isinstance(value, (Operand, np.ndarray, numbers.Number))


def _takes_variables(function: Callable[..., Any]) -> bool:
    parameters = inspect.signature(function).parameters.values()
    return any(each.name == "variables" or each.kind is each.VAR_KEYWORD for each in parameters)


def _call(
    grad_fn: Callable[..., Any], variables: list[Variable], step: Step, *grads: Tensor | None
) -> Gradients:
    if not variables:
        return _vetted(step, grad_fn(*_complete(step, grads)))
    of_inputs, of_variables = grad_fn(*_complete(step, grads), variables=variables)
    if len(of_variables) != len(variables):
        raise ValueError(
            f"grad_fn gave {len(of_variables)} gradients for {len(variables)} variables"
        )
    has_inputs = len(step.inputs) > len(variables)
    return _vetted(step, [of_inputs if has_inputs else [], of_variables])


def _complete(step: Step, grads: Sequence[Tensor | None]) -> list[Tensor]:
    """The output gradients as users' functions expect them: none missing, and not conjugated."""
    return [unrecorded_zeros(y) if g is None else conj(g) for y, g in zip(step.outputs, grads)]


def _vetted(step: Step, returned: Any) -> Gradients:
    grads = nest.flatten(returned)
    if len(grads) != len(step.inputs):
        raise ValueError(
            f"The gradient function of {step.op.name} must return {len(step.inputs)} gradients, "
            f"one for each input, but returned {len(grads)}"
        )
    return [
        conj(as_tensor(grad, x.dtype)) if needed and grad is not None else None
        for x, grad, needed in zip(step.inputs, grads, step.needs)
    ]


def users_gradient(function: Callable[..., Any]) -> Callable[..., Gradients]:
    """Adapts `function(op, *output_gradients)`, as TensorFlow would call it, to the registry."""
    return functools.partial(_call_users_gradient, function)


def _call_users_gradient(function: Callable[..., Any], step: Step, *grads: Any) -> Gradients:
    return _vetted(step, function(step, *_complete(step, grads)))


def is_users_gradient(gradient: Any) -> bool:
    return getattr(gradient, "func", None) is _call_users_gradient


class RegisterGradient:
    """Decorator that registers `function(op, *output_gradients)` for the op of this name."""

    def __init__(self, op_type: str) -> None:
        self._op = get_op(op_type)

    def __call__(self, function: _F) -> _F:
        self._op.set_gradient(users_gradient(function))
        return function


def no_gradient(op_type: str) -> None:
    """Declares that no gradient flows through the op of this name."""
    get_op(op_type).set_not_differentiable()
