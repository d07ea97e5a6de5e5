# SPDX-License-Identifier: Apache-2.0
"""A `while` or `for` statement on tensors, as a `while_loop`.

A place that an iteration may read from the one before is carried. Any other that is wanted
afterwards is only a result: it is joined with its first value, as after an `if`.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from tensorlet.core.convert import as_tensor
from tensorlet.core.dispatch import dispatch
from tensorlet.core.dtypes import Array
from tensorlet.core.registry import define
from tensorlet.core.shapes import TensorShape
from tensorlet.core.spec import Spec, like_first
from tensorlet.core.tensor import Tensor
from tensorlet.graph.autograph.places import Place, Wanted, Watched, same_items
from tensorlet.graph.autograph.state import Jumps, Seen, State, join_jumps, staging
from tensorlet.graph.control_flow.conditional import truth
from tensorlet.graph.control_flow.loop_body import LoopBody
from tensorlet.graph.control_flow.loops import emit_while
from tensorlet.graph.control_flow.merging import Absent, Merger, MismatchError, Rebuild
from tensorlet.graph.control_flow.structures import flatten, pack
from tensorlet.graph.ir.origin import user_line
from tensorlet.ops.basic import cast

Iteration = Callable[[Any], Any]
"""Runs the body, given the number of iterations so far, and says whether to run it again."""


@dataclass(frozen=True)
class LoopOptions:
    maximum_iterations: Any = None
    shape_invariants: Sequence[tuple[Any, Any]] = ()


def set_loop_options(
    parallel_iterations: int | None = None,
    swap_memory: bool | None = None,
    maximum_iterations: Any = None,
    shape_invariants: Sequence[tuple[Any, Any]] = (),
) -> LoopOptions:
    """As the first statement of a loop on tensors, bounds it or lets variables change shape."""
    return LoopOptions(maximum_iterations, shape_invariants)


@define(
    "LoopResult",
    ["value", "ran: bool"],
    like_first,
    attrs={"variable": "string"},
    gradient=lambda step, grad: (grad, None),
)
def LOOP_RESULT(value: Any, ran: Array, variable: str) -> Any:
    if not ran:
        raise ValueError(f"`{variable}` has no value, since the loop that assigns it did not run")
    return value


class StagedLoop:
    def __init__(
        self, state: State, places: Sequence[Place], iteration: Iteration, options: LoopOptions
    ) -> None:
        self._state, self._iteration, self._options = state, iteration, options
        self._jumps = state.jumps
        self._before = {place: place.get() for place in places}
        self._carried = [place for place in places if self._is_carried(place)]
        self._others = [place for place in places if place not in self._carried]
        self._after: dict[Place, Seen] = {}

    def stage(self, first: Any) -> None:
        """`first` says whether to run the first iteration."""
        with staging():
            count = as_tensor(0)
            ran = self._limited(first, count)
            variables = {f"`{place.label}`": self._before[place] for place in self._carried}
            loop = LoopBody(
                "while", {"again": ran, "count": count, **variables}, self._invariants()
            )
            loop.trace(self._trace)
            self._emit(loop, ran)

    def _is_carried(self, place: Place) -> bool:
        has_value = self._before[place] is not Absent.UNDEFINED
        return Wanted.ON_ENTRY in place.wanted and has_value and not isinstance(place, Watched)

    def _limited(self, again: Any, count: Tensor) -> Tensor:
        limit = self._options.maximum_iterations
        return truth(again) if limit is None else truth(again) & (count < cast(limit, count.dtype))

    def _invariants(self) -> list[TensorShape | None]:
        declared = {
            id(value): TensorShape(shape) for value, shape in self._options.shape_invariants
        }
        leaves = flatten([self._before[place] for place in self._carried])
        return [None, None, *[declared.get(id(leaf)) for leaf in leaves]]

    def _restore(self) -> None:
        for place, value in self._before.items():
            place.set(value)

    def _trace(self, variables: list[Any]) -> list[Any]:
        _, count, *values = variables
        self._restore()
        self._state.jumps = Jumps()
        for place, value in zip(self._carried, values):
            place.set(value)
        again = self._iteration(count)
        self._after = {place: Seen(place.get()) for place in self._others}
        count += 1
        return [self._limited(again, count), count, *map(self._passed_on, self._carried, values)]

    def _passed_on(self, place: Place, received: Any) -> Any:
        value = place.get()
        if value is Absent.UNDEFINED and place.label in self._state.lost:
            raise MismatchError(self._state.lost[place.label])
        return received if value is Absent.UNDEFINED else value

    def _emit(self, loop: LoopBody, ran: Tensor) -> None:
        last = self._state.jumps
        results = Seen(self._jumps.result), Seen(last.result)
        self._restore()
        merger = Merger(None, loop.graph)
        joined = [self._join(place, merger, ran) for place in self._others]
        joined_jumps = join_jumps(self._jumps, last, results, merger)
        for pair in merger.pairs:
            loop.graph.add_parameter(Spec(pair.first.dtype, pair.shape))
        outputs = emit_while(
            lambda variables: variables[0],
            loop.graph,
            [*loop.initial, *[pair.first for pair in merger.pairs]],
            [*loop.results, *[pair.second for pair in merger.pairs]],
            "while",
        )
        chosen = outputs[len(loop.results) :]
        self._state.jumps = joined_jumps(chosen)
        for place, rebuild in zip(self._others, joined):
            place.set(rebuild(chosen))
        for place, value in zip(self._carried, loop.variables(outputs, after=True)[2:]):
            place.set(value)

    def _join(self, place: Place, merger: Merger, ran: Tensor) -> Rebuild:
        before, after = self._before[place], self._after[place]
        if isinstance(place, Watched):
            if not same_items(before, after.value):
                raise MismatchError(
                    f"`{place.label}` is changed by a loop that depends on a tensor, whose body is "
                    "traced only once. To collect values, use a tf.TensorArray.\n"
                    f"  at {user_line()}"
                )
            return lambda _: before
        if not place.wanted:
            return lambda _: Absent.UNDEFINED
        if before is not Absent.UNDEFINED and before is not None:
            return self._state.join(place, Seen(before), after, merger)
        rebuild = self._state.join(place, Seen(Absent.UNWANTED), after, merger)
        return lambda chosen: _if_the_loop_ran(rebuild(chosen), ran, place.label)


def _if_the_loop_ran(value: Any, ran: Tensor, label: str) -> Any:
    leaves = flatten(value)
    if not any(isinstance(leaf, Tensor) for leaf in leaves):
        return value
    attrs = {"variable": label}
    checked = [
        dispatch(LOOP_RESULT, (x, ran), attrs) if isinstance(x, Tensor) else x for x in leaves
    ]
    return pack([value], checked)
