# SPDX-License-Identifier: Apache-2.0
"""Runs the optimization passes, built in or plugged in, and checks what each returns."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Set
from contextlib import contextmanager
from types import MappingProxyType

from tensorlet.core.errors import AlreadyExistsError, InvalidArgumentError, NotFoundError
from tensorlet.core.shapes import compatible
from tensorlet.core.spec import Spec
from tensorlet.graph.backend.passes import fold_constants, merge_duplicates, prune
from tensorlet.graph.ir.graphdef import GraphDef, Output

Pass = Callable[[GraphDef, Set[str]], GraphDef]
"""Takes a graph and the names of the nodes to preserve, and returns an equivalent graph."""

# Replaced and never changed, so compiled code can tell by identity whether it is current.
passes: Mapping[str, Pass] = MappingProxyType(
    {"prune": prune, "fold_constants": fold_constants, "merge_duplicates": merge_duplicates}
)


def _use(chosen: Mapping[str, Pass]) -> None:
    global passes
    passes = MappingProxyType(dict(chosen))


def list_passes() -> dict[str, Pass]:
    """Returns the passes by name, in the order in which they run."""
    return dict(passes)


def register_pass(name: str, graph_pass: Pass) -> None:
    """Adds a pass after the others. Functions that were already compiled are compiled again."""
    if not callable(graph_pass):
        raise TypeError(f"A pass is a function of (graph, preserve), not {graph_pass!r}")
    if name in passes:
        raise AlreadyExistsError(f"A pass named {name!r} is already registered")
    _use({**passes, name: graph_pass})


def unregister_pass(name: str) -> None:
    if name not in passes:
        raise NotFoundError(f"No pass named {name!r} is registered; there are {list(passes)}")
    _use({key: graph_pass for key, graph_pass in passes.items() if key != name})


@contextmanager
def using_passes(chosen: Mapping[str, Pass]) -> Iterator[None]:
    """Runs only these passes, in every thread, for the length of a `with` block."""
    saved = passes
    _use(chosen)
    try:
        yield
    finally:
        _use(saved)


def nodes_to_preserve(graph: GraphDef) -> frozenset[str]:
    """Returns the names of the feeds, the fetches and the stateful nodes."""
    ends = [output.node for output in (*graph.feeds, *graph.fetches)]
    return frozenset([*ends, *_stateful(graph)])


def optimize(graph: GraphDef) -> GraphDef:
    """Runs each pass. One that breaks its contract is rejected with `InvalidArgumentError`."""
    preserve = nodes_to_preserve(graph)
    chosen = list(passes.items())
    if "prune" in passes:  # Again, for what the others have left unused.
        chosen.append(("prune", passes["prune"]))
    for name, graph_pass in chosen:
        result = graph_pass(graph, preserve)
        fault = next(_faults(graph, result, preserve), None)
        if fault:
            raise InvalidArgumentError(f"The graph pass {name!r} is rejected: it {fault}")
        graph = result
    return graph


def _faults(before: GraphDef, after: GraphDef, preserve: Set[str]) -> Iterator[str]:
    if not isinstance(after, GraphDef):
        yield f"returned {type(after).__name__}, not a GraphDef"
    dropped = preserve - {node.name for node in after.nodes}
    if dropped:
        yield f"dropped nodes that must be preserved: {', '.join(sorted(dropped))}"
    if (after.feeds, after.fetches) != (before.feeds, before.fetches):
        yield "changed the feeds or fetches"
    if _stateful(after, preserve) != _stateful(before, preserve):
        yield "replaced stateful nodes or changed their order"
    made: dict[str, tuple[Spec, ...]] = {}
    for node in after.nodes:
        for source in node.inputs:
            if source.position >= len(made.get(source.node, ())):
                yield f"left {node.name} reading {source}, which no earlier node makes"
        if node.name in made:
            yield f"left two nodes named {node.name}"
        made[node.name] = node.specs
    promised = {node.name: node.specs for node in before.nodes if node.name in preserve}
    for output in (*before.feeds, *before.fetches):
        if not _still_fits(output, promised[output.node], made[output.node]):
            yield f"changed the dtype or shape of {output}"


def _still_fits(output: Output, before: tuple[Spec, ...], after: tuple[Spec, ...]) -> bool:
    if output.position >= len(after):
        return False
    old, new = before[output.position], after[output.position]
    return old.dtype is new.dtype and compatible(old.shape, new.shape)


def _stateful(graph: GraphDef, among: Set[str] | None = None) -> list[str]:
    names = [node.name for node in graph.nodes if node.op.stateful]
    return names if among is None else [name for name in names if name in among]
