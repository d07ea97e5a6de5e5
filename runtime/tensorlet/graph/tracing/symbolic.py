# SPDX-License-Identifier: Apache-2.0
"""The operations and tensors of a graph, as users hold them."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any, NoReturn, Protocol

from tensorlet.core.context import Tracer, scoped
from tensorlet.core.dtypes import Array
from tensorlet.core.errors import InaccessibleTensorError, OperatorNotAllowedInGraphError
from tensorlet.core.registry import OpDef
from tensorlet.core.shapes import TensorShape
from tensorlet.core.signature import Attrs
from tensorlet.core.spec import Spec
from tensorlet.core.tensor import Tensor
from tensorlet.graph.backend.constants import evaluate
from tensorlet.graph.ir.graphdef import GraphDef, Node, Output
from tensorlet.graph.ir.origin import user_frame, user_line
from tensorlet.graph.tracing.unconverted import why_not_converted
from tensorlet.ops.basic import ensure_shape


class OwningGraph(Tracer, Protocol):
    """What operations and tensors need of the `Graph` that they belong to."""

    building_function: bool
    finalized: bool

    def get_operations(self) -> list[Operation]: ...

    def get_operation_by_name(self, name: str) -> Operation: ...

    def as_graph_def(self) -> GraphDef: ...

    def capture(self, tensor: Tensor) -> SymbolicTensor: ...

    def given_for(self, placeholder: Output) -> Tensor | None: ...


class _OutOfScopeError(InaccessibleTensorError, TypeError):
    """TensorFlow raises either class for this."""


class Operation:
    """A node of a `Graph`."""

    __slots__ = ("control_inputs", "graph", "inputs", "node_def", "outputs")

    def __init__(self, graph: OwningGraph, node: Node, inputs: Sequence[SymbolicTensor]) -> None:
        self.graph = graph
        self.node_def = node
        self.inputs = tuple(inputs)
        self.outputs = [SymbolicTensor(self, index, spec) for index, spec in enumerate(node.specs)]
        self.control_inputs: Sequence[Operation] = ()

    @property
    def name(self) -> str:
        return self.node_def.name

    @property
    def type(self) -> str:
        return self.node_def.type

    @property
    def device(self) -> str:
        return self.node_def.device

    @property
    def op_def(self) -> OpDef:
        return self.node_def.op

    def get_attr(self, name: str) -> Any:
        """Returns an attribute, or the dtype of one of the op's type variables, such as `T`."""
        op, attrs = self.op_def, self.node_def.attrs
        if name in attrs:
            is_shape = name in op.attrs and op.attrs[name].type == "shape"
            return TensorShape(attrs[name]) if is_shape else attrs[name]
        lengths = op.input_lengths(len(self.inputs), attrs)
        declared = [each for each in op.inputs for _ in range(lengths[each.name])]
        for each, tensor in zip(declared, self.inputs):
            if name in (each.type, each.length):
                return tensor.dtype if name == each.type else lengths[each.name]
        if name in ("T", "dtype") and self.outputs:
            return self.outputs[0].dtype
        raise ValueError(f"Operation {self.name!r} has no attr named {name!r}")

    def __repr__(self) -> str:
        return f"<tf.Operation {self.name!r} type={self.type}>"


class SymbolicTensor(Tensor):
    """An output of an operation. It has a dtype and a static shape, but no value."""

    __slots__ = ("_known", "_source", "_used_as_python", "op", "value_index")

    def __init__(self, op: Operation, value_index: int, spec: Spec) -> None:
        self.op = op
        self.value_index = value_index
        self._known = spec
        self._source = Output(op.name, value_index)  # What later nodes read; see `set_shape`.
        self._used_as_python = False  # See `control_flow.python_values`.

    def __hash__(self) -> int:  # type: ignore[override]
        """Hashes by identity for a session's `feed_dict`. In a function that would miss keys."""
        if self.graph.building_function:
            raise OperatorNotAllowedInGraphError(
                f"A tensor is unhashable, so it cannot be looked up in a dict or set: {self!r} has "
                "no value until its graph runs. Use tf.gather, tf.switch_case or `if`; to key on "
                f"the tensor itself, use tensor.ref().\n  at {user_line()}"
            )
        return id(self)

    @property
    def _spec(self) -> Spec:
        return self._known

    @property
    def graph(self) -> OwningGraph:
        return self.op.graph

    @property
    def name(self) -> str:
        return f"{self.op.name}:{self.value_index}"

    @property
    def device(self) -> str:
        return self.op.device

    def consumers(self) -> list[Operation]:
        operations = self.graph.get_operations()
        return [op for op in operations if any(tensor is self for tensor in op.inputs)]

    def set_shape(self, shape: Any) -> None:
        """States more of the shape. The compiler relies on shapes, so the graph checks it."""
        if self.shape.merge_with(shape) != self.shape:
            with scoped(graph=self.graph, recorders=()):
                checked = self.graph.capture(ensure_shape(self, shape))
            self._known, self._source = checked._known, checked._source

    def _gradient_device(self, in_scope: Any, tracing: bool) -> Any:
        return self.op.node_def.placement or in_scope

    def _owner(self) -> SymbolicTensor:
        return self

    def execute(self, op: OpDef, inputs: Sequence[Tensor], attrs: Attrs, name: str | None) -> Any:
        """Reached by an op on this tensor while no graph is current."""
        if self.graph.building_function:
            raise self.out_of_scope()
        return self.graph.execute(op, inputs, attrs, name)

    def out_of_scope(self) -> InaccessibleTensorError:
        return _OutOfScopeError(
            f"{self!r} is out of scope: it belongs to {self.graph!r}. Pass it out as a result, "
            f"a loop variable, or in a TensorArray or Variable.\n"
            f"  made at {self.op.node_def.origin}\n  used at {user_line()}"
        )

    def _refuse(self, use: str, advice: str) -> NoReturn:
        if self.graph.finalized and self.graph.building_function:
            raise self.out_of_scope()
        raise OperatorNotAllowedInGraphError(
            f"{use} is not allowed: {self!r} has no value until its graph runs. {advice}\n"
            f"  at {user_line()}"
        )

    def _fetch(self) -> NoReturn:
        self._refuse(
            "Using a symbolic tensor as a Python or numpy value",
            "Use tensorlet's ops on it, or tf.py_function.",
        )

    def _fetch_now(self) -> Array:
        known = self._known.constant
        if known is None:
            known = evaluate(self.graph.as_graph_def(), self._source)
        if known is None:
            self._refuse(
                "Using a symbolic tensor as an axis or another attribute",
                "Pass a Python number, or compute it from constants and static shapes.",
            )
        return known

    def numpy(self) -> NoReturn:
        raise AttributeError(
            f"{self!r} has no numpy(): it has no value until its graph runs.\n  at {user_line()}"
        )

    def __bool__(self) -> bool:
        self._refuse(
            "Using a symbolic tensor as a Python bool", why_not_converted(user_frame().f_code)
        )

    def __iter__(self) -> Iterator[Tensor]:
        if self._dims != () and self.shape[0] is None:
            self._refuse(
                "Iterating over a symbolic tensor of unknown length",
                why_not_converted(user_frame().f_code),
            )
        return super().__iter__()

    def _details(self) -> list[str]:
        device = [f"device={self.device}"] if self.device else []
        return [f"shape={self.shape}", f"dtype={self.dtype.name}", *device]

    def __str__(self) -> str:
        return f'Tensor("{self.name}", {", ".join(self._details())})'

    def __repr__(self) -> str:
        return f"<tf.Tensor {self.name!r} {' '.join(self._details())}>"
