# SPDX-License-Identifier: Apache-2.0
"""SGD and Adam, with Keras's arguments and update rules."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any, Callable

from tensorlet.autodiff.tape import GradientTape
from tensorlet.core import dtypes, shapes
from tensorlet.core.context import scoped
from tensorlet.core.convert import as_tensor
from tensorlet.core.tensor import Reference, Tensor
from tensorlet.ops.arithmetic import maximum, square
from tensorlet.ops.basic import cast
from tensorlet.ops.creation import zeros_like
from tensorlet.ops.statistics import clip_by_global_norm, clip_by_norm, clip_by_value
from tensorlet.ops.transcendental import sqrt
from tensorlet.ops.variable import Variable


def _state(initial_value: Callable[[], Any], name: str, **scopes: Any) -> Variable:
    """A variable of the optimizer's own, which any call may make, even while it is traced."""
    with scoped(variable_creators=(), **scopes):
        return Variable(initial_value, trainable=False, name=name)


class Optimizer:
    """Updates variables from their gradients. A subclass gives `slot_names` and `update_step`.

    `learning_rate` is a number, which can be assigned later, or a function of no arguments.
    """

    slot_names: tuple[str, ...] = ()

    def __init__(
        self,
        learning_rate: Any,
        weight_decay: float | None = None,
        clipnorm: float | None = None,
        clipvalue: float | None = None,
        global_clipnorm: float | None = None,
        name: str | None = None,
    ) -> None:
        if sum(limit is not None for limit in (clipnorm, clipvalue, global_clipnorm)) > 1:
            raise ValueError("Only one of clipnorm, clipvalue and global_clipnorm can be set")
        self.name = name or type(self).__name__
        self.weight_decay = weight_decay
        self.clipnorm, self.clipvalue, self.global_clipnorm = clipnorm, clipvalue, global_clipnorm
        self.iterations = _state(lambda: as_tensor(0, dtypes.int64), "iteration")
        if not callable(learning_rate) and not isinstance(learning_rate, Variable):
            rate = learning_rate
            learning_rate = _state(lambda: as_tensor(rate, dtypes.float32), "learning_rate")
        self._learning_rate = learning_rate
        self._slots: dict[Reference, dict[str, Variable]] = {}

    @property
    def learning_rate(self) -> Any:
        return self._learning_rate() if callable(self._learning_rate) else self._learning_rate

    @learning_rate.setter
    def learning_rate(self, value: Any) -> None:
        if callable(self._learning_rate):
            raise TypeError("This optimizer's learning rate is a function, and cannot be assigned")
        self._learning_rate.assign(value)

    @property
    def variables(self) -> list[Variable]:
        """The optimizer's own state."""
        rate = [] if callable(self._learning_rate) else [self._learning_rate]
        slots = [slot for named in self._slots.values() for slot in named.values()]
        return [self.iterations, *rate, *slots]

    def build(self, variables: Iterable[Variable]) -> None:
        """Makes the state for these variables now, rather than at their first update."""
        for variable in variables:
            for name in self.slot_names:
                self.get_slot(variable, name)

    def has_slots(self, variable: Variable) -> bool:
        return variable.ref() in self._slots

    def get_slot(self, variable: Variable, name: str) -> Variable:
        """The state of this name for a variable. It starts at zero, on the variable's device."""
        if name not in self.slot_names:
            raise KeyError(f"{self.name} has the slots {self.slot_names}, not {name!r}")
        slots = self._slots.setdefault(variable.ref(), {})
        if name not in slots:
            label = f"{variable.name.removesuffix(':0')}/{name}"
            slots[name] = _state(lambda: zeros_like(variable), label, device=None, name_scope="")
        return slots[name]

    def apply_gradients(self, grads_and_vars: Iterable[tuple[Any, Variable]]) -> Variable:
        """Takes one step. A variable whose gradient is `None` is left as it is."""
        pairs = [(_fitting(g, v), v) for g, v in grads_and_vars if g is not None]
        if not pairs:
            raise ValueError("No gradients were provided for any variable")
        rate = as_tensor(self.learning_rate, dtypes.float32)
        for grad, (_, variable) in zip(self._clipped([grad for grad, _ in pairs]), pairs):
            step_size = cast(rate, variable.dtype)
            if self.weight_decay:
                variable.assign_sub(variable * self.weight_decay * step_size)
            self.update_step(grad, variable, step_size)
            if variable.constraint is not None:
                variable.assign(variable.constraint(variable))
        return self.iterations.assign_add(1)

    def apply(self, grads: Sequence[Any], trainable_variables: Sequence[Variable]) -> None:
        """`apply_gradients`, from two lists."""
        if len(grads) != len(trainable_variables):
            raise ValueError(f"Got {len(grads)} gradients for {len(trainable_variables)} variables")
        self.apply_gradients(zip(grads, trainable_variables))

    def minimize(self, loss: Any, var_list: Any, tape: GradientTape | None = None) -> None:
        """Takes one step down `loss`: a function of no arguments, or a tensor on `tape`."""
        if tape is None:
            if not callable(loss):
                raise ValueError("A loss that is a tensor needs the tape that recorded it")
            with GradientTape() as tape:
                loss = loss()
        variables = list(var_list)
        self.apply(tape.gradient(loss, variables), variables)

    def update_step(self, gradient: Tensor, variable: Variable, learning_rate: Tensor) -> None:
        raise NotImplementedError

    def _clipped(self, grads: list[Tensor]) -> Sequence[Any]:
        if self.clipnorm is not None:
            return [clip_by_norm(grad, self.clipnorm) for grad in grads]
        if self.clipvalue is not None:
            return [clip_by_value(grad, -self.clipvalue, self.clipvalue) for grad in grads]
        if self.global_clipnorm is not None:
            return clip_by_global_norm(grads, self.global_clipnorm)[0]
        return grads


def _fitting(gradient: Any, variable: Variable) -> Tensor:
    """Checked before any variable changes, so that a bad step is not half taken."""
    tensor = cast(as_tensor(gradient, variable.dtype), variable.dtype)
    if not shapes.compatible(tensor._dims, variable._dims):
        raise ValueError(
            f"A gradient of shape {tensor.shape} does not fit variable {variable.name!r} "
            f"of shape {variable.shape}"
        )
    return tensor


class SGD(Optimizer):
    """Gradient descent, with momentum if asked."""

    def __init__(
        self,
        learning_rate: Any = 0.01,
        momentum: float = 0.0,
        nesterov: bool = False,
        **options: Any,
    ) -> None:
        if not 0 <= momentum <= 1:
            raise ValueError(f"momentum must be between 0 and 1, not {momentum}")
        super().__init__(learning_rate, **options)
        self.momentum, self.nesterov = momentum, nesterov
        self.slot_names = ("momentum",) if momentum else ()

    def update_step(self, gradient: Tensor, variable: Variable, learning_rate: Tensor) -> None:
        descent = gradient * learning_rate
        if not self.momentum:
            variable.assign_sub(descent)
            return
        slot = self.get_slot(variable, "momentum")
        velocity = slot * self.momentum - descent
        slot.assign(velocity)
        variable.assign_add(velocity * self.momentum - descent if self.nesterov else velocity)


class Adam(Optimizer):
    """Scales each step by running estimates of the gradient's first two moments."""

    def __init__(
        self,
        learning_rate: Any = 0.001,
        beta_1: float = 0.9,
        beta_2: float = 0.999,
        epsilon: float = 1e-7,
        amsgrad: bool = False,
        **options: Any,
    ) -> None:
        super().__init__(learning_rate, **options)
        self.beta_1, self.beta_2, self.epsilon, self.amsgrad = beta_1, beta_2, epsilon, amsgrad
        self.slot_names = ("momentum", "velocity", "velocity_hat")[: 3 if amsgrad else 2]

    def update_step(self, gradient: Tensor, variable: Variable, learning_rate: Tensor) -> None:
        count = cast(self.iterations + 1, dtypes.float64)
        correction = sqrt(1 - self.beta_2**count) / (1 - self.beta_1**count)
        first = self._average(variable, "momentum", gradient, self.beta_1)
        second = self._average(variable, "velocity", square(gradient), self.beta_2)
        if self.amsgrad:
            largest = self.get_slot(variable, "velocity_hat")
            second = maximum(largest, second)
            largest.assign(second)
        step_size = learning_rate * cast(correction, variable.dtype)
        variable.assign_sub(first * step_size / (sqrt(second) + self.epsilon))

    def _average(self, variable: Variable, name: str, sample: Tensor, decay: float) -> Tensor:
        slot = self.get_slot(variable, name)
        return slot.assign_add((sample - slot) * (1 - decay)).read_value()
