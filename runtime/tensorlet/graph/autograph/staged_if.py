# SPDX-License-Identifier: Apache-2.0
"""Stages an `if` statement or a conditional expression on a tensor, as a `cond`."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Sequence, Set
from types import CellType
from typing import Any, NamedTuple

from tensorlet.graph.autograph.journal import (
    Journal,
    function_journal,
    is_unshared,
    recording,
    unshared_containers,
)
from tensorlet.graph.autograph.places import Cell, Change, Contents, Place, Wanted
from tensorlet.graph.autograph.reachable import reachable_places
from tensorlet.graph.autograph.state import (
    Block,
    BlockVariables,
    CallState,
    Jumps,
    Seen,
    held_twice,
    join_jumps,
    mark_copy,
    staging,
)
from tensorlet.graph.control_flow.conditional import as_predicate, branch_graphs, emit_if
from tensorlet.graph.control_flow.merging import Absent, Merger, MismatchError
from tensorlet.graph.ir.origin import user_line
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
        self._unshared = {place.key: unshared_containers(place) for place in variables.assigned}
        self._before = {place.key: Change(place, place.get()) for place in variables.assigned}

    def stage(self, test: Any, then: Block, otherwise: Block, check_types: bool = True) -> None:
        with staging():
            predicate, graphs = as_predicate(test), branch_graphs("cond")
            ends = [self._trace(graph, block) for graph, block in zip(graphs, (then, otherwise))]
            merger = Merger(*graphs, check_types=check_types)
            sides = {key: [self._value(key, end) for end in ends] for key in self._before}
            self._check_orders(sides)
            joined = {
                key: self._state.join(self._before[key].place, first, second, merger)
                for key, (first, second) in sides.items()
            }
            results = ends[0].result, ends[1].result
            joined_jumps = join_jumps(ends[0].jumps, ends[1].jumps, results, merger)
            chosen = emit_if(predicate, graphs, merger.pairs, "cond")
            self._state.jumps = joined_jumps(chosen)
            self._assign({key: rebuild(chosen) for key, rebuild in joined.items()}, sides, ends)

    def _assign(
        self, values: dict[Hashable, Any], sides: dict[Hashable, list[Seen]], ends: list[_PathEnd]
    ) -> None:
        """Gives each place its joined value, in which lists and dicts are copies."""
        results = [end.result for end in ends]
        twice = set().union(*map(held_twice, zip(results, *sides.values())))
        born = ends[0].born | ends[1].born
        self._note_copy("the result", self._state.jumps.result, results, born - twice)
        for key, value in values.items():
            place, private = self._before[key].place, self._unshared.get(key, set())
            place.set(value)
            if isinstance(place, Contents):  # Its values are only copies of what it holds.
                private = private | {id(side.value) for side in sides[key]}
            self._note_copy(place.label, value, sides[key], (born | private) - twice)
        function_journal().aliases.accept_changes()

    def _trace(self, graph: FunctionGraph, block: Block) -> _PathEnd:
        """Traces one branch, and puts back what it changed."""
        jumps, journal = self._state.jumps, Journal()
        function_journal().aliases.check(function_journal().lines)
        with graph.tracing(), recording(journal):
            block()
        function_journal().aliases.check(journal.lines)
        journal.forget(journal.initialisers())
        self._unshared = {**journal.unshared, **self._unshared}
        for change in journal.changes():
            self._before.setdefault(change.place.key, change)
        last, self._state.jumps = self._state.jumps, jumps
        values = {key: Seen(place.get()) for key, (place, _) in self._before.items()}
        end = _PathEnd(last, Seen(last.result), values, journal.born, self._abandoned(last))
        for place, before in self._before.values():
            place.set(before)
        function_journal().aliases.accept_changes()
        return end

    def _check_orders(self, sides: dict[Hashable, list[Seen]]) -> None:
        for key, (first, second) in sides.items():
            place, before = self._before[key]
            if isinstance(place, Contents) and type(first.value) is type(second.value) is dict:
                orders = [[x for x in side.value if x in before] for side in (first, second)]
                if first.value.keys() == second.value.keys() and orders[0] != orders[1]:
                    raise MismatchError(
                        f"A tensor decides the order of the keys of `{place.label}`.\n"
                        f"  at {user_line()}"
                    )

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

    def _note_copy(self, label: str, value: Any, sides: Sequence[Seen], private: Set[int]) -> None:
        """Joining two lists or dicts makes a third, which matters if others hold the first two."""
        originals = [side.value for side in sides]
        mark_copy(value, originals)
        function_journal().aliases.freeze(label, value, originals, private)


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
