# SPDX-License-Identifier: Apache-2.0
"""Refuses a trace whose effects on Python objects would make later calls differ from eager ones.

The Python body runs once, and the graph on every call. That is harmless for a flag or a count of
traces. It is not if the body changes an argument, or leaves a tensor for the next call to read.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

from tensorlet.graph.autograph.journal import FunctionJournal
from tensorlet.graph.autograph.places import Change, Contents
from tensorlet.graph.autograph.state import traced_leaves
from tensorlet.graph.control_flow.merging import same_constant
from tensorlet.graph.ir.comparison import same_computation
from tensorlet.graph.ir.graphdef import GraphDef
from tensorlet.graph.ir.origin import user_line

Retrace = Callable[[FunctionJournal], GraphDef]


def containers_in(arguments: Mapping[str, Any]) -> Iterator[tuple[str, Change]]:
    """Yields each list and dict among the arguments with its contents, by the argument's name."""
    pending = list(arguments.items())
    while pending:
        name, value = pending.pop()
        if isinstance(value, (list, dict)):
            place = Contents(name, value)
            yield name, Change(place, place.get())
        if isinstance(value, (list, tuple, dict)):
            pending += [(name, x) for x in (value.values() if isinstance(value, dict) else value)]


def check_unchanged(containers: Sequence[tuple[str, Change]]) -> None:
    """Refuses a change to a list or dict argument: the function is traced on a copy of it."""
    for name, (place, before) in containers:
        if any(place.changes_since(before)):
            raise ValueError(
                f"A tf.function should not modify its Python input arguments, but this one changes "
                f"`{name}`. Change a copy, and return that.\n  called at {user_line()}"
            )


def check_next_call(
    journal: FunctionJournal, arguments: Sequence[Any], graph: GraphDef, retrace: Retrace
) -> None:
    """Traces again in the state that the first trace left, if that could change the graph."""
    given = {id(part) for each in arguments for part in (each, *_attributes(each))}
    changes = journal.changes()
    leaks = [change for change in changes if _has_new_tensor(change)]
    of_arguments = [x for x in changes if id(x.place.owner) in given and not _has_new_tensor(x)]
    if not leaks and not of_arguments:
        return
    probe, cause = FunctionJournal(journal.converts, is_probe=True), None
    try:
        is_same = same_computation(graph, retrace(probe))
    except Exception as error:
        is_same, cause = False, error
    repeated = {x.place.key for x in probe.changes() if not same_constant(x.before, x.place.get())}
    advancing = [change for change in of_arguments if change.place.key in repeated]
    for place, before in probe.changes():
        place.set(before)
    if advancing or not is_same:
        for place, before in changes:
            place.set(before)
        raise _refusal(journal, advancing or leaks or of_arguments) from cause


def _attributes(value: Any) -> Sequence[Any]:
    return list(getattr(value, "__dict__", {}).values())


def _has_new_tensor(change: Change) -> bool:
    old = set(map(id, traced_leaves(change.before)))
    return any(id(leaf) not in old for leaf in traced_leaves(change.place.get()))


def _refusal(journal: FunctionJournal, changes: Sequence[Change]) -> ValueError:
    places = [place for place, _ in changes]
    lines = [f"\n  `{x.label}` is changed at {journal.lines[id(x.owner)]}" for x in places]
    return ValueError(
        "This function changes Python state that its next call depends on, but its body runs only "
        f"while it is traced. Keep that state in a tf.Variable, or return it.{''.join(lines)}"
    )
