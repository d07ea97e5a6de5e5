# SPDX-License-Identifier: Apache-2.0
"""Guards the objects of which a tensor decides whether they are one and the same.

After `chosen = first if x > 0 else second`, `chosen` is a third list whose items come out of a
`cond`. In Python a write to it would show in `first` or `second`. Here it cannot, so from then on
none of the three may change. A choice between variables is likewise only a copy of a value.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence, Set
from typing import Any

from tensorlet.graph.autograph.places import Change, items_of
from tensorlet.graph.autograph.reachable import contents_of
from tensorlet.graph.ir.graphdef import PLACEHOLDER
from tensorlet.graph.ir.origin import Origin, user_line
from tensorlet.graph.tracing.graph import Graph
from tensorlet.graph.tracing.symbolic import SymbolicTensor
from tensorlet.ops.variable import Variable


class Aliases:
    def __init__(self) -> None:
        self._frozen: list[tuple[Change, Origin]] = []
        self._read_early: list[tuple[str, SymbolicTensor, Variable]] = []

    def freeze(self, label: str, copy: Any, originals: Sequence[Any], private: Set[int]) -> None:
        """Notes that `copy` stands for one of `originals`, and likewise for what they hold.

        Nothing else refers to the objects whose ids are in `private`, so those do not matter.
        """
        others = [each for each in originals if each is not copy]
        shared = [contents_of(each, label) for each in others if id(each) not in private]
        if any(shared):
            places = filter(None, [contents_of(copy, label), *shared])
            self._frozen += [(Change(place, place.get()), user_line()) for place in places]
        if isinstance(copy, SymbolicTensor) and all(map(_may_be_a_variable, others)):
            self._read_early += [(label, copy, x) for x in others if isinstance(x, Variable)]
        parts = list(filter(None, map(items_of, others)))
        for index, item in items_of(copy).items() if parts else ():
            self.freeze(f"{label}[{index!r}]", item, [part.get(index) for part in parts], private)

    def check(self, lines: Mapping[int, Origin]) -> None:
        """Raises if a container has changed. `lines` says where, by its id, if that is known."""
        for (place, before), statement in self._frozen:
            if any(place.changes_since(before)):
                line = lines.get(id(place.owner))
                raise ValueError(
                    f"A tensor decides which {type(place.owner).__name__} `{place.label}` is, so "
                    f"none of the candidates may change afterwards. Change a copy.\n"
                    f"  chosen at {statement}" + (f"\n  changed at {line}" if line else "")
                )

    def accept_changes(self) -> None:
        """Is called when AutoGraph itself has put back or joined what containers hold."""
        self._frozen = [(Change(x.place, x.place.get()), line) for x, line in self._frozen]

    def check_variables(self) -> None:
        """Raises if a finished graph uses a chosen variable's value after assigning to it."""
        for label, tensor, variable in self._read_early:
            graph = tensor.graph
            assert isinstance(graph, Graph)
            order = {op.name: number for number, op in enumerate(graph.get_operations())}
            last_use = max((order[op.name] for op in tensor.consumers()), default=0)
            for assignment in graph.assignments_to(variable):
                if order[tensor.op.name] < order[assignment.name] < last_use:
                    raise ValueError(
                        f"A tensor decides which variable `{label}` is, so it holds the value "
                        "from that moment, and misses a later assignment. Choose after assigning."
                        f"\n  chosen at {tensor.op.node_def.origin}"
                        f"\n  assigned at {assignment.node_def.origin}"
                    )


def _may_be_a_variable(value: Any) -> bool:
    """In a loop's body, a variable that the loop moves between its names is a placeholder."""
    is_placeholder = isinstance(value, SymbolicTensor) and value.op.op_def is PLACEHOLDER
    return is_placeholder or isinstance(value, Variable)
