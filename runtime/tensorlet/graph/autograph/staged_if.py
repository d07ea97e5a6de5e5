# SPDX-License-Identifier: Apache-2.0
"""An `if` statement on a tensor, as a `cond`."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

from tensorlet.graph.autograph.places import Place
from tensorlet.graph.autograph.state import Block, Jumps, Seen, State, join_jumps, staging
from tensorlet.graph.control_flow.conditional import as_predicate, branch_graphs, emit_if
from tensorlet.graph.control_flow.merging import Absent, Merger


class _End(NamedTuple):
    """How a path leaves things."""

    jumps: Jumps
    result: Seen
    values: list[Seen]


def stage_if(
    state: State, test: Any, then: Block, otherwise: Block, places: Sequence[Place]
) -> None:
    with staging():
        predicate = as_predicate(test)
        graphs, ends = branch_graphs("cond"), []
        jumps, before = state.jumps, [place.get() for place in places]
        for graph, block in zip(graphs, (then, otherwise)):
            with graph.tracing():
                block()
            ends.append(_end(state.jumps, places))
            state.jumps = jumps
            for place, value in zip(places, before):
                place.set(value)

        first, second = ends
        merger = Merger(*graphs)
        joined = [state.join(*each, merger) for each in zip(places, first.values, second.values)]
        joined_jumps = join_jumps(first.jumps, second.jumps, (first.result, second.result), merger)
        chosen = emit_if(predicate, graphs, merger.pairs, "cond")
        state.jumps = joined_jumps(chosen)
        for place, rebuild in zip(places, joined):
            place.set(rebuild(chosen))


def _end(jumps: Jumps, places: Sequence[Place]) -> _End:
    may_read = jumps.may_read()
    values = [place.get() if place.wanted & may_read else Absent.UNWANTED for place in places]
    return _End(jumps, Seen(jumps.result), list(map(Seen, values)))
