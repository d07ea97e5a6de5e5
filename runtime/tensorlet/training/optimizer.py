# SPDX-License-Identifier: Apache-2.0
"""What all optimizers share: the learning rate, clipping, weight decay and slots."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from typing import Any, Callable, Union

from tensorlet.autodiff.tape import GradientTape
from tensorlet.core import dtypes, shapes
from tensorlet.core.context import scoped
from tensorlet.core.convert import as_tensor
from tensorlet.core.tensor import Reference, Tensor
from tensorlet.core.types import NumericLike
from tensorlet.ops.basic import cast
from tensorlet.ops.creation import zeros_like
from tensorlet.ops.statistics import clip_by_global_norm, clip_by_norm, clip_by_value
from tensorlet.ops.variable import Variable
from tensorlet.training.floatx import floatx
from tensorlet.training.schedules import LearningRateSchedule

LearningRate = Union[NumericLike, LearningRateSchedule, Callable[[], NumericLike]]


def _state(initial_value: Callable[[], Any], name: str, **scopes: Any) -> Variable:
    """A variable of the optimizer's own, which any call may make, even while it is traced."""
    with scoped(variable_creators=(), **scopes):
        return Variable(initial_value, trainable=False, name=name)


class _Rate(Variable):
    """In `optimizer.learning_rate *= 0.5` this gives a tensor, which the optimizer then assigns."""

    __iadd__, __isub__ = Variable.__add__, Variable.__sub__  # type: ignore[assignment]
    __imul__, __itruediv__ = Variable.__mul__, Variable.__truediv__  # type: ignore[assignment]


class Optimizer:
    """Updates variables from their gradients. A subclass gives `slot_names` and `update_step`.

    Args:
        learning_rate: A number, which can be assigned later; a schedule; or a function of no
            arguments.
        weight_decay: Each step shrinks a variable by this share of the learning rate.
        clipnorm: The longest that each gradient may be.
        clipvalue: The largest that each element of a gradient may be.
        global_clipnorm: The longest that all gradients together may be.
        name: What error messages call it.
    """

    slot_names: tuple[str, ...] = ()
    # A checkpoint sets this while it has slots for variables that the optimizer has not met yet.
    _before_new_variable: Callable[[Variable], None] | None = None

    def __init__(
        self,
        learning_rate: LearningRate,
        weight_decay: float | None = None,
        clipnorm: float | None = None,
        clipvalue: float | None = None,
        global_clipnorm: float | None = None,
        name: str | None = None,
    ) -> None:
        limits = [limit for limit in (clipnorm, clipvalue, global_clipnorm) if limit is not None]
        if len(limits) > 1:
            raise ValueError("Only one of clipnorm, clipvalue and global_clipnorm can be set")
        if limits and limits[0] < 0:
            raise ValueError(f"Gradients cannot be clipped to {limits[0]}; 0 turns clipping off")
        self.name = name or type(self).__name__
        self.weight_decay = weight_decay
        self.clipnorm, self.clipvalue, self.global_clipnorm = clipnorm, clipvalue, global_clipnorm
        self.iterations = _state(lambda: as_tensor(0, dtypes.int64), "iteration")
        self._learning_rate: Any = learning_rate
        if not callable(learning_rate) and not isinstance(learning_rate, Variable):
            dtype = dtypes.float64 if floatx() == "float64" else dtypes.float32
            self._learning_rate = _Rate(
                lambda: cast(as_tensor(learning_rate, dtype), dtype), False, name="learning_rate"
            )
        self._slots: dict[Reference, dict[str, Variable]] = {}
        self._positions: dict[Reference, int] = {}  # The order in which variables were first given.
        self._undecayed: set[Reference] = set()
        self._undecayed_names: list[str] = []

    @property
    def learning_rate(self) -> Any:
        """The rate of the next step. A number can be assigned, also as in `*= 0.5`."""
        rate = self._learning_rate
        if isinstance(rate, LearningRateSchedule):
            return rate(self.iterations.read_value())
        return rate() if callable(rate) else rate

    @learning_rate.setter
    def learning_rate(self, value: LearningRate) -> None:
        rate = self._learning_rate
        if callable(value):
            self._learning_rate = value
        elif callable(rate):
            raise TypeError("This optimizer's learning rate is computed, and cannot be assigned")
        else:
            rate.assign(cast(as_tensor(value, rate.dtype), rate.dtype))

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

    def exclude_from_weight_decay(
        self, var_list: Iterable[Variable] | None = None, var_names: Iterable[str] | None = None
    ) -> None:
        """Spares these variables, and those with a name in which one of these patterns is found."""
        self._undecayed = {variable.ref() for variable in var_list or ()}
        self._undecayed_names = list(var_names or ())

    def _decays(self, variable: Variable) -> bool:
        is_named = any(re.search(pattern, variable.name) for pattern in self._undecayed_names)
        return not is_named and variable.ref() not in self._undecayed

    def _meet(self, variable: Variable) -> None:
        """Notes a variable's position, by which a checkpoint finds slots that have no other key."""
        if variable.ref() not in self._positions:
            if self._before_new_variable is not None:
                self._before_new_variable(variable)
            self._positions.setdefault(variable.ref(), len(self._positions))

    def has_slots(self, variable: Variable) -> bool:
        return variable.ref() in self._slots

    def get_slot(self, variable: Variable, name: str) -> Variable:
        """The state of this name for a variable. It starts at zero, on the variable's device."""
        if name not in self.slot_names:
            raise KeyError(f"{self.name} has the slots {self.slot_names}, not {name!r}")
        if variable.ref() not in self._slots:
            self._meet(variable)
        slots = self._slots.setdefault(variable.ref(), {})
        if name not in slots:
            label = f"{variable.name.removesuffix(':0')}/{name}"
            slots[name] = _state(lambda: zeros_like(variable), label, device=None, name_scope="")
        return slots[name]

    def apply_gradients(
        self, grads_and_vars: Iterable[tuple[NumericLike | None, Variable]]
    ) -> Variable:
        """Takes one step, and returns the count of steps.

        Args:
            grads_and_vars: Pairs of a gradient and its variable. A variable whose gradient is
                `None` is left as it is.

        >>> x = tf.Variable([1.0, 2.0])
        >>> int(tf.keras.optimizers.SGD(0.5).apply_gradients([(2 * x, x)])), x.numpy().tolist()
        (1, [0.0, 0.0])
        """
        given = list(grads_and_vars)
        pairs = [(_fitting(g, v), v) for g, v in given if g is not None]
        if not pairs:
            raise ValueError("No gradients were provided for any variable")
        for _, variable in given if self.slot_names else ():
            self._meet(variable)
        rate = as_tensor(self.learning_rate, dtypes.float64)
        for grad, (_, variable) in zip(self._clipped([grad for grad, _ in pairs]), pairs):
            step_size = cast(rate, variable.dtype)
            if self.weight_decay and self._decays(variable):
                variable.assign_sub(variable * self.weight_decay * step_size)
            self.update_step(grad, variable, step_size)
            if variable.constraint is not None:
                variable.assign(variable.constraint(variable))
        return self.iterations.assign_add(1)

    def apply(
        self, grads: Sequence[NumericLike | None], trainable_variables: Sequence[Variable]
    ) -> None:
        """`apply_gradients`, from two lists."""
        if len(grads) != len(trainable_variables):
            raise ValueError(f"Got {len(grads)} gradients for {len(trainable_variables)} variables")
        self.apply_gradients(zip(grads, trainable_variables))

    def minimize(
        self,
        loss: Tensor | Callable[[], Tensor],
        var_list: Iterable[Variable],
        tape: GradientTape | None = None,
    ) -> None:
        """Takes one step down `loss`: a function of no arguments, or a tensor on `tape`."""
        if tape is None:
            if not callable(loss):
                raise ValueError("A loss that is a tensor needs the tape that recorded it")
            with GradientTape() as tape:
                loss = loss()
        elif callable(loss):
            with tape:
                loss = loss()
        variables = list(var_list)
        self.apply(tape.gradient(loss, variables), variables)

    def update_step(self, gradient: Tensor, variable: Variable, learning_rate: Tensor) -> None:
        raise NotImplementedError

    def _clipped(self, grads: list[Tensor]) -> Sequence[Any]:
        if self.clipnorm:
            return [clip_by_norm(grad, self.clipnorm) for grad in grads]
        if self.clipvalue:
            return [clip_by_value(grad, -self.clipvalue, self.clipvalue) for grad in grads]
        if self.global_clipnorm:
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
