# SPDX-License-Identifier: Apache-2.0
"""A graph as plain immutable data: what passes rewrite, the compiler reads and workers receive."""

from __future__ import annotations

import enum
import functools
import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from tensorlet.core.dtypes import DType
from tensorlet.core.registry import OpDef, define
from tensorlet.core.shapes import Dims
from tensorlet.core.signature import Attrs
from tensorlet.core.spec import Spec
from tensorlet.graph.ir.origin import Origin
from tensorlet.ops.resource import READ_VARIABLE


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
    """Which of its intermediate values a function returns for its gradient.

    They come back together in a *frame*, the last output of every call, branch and loop.
    """

    NOTHING = enum.auto()  # No gradient will be asked for.
    SAVED = enum.auto()  # Those that the gradients traced so far read.
    ALL = enum.auto()  # All that any gradient could read.

    __hash__ = object.__hash__  # Each call looks one up, and an enum's own hash runs in Python.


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
        """Returns a copy of this node that reads the replacement of each input that has one."""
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
        """Returns every function that the nodes call, at any depth, by name."""
        found: dict[str, FunctionDef] = {}
        pending = [self]
        while pending:
            for node in pending.pop().nodes:
                for function in node.functions.values():
                    if function.name not in found:
                        found[function.name] = function
                        pending.append(function.graph_def)
        return found


class FunctionDef:
    """A traced function. It holds no captured tensor, so it can be sent to a worker.

    `slots` numbers the function's intermediate values. A gradient may read those whose numbers are
    in `readable`, and the gradients traced so far read those in `saved`. With `jit_compile`, XLA
    compiles it.
    """

    def __init__(
        self,
        name: str,
        graph_def: GraphDef,
        slots: Mapping[int, Output] | None = None,
        readable: Sequence[int] = (),
        jit_compile: bool = False,
    ) -> None:
        self.name = name
        self.graph_def = graph_def
        self.slots = slots or {}
        self.jit_compile = jit_compile
        self.readable = readable
        self.saved: set[int] = set()
        nodes = graph_def.nodes
        called = [function for node in nodes for function in node.functions.values()]
        self.stateful = any(node.op.stateful for node in nodes)
        self.is_placed: bool = any(x.is_placed for x in nodes) or any(x.is_placed for x in called)
        self.assigns: bool = any(map(assigns, nodes))
        self.cache: dict[object, Any] = {}
        """Where back ends keep what they have compiled. It is not copied or sent."""

    @functools.cached_property
    def label(self) -> str:
        """The Python function's name, which its traces and their gradients share."""
        return re.sub(r"(_grad)*_\d+$", "", self.name)

    @functools.cached_property
    def family(self) -> list[FunctionDef]:
        """This function, and every function that it calls."""
        return [self, *self.graph_def.library().values()]

    def with_frame(self, keep: Keep) -> tuple[GraphDef, dict[int, int]]:
        """Returns the graph with the kept values as extra fetches, and each slot's place there."""
        kept = {Keep.NOTHING: (), Keep.SAVED: sorted(self.saved), Keep.ALL: self.readable}
        fetches = (*self.graph_def.fetches, *[self.slots[slot] for slot in kept[keep]])
        positions = {slot: position for position, slot in enumerate(kept[keep])}
        return self.graph_def._replace(fetches=fetches), positions

    def __reduce__(self) -> tuple[Any, ...]:
        parts = self.name, self.graph_def, self.slots, self.readable, self.jit_compile
        return FunctionDef, parts, {"saved": self.saved}

    def __repr__(self) -> str:
        return f"<FunctionDef {self.name}>"


def assigns(node: Node) -> bool:
    """Whether a node may change a variable."""
    if any(declared.type == "resource" for declared in node.op.inputs):
        return node.op is not READ_VARIABLE
    return any(function.assigns for function in node.functions.values())


def needed_by(nodes: Sequence[Node], roots: Iterable[str]) -> list[Node]:
    """Returns the named nodes and all that they depend on, in their present order."""
    needed = set(roots)
    kept = []
    for node in reversed(nodes):
        if node.name in needed:
            kept.append(node)
            needed.update([source.node for source in node.inputs])
    return kept[::-1]
