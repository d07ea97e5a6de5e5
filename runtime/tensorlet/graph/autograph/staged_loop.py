# SPDX-License-Identifier: Apache-2.0
"""Stages a `while` or `for` statement on tensors, as a `while_loop`.

A place that an iteration may read from the one before is *carried*: it becomes a loop variable.
Any other that is wanted afterwards is only a result, and is joined with its first value, as after
an `if`. Which places the body changes shows only when it runs, so it is traced again whenever it
turns out to change one more.
"""

from __future__ import annotations

from collections.abc import Callable, Hashable, Sequence
from typing import Any

from tensorlet.core.convert import as_tensor
from tensorlet.core.shapes import TensorShape
from tensorlet.core.spec import Spec
from tensorlet.core.tensor import Tensor
from tensorlet.graph.autograph.journal import (
    Journal,
    function_journal,
    recording,
    unshared_containers,
)
from tensorlet.graph.autograph.loop_options import LoopOptions
from tensorlet.graph.autograph.loop_results import if_the_loop_ran
from tensorlet.graph.autograph.places import (
    Attribute,
    Change,
    Contents,
    Elements,
    Place,
    Wanted,
    items_of,
)
from tensorlet.graph.autograph.state import (
    BlockVariables,
    CallState,
    Jumps,
    Seen,
    held_twice,
    is_stale,
    join_jumps,
    mark_copy,
    staging,
    traced_leaves,
)
from tensorlet.graph.control_flow.conditional import truth
from tensorlet.graph.control_flow.loop_body import LoopBody
from tensorlet.graph.control_flow.loops import emit_while
from tensorlet.graph.control_flow.merging import Absent, Merger, MismatchError, Rebuild
from tensorlet.graph.control_flow.structures import flatten
from tensorlet.graph.ir.comparison import same_computation
from tensorlet.graph.ir.origin import user_line
from tensorlet.ops.basic import cast

Iteration = Callable[[Any], Any]
"""Runs the body, given the number of iterations so far, and says whether to run it again."""


class StagedLoop:
    def __init__(
        self,
        state: CallState,
        variables: BlockVariables,
        iteration: Iteration,
        options: LoopOptions,
    ) -> None:
        self._state, self._iteration, self._options = state, iteration, options
        self._jumps = state.jumps
        self._unshared = {place.key: unshared_containers(place) for place in variables.assigned}
        self._before = {place.key: Change(place, place.get()) for place in variables.assigned}
        self._carried: list[Change] = []
        self._after: dict[Hashable, Seen] = {}
        self._left_over: list[Change] = []
        self._born: set[int] = set()

    def stage(self, first: Any) -> None:
        """Adds the loop to the graph. `first` says whether to run the first iteration."""
        with staging():
            function_journal().aliases.check(function_journal().lines)
            count = as_tensor(0)
            ran = self._limited(first, count)
            loop = self._trace_loop(ran, count)
            while len(self._carried) != len(list(filter(_is_carried, self._before.values()))):
                loop = self._trace_loop(ran, count)
            self._emit(self._without_hidden_reads(loop, ran, count), ran)

    def _trace_loop(self, ran: Tensor, count: Tensor) -> LoopBody:
        self._carried = list(filter(_is_carried, self._before.values()))
        variables = [(f"`{x.label}`", _first_value(x, before)) for x, before in self._carried]
        declared = {id(x): TensorShape(shape) for x, shape in self._options.shape_invariants}
        invariants = [declared.get(id(leaf)) for leaf in flatten([x for _, x in variables])]
        loop = LoopBody(
            "while", [("again", ran), ("count", count), *variables], [None, None, *invariants]
        )
        loop.trace(self._trace_iteration)
        return loop

    def _without_hidden_reads(self, loop: LoopBody, ran: Tensor, count: Tensor) -> LoopBody:
        """Checks that the body ignores what it left in the places that could not be carried.

        It is traced once more with those values in place, and must give the same graph.
        """
        self._left_over = [
            Change(place, self._after[key].value)
            for key, (place, before) in self._before.items()
            if _may_be_read(place) and not _is_carried(Change(place, before))
            if self._after[key].value is not before
        ]
        if not self._left_over:
            return loop
        try:
            again = self._trace_loop(ran, count)
            if same_computation(loop.graph.as_graph_def(), again.graph.as_graph_def()):
                return again
        except (TypeError, ValueError):
            pass  # The body has read a tensor of the earlier trace.
        labels = " or ".join(f"`{place.label}`" for place, _ in self._left_over)
        raise MismatchError(
            f"{labels} has no tensor before the loop, but an iteration reads what the one before "
            f"left there. Give it a first value of the same dtype and shape.\n  at {user_line()}"
        )

    def _limited(self, again: Any, count: Tensor) -> Tensor:
        limit = self._options.maximum_iterations
        return truth(again) if limit is None else truth(again) & (count < cast(limit, count.dtype))

    def _trace_iteration(self, variables: list[Any]) -> list[Any]:
        _, count, *values = variables
        self._state.jumps = Jumps()
        carried = [place for place, _ in self._carried]
        for place, value in [*zip(carried, values), *self._left_over]:
            place.set(value)
        journal, aliases = Journal(), function_journal().aliases
        aliases.accept_changes()
        if not all(self._is_private(*change) for change in self._carried):
            for (place, before), value in zip(self._carried, values):  # The body may swap them.
                aliases.freeze(place.label, value, [before], set())
        try:
            with recording(journal):
                mark_copy(values, [])
                again = self._iteration(count)
            aliases.check(journal.lines)
            self._add_places(journal)
            self._after = {key: Seen(place.get()) for key, (place, _) in self._before.items()}
            passed_on = list(map(self._passed_on, carried, values))
            self._born = journal.born
        finally:
            for place, value in [*journal.changes(), *self._before.values()]:
                place.set(value)
        count += 1
        return [self._limited(again, count), count, *passed_on]

    def _private(self, place: Place) -> set[int]:
        return self._unshared.get(place.key) or self._unshared.get(id(place.owner), set())

    def _is_private(self, place: Place, before: Any) -> bool:
        """Whether nothing else refers to the lists and dicts in a loop variable's first value."""
        parts = items_of(before).values()
        is_own = not isinstance(before, (list, dict)) or id(before) in self._private(place)
        return is_own and all(self._is_private(place, part) for part in parts)

    def _add_places(self, journal: Journal) -> None:
        journal.forget(journal.initialisers())
        self._unshared = {**journal.unshared, **self._unshared}
        for change in journal.changes():
            place, parts = change.place, None
            if isinstance(place, Contents):
                parts = place.changed_items(change.before)
            elif not isinstance(place, Elements):
                parts = [change]
            if parts is None:
                raise MismatchError(
                    f"`{place.label}` is changed by a loop that depends on a tensor, whose body is "
                    "traced only once. To collect values, use a tf.TensorArray.\n"
                    f"  changed at {journal.lines[id(place.owner)]}\n  in the loop at {user_line()}"
                )
            for part in parts:
                self._before.setdefault(part.place.key, part)

    def _passed_on(self, place: Place, received: Any) -> Any:
        value = place.get()
        if value is Absent.UNDEFINED and place.label in self._state.lost:
            raise MismatchError(self._state.lost[place.label])
        is_deleted = value is Absent.UNDEFINED and Wanted.BY_OTHERS not in place.wanted
        return received if is_deleted else value

    def _emit(self, loop: LoopBody, ran: Tensor) -> None:
        last = self._state.jumps
        merger = Merger(None, loop.graph)
        others = [change for change in self._before.values() if not _is_carried(change)]
        joined = [self._join(place, before, merger, ran) for place, before in others]
        results = Seen(self._jumps.result), Seen(last.result)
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
        values = [rebuild(chosen) for rebuild in joined] + loop.variables(outputs, after=True)[2:]
        self._assign([*others, *self._carried], values)

    def _assign(self, changes: Sequence[Change], values: Sequence[Any]) -> None:
        """Gives each place its value after the loop, in which lists and dicts are copies."""
        aliases = function_journal().aliases
        twice = held_twice(self._after[place.key] for place, _ in changes if place.wanted)
        for (place, before), value in zip(changes, values):
            place.set(value)
            originals = before, self._after[place.key].value
            mark_copy(value, originals)
            aliases.freeze(
                place.label, value, originals, (self._private(place) | self._born) - twice
            )
        aliases.accept_changes()

    def _join(self, place: Place, before: Any, merger: Merger, ran: Tensor) -> Rebuild:
        after = self._after[place.key]
        if not place.wanted:
            return lambda _: Absent.UNDEFINED
        if after.value is before or not _has_no_value(_first_value(place, before)):
            return self._state.join(place, Seen(before), after, merger)
        rebuild = self._state.join(place, Seen(Absent.UNWANTED), after, merger)
        was_none = _first_value(place, before) is None
        return lambda chosen: if_the_loop_ran(rebuild(chosen), ran, place.label, was_none)


def _first_value(place: Place, before: Any) -> Any:
    """Returns a place's value before the loop. A missing attribute starts from its class's."""
    return (
        place.default() if isinstance(place, Attribute) and before is Absent.UNDEFINED else before
    )


def _has_no_value(value: Any) -> bool:
    return value is None or value is Absent.UNDEFINED or any(map(is_stale, traced_leaves(value)))


def _may_be_read(place: Place) -> bool:
    """Whether an iteration can look at a place and not fail if it holds nothing."""
    return Wanted.BY_OTHERS in place.wanted


def _is_carried(change: Change) -> bool:
    place, before = change
    if _may_be_read(place):
        return not _has_no_value(_first_value(place, before))
    return Wanted.ON_ENTRY in place.wanted and before is not Absent.UNDEFINED
