# SPDX-License-Identifier: Apache-2.0
"""`GradientTape`."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any, Literal, TypeVar, Union, overload

from tensorlet.autodiff.backward import Entry, backpropagate
from tensorlet.autodiff.recording import (
    Tape,
    UnconnectedGradients,
    operands,
    start,
    stop,
    tracked_as,
    unrecorded_zeros,
    wants_zeros,
)
from tensorlet.core import nest, shapes
from tensorlet.core.context import executing_eagerly, scoped, thread
from tensorlet.core.convert import as_tensor
from tensorlet.core.dtypes import INEXACT, VALUES
from tensorlet.core.tensor import EagerTensor, Operand, Tensor
from tensorlet.ops.basic import convert_to_tensor, shape_of
from tensorlet.ops.broadcasting import broadcast_to
from tensorlet.ops.creation import one_of, ones_like
from tensorlet.ops.magnitude import conj
from tensorlet.ops.variable import Variable

if TYPE_CHECKING:
    Nested = Union[Operand, Sequence["Nested"], Mapping[Any, "Nested"]]
    Unconnected = Union[UnconnectedGradients, Literal["none", "zero"]]
    # `Any` stands for `None`, which callers need not rule out where they know that it cannot be.
    Gradient = Union[Tensor, Any]
    _Source = TypeVar("_Source", bound=Operand)
    _Key = TypeVar("_Key")

_NO_GRADIENT = VALUES - INEXACT
_UNWATCHED = Tensor()  # No op uses it, so it gets no gradient.


class GradientTape:
    """Records this thread's ops inside a `with` block, to differentiate them afterwards.

    Args:
        persistent: Whether it can answer more than once. Otherwise it frees what it recorded as it
            goes.
        watch_accessed_variables: Whether it watches each trainable variable that is read. Other
            tensors need `watch`.

    >>> x = tf.Variable(3.0)
    >>> with tf.GradientTape() as tape:
    ...     y = x * x
    >>> float(tape.gradient(y, x))
    6.0
    """

    def __init__(self, persistent: bool = False, watch_accessed_variables: bool = True) -> None:
        self._persistent = persistent
        self._tape = Tape(watch_accessed_variables)
        self._recording = False
        self._spent = False

    def __enter__(self) -> GradientTape:
        if self._recording:
            raise ValueError("This tape is already recording, and cannot be entered again")
        if self._spent:
            self.reset()
        self._recording = True
        start(self._tape)
        return self

    def __exit__(self, *_exception: object) -> None:
        self._recording = False
        stop(self._tape)

    def watch(self, tensor: Nested) -> None:
        """Records what is done with these tensors or variables, which may be nested."""
        for leaf in operands(tensor, "What a tape watches"):
            if isinstance(leaf, Variable):
                self._tape.watch_variable(leaf)
            elif leaf.dtype not in _NO_GRADIENT:
                self._tape.watch(leaf)

    def watched_variables(self) -> tuple[Variable, ...]:
        """The variables that this tape watches, in the order of their first use."""
        return tuple(self._tape.variables.values())

    @contextmanager
    def stop_recording(self) -> Iterator[None]:
        """Hides the ops of a `with` block from this tape."""
        recorders = thread.context.recorders
        if self._tape not in recorders:
            raise ValueError("This tape is not recording")
        with scoped(recorders=tuple(each for each in recorders if each is not self._tape)):
            yield

    def reset(self) -> None:
        """Forgets all that was recorded and watched."""
        self._spent = False
        self._tape.clear()

    @overload
    def gradient(
        self,
        target: Nested,
        sources: Operand,
        output_gradients: Any = None,
        unconnected_gradients: Unconnected = ...,
    ) -> Gradient: ...
    @overload
    def gradient(
        self,
        target: Nested,
        sources: list[_Source],
        output_gradients: Any = None,
        unconnected_gradients: Unconnected = ...,
    ) -> list[Gradient]: ...
    @overload
    def gradient(
        self,
        target: Nested,
        sources: tuple[Operand, ...],
        output_gradients: Any = None,
        unconnected_gradients: Unconnected = ...,
    ) -> tuple[Gradient, ...]: ...
    @overload
    def gradient(
        self,
        target: Nested,
        sources: Mapping[_Key, Operand],
        output_gradients: Any = None,
        unconnected_gradients: Unconnected = ...,
    ) -> dict[_Key, Gradient]: ...
    @overload
    def gradient(
        self,
        target: Nested,
        sources: Sequence[Operand],
        output_gradients: Any = None,
        unconnected_gradients: Unconnected = ...,
    ) -> Sequence[Gradient]: ...
    @overload
    def gradient(
        self,
        target: Nested,
        sources: Sequence[Nested] | Mapping[Any, Nested],
        output_gradients: Any = None,
        unconnected_gradients: Unconnected = ...,
    ) -> Any: ...
    def gradient(
        self,
        target: Any,
        sources: Any,
        output_gradients: Any = None,
        unconnected_gradients: Unconnected = UnconnectedGradients.NONE,
    ) -> Any:
        """Returns the gradient of the sum of `target` for each of `sources`, in their structure.

        Args:
            target: A tensor, or nested lists and dicts of them.
            sources: The tensors or variables to differentiate for, nested in any way.
            output_gradients: A weight for each element of the target. The default is 1.
            unconnected_gradients: What a source gets if the target does not depend on it: `"none"`
                or `"zero"`.

        >>> a, b = tf.Variable(2.0), tf.Variable(5.0)
        >>> with tf.GradientTape() as tape:
        ...     y = 3 * a
        >>> of_a, of_b = tape.gradient(y, [a, b])
        >>> float(of_a), of_b
        (3.0, None)
        """
        leaves = operands(sources, "The sources of a gradient")
        fill = wants_zeros(unconnected_gradients)
        targets, seeds = _seeded(target, output_gradients)
        keys = self._keys(leaves, targets)
        grads = _backward(self._entries(), targets, seeds, keys)
        if fill:
            grads = [unrecorded_zeros(x) if g is None else g for x, g in zip(leaves, grads)]
        return grads if leaves is sources else nest.rebuild(sources, iter(grads))

    @overload
    def jacobian(
        self,
        target: Operand,
        sources: Operand,
        unconnected_gradients: Unconnected = ...,
        parallel_iterations: int | None = None,
        experimental_use_pfor: bool = True,
    ) -> Gradient: ...
    @overload
    def jacobian(
        self,
        target: Operand,
        sources: Sequence[Nested] | Mapping[Any, Nested],
        unconnected_gradients: Unconnected = ...,
        parallel_iterations: int | None = None,
        experimental_use_pfor: bool = True,
    ) -> Any: ...
    def jacobian(
        self,
        target: Operand,
        sources: Any,
        unconnected_gradients: Unconnected = UnconnectedGradients.NONE,
        parallel_iterations: int | None = None,
        experimental_use_pfor: bool = True,
    ) -> Any:
        """Returns the gradient of each element of `target`, shaped `target.shape + source.shape`.

        Args:
            target: A tensor of known shape.
            sources: The tensors or variables to differentiate for, nested in any way.
            unconnected_gradients: As for `gradient`.
            parallel_iterations: How many elements one backward pass serves. By default, as many
                as keep its values small.
            experimental_use_pfor: If it is false, each element gets a pass of its own.

        >>> x = tf.Variable([1.0, 2.0])
        >>> with tf.GradientTape() as tape:
        ...     y = x * x
        >>> tape.jacobian(y, x).numpy().tolist()
        [[2.0, 0.0], [0.0, 4.0]]
        """
        leaves = operands(sources, "The sources of a Jacobian")
        at_once = parallel_iterations if experimental_use_pfor else 1
        found = self._jacobians(target, leaves, 0, wants_zeros(unconnected_gradients), at_once)
        return nest.rebuild(sources, iter(found))

    def batch_jacobian(
        self,
        target: Operand,
        source: Operand,
        unconnected_gradients: Unconnected = UnconnectedGradients.NONE,
        parallel_iterations: int | None = None,
        experimental_use_pfor: bool = True,
    ) -> Gradient:
        """The Jacobian of each `target[i]` for `source[i]`, the only row that it may depend on."""
        for operand in operands([target, source], "The target and source of a Jacobian"):
            shapes.check_min_rank(operand._dims, 2, "The target and the source each")
        shapes.merge_dim(target.shape[0], source.shape[0], "The target's and source's batch sizes")
        at_once = parallel_iterations if experimental_use_pfor else 1
        return self._jacobians(target, [source], 1, wants_zeros(unconnected_gradients), at_once)[0]

    def _jacobians(
        self, target: Operand, sources: list[Any], batch_rank: int, fill: bool, at_once: int | None
    ) -> list[Tensor | None]:
        from tensorlet.autodiff.jacobian import Jacobians, can_batch  # Spares most programs' start.

        if at_once is not None and at_once < 1:
            raise ValueError(f"parallel_iterations must be at least 1, not {at_once}")
        (target,) = operands([target], "The target of a Jacobian")
        jacobians = Jacobians(target, batch_rank)
        keys = self._keys(sources, [tracked_as(target)])
        entries = list(self._entries())
        found = jacobians.rows(
            lambda seed: _backward(entries, *_seeded(target, seed), keys),
            at_once if can_batch(entries) else 1,
        )
        return [
            None if rows is None and not fill else jacobians.assemble(rows, source)
            for source, rows in zip(sources, found)
        ]

    def _keys(self, sources: Sequence[Operand], targets: Sequence[Tensor]) -> list[Tensor]:
        """What stands for each source on the tape."""
        tracked, own = self._tape.tracked, set(map(id, targets))
        keys = map(tracked_as, sources)
        return [key if id(key) in tracked or id(key) in own else _UNWATCHED for key in keys]

    def _entries(self) -> Iterator[Entry]:
        if self._spent:
            raise RuntimeError(
                "A non-persistent GradientTape can only be used to compute one set of "
                "gradients (or jacobians)"
            )
        if self._persistent:
            return iter(self._tape.entries.copy())
        if self._recording:
            self.__exit__()
        self._spent = True
        # An exhausted iterator lets go of its list, which leaves the values to the backward pass.
        return iter(self._tape.take_entries())


def _seeded(target: Any, output_gradients: Any) -> tuple[list[Tensor], list[Tensor]]:
    """The targets that can have a gradient, and the gradient that each starts with."""
    if type(target) is EagerTensor and output_gradients is None and executing_eagerly():
        loss = target._array
        if not loss.ndim and loss.dtype.kind == "f":
            return [target], [one_of(target.dtype)]
    leaves = nest.flatten(target)
    given = [None] * len(leaves) if output_gradients is None else nest.flatten(output_gradients)
    if len(given) != len(leaves):
        raise ValueError(f"Got {len(given)} output gradients for {len(leaves)} targets")
    targets, seeds = [], []
    for leaf, seed in zip(leaves, given):
        if leaf is None:
            raise TypeError("The target of a gradient must be tensors or variables, not None")
        y = leaf if isinstance(leaf, Operand) else as_tensor(leaf)
        if y.dtype in INEXACT:
            targets.append(tracked_as(y))
            seeds.append(ones_like(y) if seed is None else _as_seed(seed, y))
    return targets, seeds


def _as_seed(value: Any, target: Operand) -> Tensor:
    seed = conj(convert_to_tensor(value, target.dtype))
    if seed._dims == target._dims and seed.shape.is_fully_defined():
        return seed
    return broadcast_to(seed, shape_of(target))


def _backward(
    entries: Iterable[Entry], targets: list[Tensor], seeds: list[Tensor], keys: list[Tensor]
) -> list[Tensor | None]:
    grads = backpropagate(entries, targets, seeds, keys)
    return [conj(grad) if grad is not None and grad.dtype.is_complex else grad for grad in grads]
