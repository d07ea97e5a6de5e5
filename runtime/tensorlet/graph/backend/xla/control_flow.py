# SPDX-License-Identifier: Apache-2.0
"""The lowerings of calls, branches and loops.

XLA wants both branches, and each iteration, to give values of one structure. So a function is first
*probed*: traced for the shapes of its results alone, and for the variables that it assigns.
"""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np

from tensorlet.core import dtypes
from tensorlet.core.spec import Spec
from tensorlet.core.xla import Unsupported, jax, jnp, lax
from tensorlet.graph.backend.xla import lists
from tensorlet.graph.backend.xla.frames import StackedFrames, XlaFrame
from tensorlet.graph.backend.xla.loop_bounds import most_iterations
from tensorlet.graph.backend.xla.trace import Failure, current, is_known
from tensorlet.graph.ir.graphdef import FunctionDef, Keep
from tensorlet.graph.ir.slots import EMPTY, Slots


class _State(NamedTuple):
    """What passes out of a branch, and from one iteration to the next."""

    values: list[Any]
    variables: dict[int, Any]
    """Those that are assigned."""
    failure: Failure


def call(*inputs: Any, f: FunctionDef, keep: Keep, Tout: Sequence[Spec] = ()) -> list[Any]:
    graph, slots = current().graph_of(f, keep)
    return with_frame(current().run(graph, inputs), None if keep is Keep.NOTHING else slots)


def with_frame(values: Sequence[Any], slots: Sequence[int] | None, longest: int = 0) -> list[Any]:
    """Gathers the last values, one for each slot, into a frame."""
    if slots is None:
        return [*values, EMPTY]
    count = len(values) - len(slots)
    # No gradient reads a handle: it has its own.
    kept = {slot: x for slot, x in zip(slots, values[count:]) if x.dtype is not dtypes.resource}
    return [*values[:count], XlaFrame(lists.settled(kept), longest)]


@contextmanager
def _inside(state: _State) -> Iterator[Callable[[Sequence[Any]], _State]]:
    """Traces a block from this state, and gives it a function that makes the state at its end."""
    trace = current()
    outer = trace.variables, trace.failure
    start = [state.variables.get(index, value) for index, value in enumerate(outer[0])]
    trace.variables, trace.failure, trace.depth = list(start), state.failure, trace.depth + 1

    def state_with(values: Sequence[Any]) -> _State:
        now = enumerate(trace.variables)
        assigned = {i: x for i, x in now if i in state.variables or x is not start[i]}
        return _State(lists.settled(list(values)), assigned, trace.failure)

    try:
        yield state_with
    finally:
        (trace.variables, trace.failure), trace.depth = outer, trace.depth - 1


def _leave(state: _State) -> list[Any]:
    trace = current()
    trace.variables = [state.variables.get(i, x) for i, x in enumerate(trace.variables)]
    trace.failure = state.failure
    return state.values


def _like(state: _State, other: _State) -> _State:
    """Returns a state with all that `other` has too. What it lacks is left as it is, or zero."""
    variables = {index: current().variables[index] for index in other.variables}
    values = list(map(_value_like, state.values, other.values))
    return _State(values, {**variables, **state.variables}, state.failure)


def _value_like(value: Any, other: Any) -> Any:
    if isinstance(value, XlaFrame):
        zeros = jax.tree.map(lambda x: jnp.zeros(x.shape, x.dtype), other)
        return XlaFrame({**zeros.values, **value.values})
    if value.dtype is not dtypes.variant:
        if value.shape != other.shape:
            raise Unsupported(f"a value may have shape {value.shape} or {other.shape}")
        return value
    if lists.is_empty(value) and lists.is_empty(other):
        return value
    return lists.as_rows(value, lists.row_of(other), lists.capacity_of(other))


def _truth(predicate: Any) -> Any:
    return (predicate != 0).reshape(())


def cond(
    predicate: Any,
    *inputs: Any,
    then_branch: FunctionDef,
    else_branch: FunctionDef,
    keep: Keep,
    Tout: Sequence[Spec],
) -> list[Any]:
    count, start = len(then_branch.graph_def.feeds), _State([], {}, current().failure)
    sides = [(then_branch, inputs[:count]), (else_branch, inputs[count:])]

    def branch(side: int, other: _State | None = None) -> _State:
        function, given = sides[side]
        with _inside(start) as state_with:
            state = state_with(call(*given, f=function, keep=keep))
        return state if other is None else _like(state, other)

    if is_known(predicate):  # Its gradient has the same predicate.
        function, given = sides[0 if _truth(predicate) else 1]
        return call(*given, f=function, keep=keep)
    probes = [jax.eval_shape(functools.partial(branch, side)) for side in (0, 1)]
    branches = [functools.partial(branch, side, probes[1 - side]) for side in (0, 1)]
    return _leave(lax.cond(_truth(predicate), *branches))


class _Loop:
    """The last of its state's values says whether to go on."""

    def __init__(
        self, cond: FunctionDef, body: FunctionDef, keep: Keep, captures: Sequence[Sequence[Any]]
    ) -> None:
        self._cond, self._body, self._keep = cond, body, keep
        self._for_cond, self._for_body = captures
        self.fixed: list[Any] = []
        """For each leaf of a frame, its value if all iterations share that, or else `None`."""

    def tested(self, values: Sequence[Any]) -> list[Any]:
        goes_on = call(*values, *self._for_cond, f=self._cond, keep=Keep.NOTHING)[0]
        return [*values, _truth(goes_on) & ~current().failed]

    def step(self, state: _State) -> tuple[_State, Any]:
        outside = [x for i, x in enumerate(current().variables) if i not in state.variables]
        shared = set(map(id, jax.tree.leaves([outside, self._for_body])))
        with _inside(state) as state_with:
            *values, frame = call(
                *state.values[:-1], *self._for_body, f=self._body, keep=self._keep
            )
            self.fixed = [x if id(x) in shared else None for x in jax.tree.leaves(frame)]
            return state_with(self.tested(values)), frame

    def settled(self, state: _State) -> tuple[_State, Any]:
        """Returns the first state in the structure that all will have, and the shape of a frame."""
        while True:
            # jax would reuse an earlier probe of the same function, and skip its side effects.
            after, frame = jax.eval_shape(functools.partial(self.step), state)
            before, state = state, _like(state, after)
            if jax.tree.structure(state) == jax.tree.structure(before):
                return state, frame


def while_loop(
    *inputs: Any, cond: FunctionDef, body: FunctionDef, keep: Keep, Tout: Sequence[Spec]
) -> list[Any]:
    count, split = len(Tout), len(cond.graph_def.feeds)
    values, captures = inputs[:count], (inputs[count:split], inputs[split:])
    most = 0 if keep is Keep.NOTHING else max(most_iterations(cond, body, values, *captures), 1)
    loop = _Loop(cond, body, keep, captures)
    first, frame = loop.settled(_State(lists.settled(loop.tested(values)), {}, current().failure))
    (leaves, tree), fixed = jax.tree.flatten(frame), loop.fixed
    varying = [place for place, value in enumerate(fixed) if value is None]
    stacks = {
        place: jnp.zeros((most, *leaves[place].shape), leaves[place].dtype) for place in varying
    }

    def iterate(carry: tuple[_State, Any, dict[int, Any]]) -> tuple[_State, Any, dict[int, Any]]:
        state, index, stacks = carry
        state, frame = loop.step(state)
        new = jax.tree.leaves(frame)
        stacks = {
            p: lax.dynamic_update_index_in_dim(x, new[p], index, 0) for p, x in stacks.items()
        }
        return _like(state, first), index + 1, stacks

    last, done, stacks = lax.while_loop(
        lambda carry: carry[0].values[-1], iterate, (first, np.int32(0), stacks)
    )
    kept = [stacks.get(place, value) for place, value in enumerate(fixed)]
    frames = StackedFrames(tree, tuple([value is None for value in fixed]), kept, done)
    return [*_leave(last)[:-1], Slots(0) if keep is Keep.NOTHING else frames]
