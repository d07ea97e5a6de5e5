# SPDX-License-Identifier: Apache-2.0
"""`Graph`: records each op as a node in place of running it, and infers its shapes."""

from __future__ import annotations

import weakref
from collections.abc import Iterator, MutableMapping, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import Any

from tensorlet.autodiff.backward import Entry
from tensorlet.core.context import scoped, thread
from tensorlet.core.errors import InvalidArgumentError, NotFoundError
from tensorlet.core.registry import Differentiable, OpDef
from tensorlet.core.signature import Attrs
from tensorlet.core.spec import Spec
from tensorlet.core.tensor import EagerTensor, Tensor
from tensorlet.graph.ir import drawing
from tensorlet.graph.ir.graphdef import PLACEHOLDER, FunctionDef, GraphDef, Node, Output, assigns
from tensorlet.graph.ir.names import NodeNames
from tensorlet.graph.ir.origin import extend_message, user_line
from tensorlet.graph.tracing.symbolic import Operation, SymbolicTensor
from tensorlet.graph.tracing.variable_creation import VariableCreator
from tensorlet.ops.basic import CONST
from tensorlet.ops.variable import Variable

# Where TensorFlow does not name a node for its op.
_DEFAULT_NAMES = {"AddV2": "Add", "PadV2": "Pad"}


class History:
    """A recorder of everything, from which a graph is differentiated after it was traced."""

    def __init__(self) -> None:
        self.entries: list[Entry] = []
        self.variables: MutableMapping[int, Variable] = weakref.WeakValueDictionary()
        """The variables that were read, by the id of their handles."""
        self.borrowed: frozenset[int] = frozenset()
        """The ids of variables that were passed as arguments, which a trace must not keep alive."""
        self._kept: dict[int, Variable] = {}
        self.has_custom_gradients = False

    def record(
        self, op: Differentiable, inputs: Sequence[Tensor], outputs: Sequence[Tensor], attrs: Attrs
    ) -> None:
        self.entries.append((op, inputs, outputs, attrs))
        self.has_custom_gradients |= op.name == "custom_gradient"

    def tracks(self, tensor: Tensor) -> bool:
        return True

    def variable_accessed(self, variable: Variable) -> None:
        self.variables[id(variable.handle)] = variable
        if id(variable) not in self.borrowed:
            self._kept[id(variable)] = variable


class Graph:
    """Operations in the order in which they were added, and the functions that they call."""

    building_function = False

    def __init__(self) -> None:
        self.finalized = False
        self.history = History()
        self.failure: BaseException | None = None
        """An error that left the graph with half of a branch or loop, even if it was caught."""
        self._operations: dict[str, Operation] = {}
        self._names = NodeNames()
        self._captured: dict[int, tuple[Tensor, SymbolicTensor]] = {}
        self._control_inputs: tuple[Operation, ...] = ()

    @contextmanager
    def as_default(self) -> Iterator[Graph]:
        """Adds the ops of a `with` block to this graph, in this thread."""
        creators = thread.context.variable_creators
        if not self.building_function:
            creators += (VariableCreator("A graph", allowed=True),)
        recorders = (self.history,)
        with scoped(graph=self, recorders=recorders, name_scope="", variable_creators=creators):
            yield self

    @contextmanager
    def control_dependencies(self, control_inputs: Sequence[Any] | None) -> Iterator[None]:
        """Makes a session run these operations whenever it runs one made in the block."""
        outer = self._control_inputs
        operations = [op for each in control_inputs or () for op in self.operations_of(each)]
        self._control_inputs = () if control_inputs is None else (*outer, *operations)
        try:
            yield
        finally:
            self._control_inputs = outer

    def operations_of(self, element: Any) -> list[Operation]:
        """Returns what must run for a tensor or operation; for a variable, its last write."""
        if isinstance(element, Variable):
            return self.assignments_to(element)[-1:]
        operation = getattr(element, "op", element)
        return [operation] if isinstance(operation, Operation) else []

    def assignments_to(self, variable: Variable) -> list[Operation]:
        captured = self._captured.get(id(variable.handle))
        return [op for op in captured[1].consumers() if assigns(op.node_def)] if captured else []

    def finalize(self) -> None:
        """Refuses further operations."""
        self.finalized = True

    def unique_name(self, name: str) -> str:
        return self._names.unique(thread.context.name_scope + name)

    def get_operations(self) -> list[Operation]:
        return list(self._operations.values())

    def operation_count(self) -> int:
        return len(self._operations)

    def last_operation(self) -> Operation:
        return next(reversed(self._operations.values()))

    def get_operation_by_name(self, name: str) -> Operation:
        if name not in self._operations:
            raise KeyError(f"The graph has no operation named {name!r}")
        return self._operations[name]

    def get_tensor_by_name(self, name: str) -> SymbolicTensor:
        operation, _, index = name.rpartition(":")
        if not operation or not index.isdecimal():
            raise ValueError(f"{name!r} is no tensor name; those are like '{name}:0'")
        outputs = self.get_operation_by_name(operation).outputs
        if int(index) >= len(outputs):
            raise KeyError(f"The operation {operation!r} has only {len(outputs)} outputs")
        return outputs[int(index)]

    def as_graph_def(self) -> GraphDef:
        return GraphDef(tuple([op.node_def for op in self._operations.values()]))

    @property
    def library(self) -> dict[str, FunctionDef]:
        """Every function that the graph calls, at any depth, by name."""
        return self.as_graph_def().library()

    def get_function(self, name: str) -> FunctionDef:
        library = self.library
        if name not in library:
            raise NotFoundError(f"The graph has no function {name!r}; it has {sorted(library)}")
        return library[name]

    def to_dot(self) -> str:
        """Returns a drawing of the graph and its library, for Graphviz."""
        return drawing.to_dot(self.as_graph_def())

    def to_mermaid(self) -> str:
        """Returns a drawing of the graph and its library, as a Mermaid flowchart."""
        return drawing.to_mermaid(self.as_graph_def())

    def execute(self, op: OpDef, inputs: Sequence[Tensor], attrs: Attrs, name: str | None) -> Any:
        local = [self.capture(tensor) for tensor in inputs]
        specs = [tensor._known for tensor in local]
        try:
            inferred = op.infer(specs, attrs)
        except (TypeError, ValueError, InvalidArgumentError) as error:
            shown = ", ".join(map(str, specs))
            extend_message(error, f"for op {op.name} with inputs ({shown}), at {user_line()}")
            raise
        name = name or _DEFAULT_NAMES.get(op.name, op.name)
        outputs = self._add(name, op, local, attrs, inferred, thread.context.device)
        return outputs[0] if op.single_output else tuple(outputs)

    def placeholder(self, spec: Spec, name: str) -> SymbolicTensor:
        attrs = {"dtype": spec.dtype, "shape": spec.shape}
        return self._add(name, PLACEHOLDER, (), attrs, (spec,))[0]

    def capture(self, tensor: Tensor) -> SymbolicTensor:
        """Returns this graph's stand-in for a tensor, which may come from outside it."""
        if isinstance(tensor, SymbolicTensor) and tensor.op.graph is self:
            return tensor
        if id(tensor) not in self._captured:
            self._captured[id(tensor)] = tensor, self._bring_in(tensor)
        return self._captured[id(tensor)][1]

    def given_for(self, placeholder: Output) -> Tensor | None:
        """Returns the tensor that a placeholder stands for, if there is one already."""
        return None

    def can_capture(self, tensor: SymbolicTensor) -> bool:
        return tensor.graph is self

    def _bring_in(self, tensor: Tensor) -> SymbolicTensor:
        if isinstance(tensor, SymbolicTensor):
            raise tensor.out_of_scope()
        return self._constant(tensor._array if isinstance(tensor, EagerTensor) else tensor._fetch())

    def _constant(self, value: Any) -> SymbolicTensor:
        return self._add("Const", CONST, (), {"value": value}, (Spec.of(value),))[0]

    def _add(
        self,
        name: str,
        op: OpDef,
        inputs: Sequence[SymbolicTensor],
        attrs: Attrs,
        specs: tuple[Spec, ...],
        placement: Any = None,
    ) -> list[SymbolicTensor]:
        if self.finalized:
            raise RuntimeError("The graph is finalized and cannot be modified")
        sources = tuple([tensor._source for tensor in inputs])
        node = Node(self.unique_name(name), op, sources, dict(attrs), specs, placement, user_line())
        operation = self._operations[node.name] = Operation(self, node, inputs)
        operation.control_inputs = self._control_inputs
        return operation.outputs


def current_graph() -> Graph | None:
    """Returns the graph that this thread's ops go to."""
    graph = thread.context.graph
    return graph if isinstance(graph, Graph) else None


def inside_function() -> bool:
    """Whether a `function` is being traced."""
    graph = current_graph()
    return graph is not None and graph.building_function


def control_dependencies(control_inputs: Sequence[Any] | None) -> AbstractContextManager[None]:
    """Matters only to a `Session`: elsewhere, stateful ops run in program order."""
    graph = current_graph()
    return nullcontext() if graph is None else graph.control_dependencies(control_inputs)
