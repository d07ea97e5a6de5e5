# SPDX-License-Identifier: Apache-2.0
"""Stages an `if` statement or a conditional expression on a tensor, as a `cond`."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Sequence
from types import CellType
from typing import Any, NamedTuple

from tensorlet.graph.autograph.journal import (
    Journal,
    function_journal,
    is_unshared,
    mark_born,
    recording,
)
from tensorlet.graph.autograph.places import Cell, Change, Place, Wanted
from tensorlet.graph.autograph.reachable import reachable_places
from tensorlet.graph.autograph.state import (
    Block,
    BlockVariables,
    CallState,
    Jumps,
    Seen,
    join_jumps,
    staging,
)
from tensorlet.graph.control_flow.conditional import as_predicate, branch_graphs, emit_if
from tensorlet.graph.control_flow.merging import Absent, Merger
from tensorlet.graph.tracing.function_graph import FunctionGraph


class _PathEnd(NamedTuple):
    """How one branch leaves things."""

    jumps: Jumps
    result: Seen
    values: dict[Hashable, Seen]
    """By the key of its place, each value that the branch may have changed."""
    born: set[int]
    abandoned: set[int]
    """The ids of objects that nothing can read after this branch, which has returned."""


class _StagedIf:
    def __init__(self, state: CallState, variables: BlockVariables) -> None:
        self._state = state
        # Counted first, since holding a value here adds a reference to it.
        self._private = {id(place.get()) for place in variables.private if is_unshared(place)}
        self._unshared = {place.key for place in variables.assigned if is_unshared(place)}
        self._before = {place.key: Change(place, place.get()) for place in variables.assigned}

    def stage(self, test: Any, then: Block, otherwise: Block, check_types: bool = True) -> None:
        with staging():
            predicate, graphs = as_predicate(test), branch_graphs("cond")
            ends = [self._trace(graph, block) for graph, block in zip(graphs, (then, otherwise))]
            merger = Merger(*graphs, check_types=check_types)
            sides = {key: [self._value(key, end) for end in ends] for key in self._before}
            joined = {
                key: self._state.join(self._before[key].place, first, second, merger)
                for key, (first, second) in sides.items()
            }
            results = ends[0].result, ends[1].result
            joined_jumps = join_jumps(ends[0].jumps, ends[1].jumps, results, merger)
            chosen = emit_if(predicate, graphs, merger.pairs, "cond")
            self._state.jumps = joined_jumps(chosen)
            self._note_copy("the result", self._state.jumps.result, results, ends)
            for key, rebuild in joined.items():
                place, before = self._before[key]
                value = rebuild(chosen)
                place.set(value)
                if place.get() is value:
                    own = before if key in self._unshared else None
                    self._note_copy(place.label, value, sides[key], ends, own)
            function_journal().aliases.accept_changes()

    def _trace(self, graph: FunctionGraph, block: Block) -> _PathEnd:
        """Traces one branch, and puts back what it changed."""
        jumps, journal = self._state.jumps, Journal()
        function_journal().aliases.check(function_journal().lines)
        with graph.tracing(), recording(journal):
            block()
        function_journal().aliases.check(journal.lines)
        journal.forget(journal.initialisers())
        self._unshared |= journal.unshared
        for change in journal.changes():
            self._before.setdefault(change.place.key, change)
        last, self._state.jumps = self._state.jumps, jumps
        values = {key: Seen(place.get()) for key, (place, _) in self._before.items()}
        end = _PathEnd(last, Seen(last.result), values, journal.born, self._abandoned(last))
        for place, before in self._before.values():
            place.set(before)
        function_journal().aliases.accept_changes()
        return end

    def _abandoned(self, jumps: Jumps) -> set[int]:
        if jumps.returned is not True or not self._private:
            return set()
        places = [place for place, _ in self._before.values()]
        kept = [x.get() for x in places if Wanted.AFTER_RETURN in x.wanted and not self._owns(x)]
        escaped = {id(place.owner) for place in reachable_places([jumps.result, kept], "")}
        return self._private - escaped

    def _owns(self, place: Place) -> bool:
        return id(place.owner) in self._private

    def _value(self, key: Hashable, end: _PathEnd) -> Seen:
        place, before = self._before[key]
        if not place.wanted & end.jumps.may_read() or id(place.owner) in end.abandoned:
            return Seen(Absent.UNWANTED)
        return end.values.get(key) or Seen(before, end.values)

    def _note_copy(
        self, label: str, value: Any, sides: Sequence[Seen], ends: list[_PathEnd], own: Any = None
    ) -> None:
        """Joining two lists or dicts makes a third, which matters if others hold the first two."""
        if isinstance(value, (list, dict, tuple)) and all(value is not x.value for x in sides):
            mark_born(value)
            older = [side.value for side, end in zip(sides, ends) if id(side.value) not in end.born]
            function_journal().aliases.freeze(label, value, [x for x in older if x is not own])


def stage_if(
    state: CallState, test: Any, then: Block, otherwise: Block, variables: BlockVariables
) -> None:
    """Traces both blocks, and leaves in each place that they change the value that `test` picks."""
    _StagedIf(state, variables).stage(test, then, otherwise)


def stage_expression(test: Any, then: Callable[[], Any], otherwise: Callable[[], Any]) -> Any:
    """Returns `then()` or `otherwise()`, as the tensor `test` will decide."""
    result = Cell("the value of this expression", CellType())
    staged = _StagedIf(CallState(), BlockVariables([result]))
    staged.stage(test, lambda: result.set(then()), lambda: result.set(otherwise()), False)
    return result.get()
