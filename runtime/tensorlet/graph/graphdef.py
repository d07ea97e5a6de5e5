# SPDX-License-Identifier: Apache-2.0
"""A graph as plain immutable data: what passes rewrite, the compiler reads and workers receive."""

from __future__ import annotations

import enum
from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

from tensorlet.core.context import Attrs
from tensorlet.core.dtypes import DType
from tensorlet.core.registry import OpDef, define
from tensorlet.core.shapes import Dims
from tensorlet.core.spec import Spec
from tensorlet.graph.origin import Origin

if TYPE_CHECKING:
    from tensorlet.graph.definition import FunctionDef


@define(
    "Placeholder",
    [],
    lambda dtype, shape: Spec(dtype, shape),
    attrs={"dtype": "type", "shape": "shape"},
    differentiable=False,
)
def PLACEHOLDER(dtype: DType, shape: Dims) -> None:
    raise ValueError("a placeholder has no value until it is fed")


class Keep(enum.Enum):
    """Which of its intermediate values a function returns, in a frame, for its gradient."""

    NOTHING = enum.auto()
    SAVED = enum.auto()  # Those that the gradients traced so far read.
    ALL = enum.auto()


class Output(NamedTuple):
    """One output of a node."""

    node: str
    position: int = 0

    def __str__(self) -> str:
        return f"{self.node}:{self.position}"


class Node(NamedTuple):
    """One application of an op. `_replace` gives a changed copy."""

    name: str
    op: OpDef
    inputs: tuple[Output, ...]
    attrs: Attrs
    specs: tuple[Spec, ...]
    """What is known of each output."""
    placement: Any = None
    """The device in whose scope the node was made."""
    origin: Origin | None = None

    @property
    def type(self) -> str:
        return self.op.name

    @property
    def device(self) -> str:
        return "" if self.placement is None else str(self.placement.name)

    @property
    def is_placed(self) -> bool:
        """Whether something other than this process's numpy must run the node."""
        return self.placement is not None and not getattr(self.placement, "is_local", False)

    @property
    def outputs(self) -> list[Output]:
        return [Output(self.name, position) for position in range(len(self.specs))]

    @property
    def functions(self) -> dict[str, FunctionDef]:
        """The attributes that are functions, such as the branches of an `If`."""
        declared = self.op.attrs
        return {key: self.attrs[key] for key in declared if declared[key].type == "func"}

    def rewired(self, replacements: Mapping[Output, Output]) -> Node:
        """This node, reading the replacement of each input that has one."""
        inputs = tuple([replacements.get(source, source) for source in self.inputs])
        return self if inputs == self.inputs else self._replace(inputs=inputs)


class NodeDef(NamedTuple):
    """A node in plain strings, under the names of TensorFlow's protocol buffer."""

    name: str
    op: str
    input: list[str]
    device: str


class GraphDef(NamedTuple):
    """Nodes in the order in which they run, fed at some outputs and read at others."""

    nodes: tuple[Node, ...]
    feeds: tuple[Output, ...] = ()
    fetches: tuple[Output, ...] = ()

    @property
    def node(self) -> list[NodeDef]:
        return [
            NodeDef(x.name, x.type, [str(i) if i.position else i.node for i in x.inputs], x.device)
            for x in self.nodes
        ]

    def __str__(self) -> str:
        return "\n".join(
            f"{x.name} = {x.op}({', '.join(x.input)}) {x.device}".strip() for x in self.node
        )

    def with_nodes(self, nodes: Iterable[Node]) -> GraphDef:
        return self._replace(nodes=tuple(nodes))

    def specs(self) -> dict[Output, Spec]:
        return {out: spec for node in self.nodes for out, spec in zip(node.outputs, node.specs)}

    def library(self) -> dict[str, FunctionDef]:
        """Every function that the nodes call, at any depth, by name."""
        found: dict[str, FunctionDef] = {}
        pending = [self]
        while pending:
            for node in pending.pop().nodes:
                for function in node.functions.values():
                    if function.name not in found:
                        found[function.name] = function
                        pending.append(function.graph_def)
        return found


def needed_by(nodes: Sequence[Node], roots: Iterable[str]) -> list[Node]:
    """The named nodes and all that they depend on, in their present order."""
    needed = set(roots)
    kept = []
    for node in reversed(nodes):
        if node.name in needed:
            kept.append(node)
            needed.update([source.node for source in node.inputs])
    return kept[::-1]


class Names:
    """Makes names unique as TensorFlow does: `x`, `x_1`, `x_2`, whatever the letter case."""

    def __init__(self, taken: Iterable[str] = ()) -> None:
        self._next_suffix = {name.lower(): 1 for name in taken}

    def unique(self, wanted: str) -> str:
        name, base = wanted, wanted.lower()
        while name.lower() in self._next_suffix:
            name = f"{wanted}_{self._next_suffix[base]}"
            self._next_suffix[base] += 1
        self._next_suffix[name.lower()] = 1
        return name
