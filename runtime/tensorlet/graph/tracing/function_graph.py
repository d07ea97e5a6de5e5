# SPDX-License-Identifier: Apache-2.0
"""The graph of a function, branch or loop body: it has parameters, captures and results."""

from __future__ import annotations

import functools
import itertools
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from tensorlet.core import dtypes
from tensorlet.core.context import scoped
from tensorlet.core.spec import Spec
from tensorlet.core.tensor import EagerTensor, Tensor
from tensorlet.graph.ir.graphdef import FunctionDef, GraphDef, Output, needed_by
from tensorlet.graph.tracing.graph import Graph, current_graph
from tensorlet.graph.tracing.symbolic import SymbolicTensor
from tensorlet.ops.basic import CONST, identity
from tensorlet.ops.variable import Variable

DIFFERENTIABLE = dtypes.INEXACT | {dtypes.variant}

_serial_numbers = itertools.count(1)


class FunctionGraph(Graph):
    """Trace into it `with graph.tracing()`, then `finish` it with its results."""

    building_function = True
    is_call = False
    """Whether this is the whole of a `tf.function`, and not a branch, loop body or gradient."""
    jit_compile = False
    definition: FunctionDef

    def __init__(self, name: str, arguments: Sequence[object] = ()) -> None:
        super().__init__()
        self.name = name
        self.outer = current_graph()
        if self.outer is not None:
            self.history.borrowed = self.outer.history.borrowed
        self.arguments = arguments
        """While a call is traced, what it gave: initial values of variables may depend on that."""
        self.parameters: list[SymbolicTensor] = []
        self.outputs: list[SymbolicTensor] = []
        self.captures: list[tuple[Tensor, SymbolicTensor]] = []
        """Tensors from outside that each call passes in, with their placeholders."""
        self.intermediates: dict[int, SymbolicTensor] = {}
        """By slot."""
        self.gradients: dict[object, Any] = {}
        """The backward functions of calls, by which gradients they are given and asked for."""
        self._slots: dict[int, int] = {}

    @property
    def inputs(self) -> list[SymbolicTensor]:
        return [*self.parameters, *[placeholder for _, placeholder in self.captures]]

    @property
    def parameter_specs(self) -> tuple[Spec, ...]:
        """What callers must pass, which `set_shape` on a parameter does not change."""
        return tuple([parameter.op.node_def.specs[0] for parameter in self.parameters])

    @property
    def external_captures(self) -> list[Tensor]:
        return [tensor for tensor, _ in self.captures]

    @property
    def variables(self) -> list[Variable]:
        """The variables that the function reads."""
        return list(self.history.variables.values())

    @contextmanager
    def tracing(self) -> Iterator[None]:
        """Adds a block's ops to this graph, without the device that the caller is on."""
        with self.as_default(), scoped(device=None):
            yield
        if self.failure is not None:
            raise self.failure

    def add_parameter(self, spec: Spec, name: str = "placeholder") -> SymbolicTensor:
        with scoped(name_scope=""):
            self.parameters.append(self.placeholder(Spec(spec.dtype, spec.shape), name))
        return self.parameters[-1]

    def finish(self, results: Iterable[Tensor], first_slot: int = 0) -> None:
        with self.tracing():
            self.outputs = [self.capture(identity(result)) for result in results]
        self.finalize()
        self.outer, self.arguments = None, ()
        operations = self.get_operations()
        computed = [t for op in operations if op.op_def is not CONST for t in op.outputs]
        self.intermediates = dict(enumerate(computed, first_slot))
        self._slots = {id(tensor): slot for slot, tensor in self.intermediates.items()}
        graph_def = self.as_graph_def()
        self.definition = FunctionDef(
            f"{self.name}_{next(_serial_numbers)}",
            graph_def,
            {slot: tensor._source for slot, tensor in self.intermediates.items()},
            self._readable(graph_def),
            self.jit_compile,
        )

    def _readable(self, graph_def: GraphDef) -> Sequence[int]:
        """Returns the slots that gradients may read: those that lead to a result.

        A custom gradient may close over anything, so with one of those every slot is readable.
        """
        if self.history.has_custom_gradients:
            return list(self.intermediates)
        roots = [output.node for output in (*graph_def.feeds, *graph_def.fetches)]
        live = {node.name for node in needed_by(graph_def.nodes, roots)}
        return [slot for slot, tensor in self.intermediates.items() if tensor.op.name in live]

    def as_graph_def(self) -> GraphDef:
        feeds = tuple([tensor.op.node_def.outputs[0] for tensor in self.inputs])
        fetches = tuple([tensor._source for tensor in self.outputs])
        return super().as_graph_def()._replace(feeds=feeds, fetches=fetches)

    def save(self, tensor: SymbolicTensor) -> int:
        """Marks a tensor as needed by a gradient, and returns its slot in the frame."""
        slot = self._slots[id(tensor)]
        self.definition.saved.add(slot)
        return slot

    @functools.cached_property
    def differentiable_externals(self) -> list[Tensor]:
        """What a tape outside may watch: captures, and tensors that became constants in here."""
        variables = self.history.variables
        used = distinct(tensor for _, inputs, _, _ in self.history.entries for tensor in inputs)
        return [
            tensor
            for tensor in used
            if not self.owns(tensor) and variables.get(id(tensor), tensor).dtype in DIFFERENTIABLE
        ]

    def given_for(self, placeholder: Output) -> Tensor | None:
        for given, receiver in [*zip(self.arguments, self.parameters), *self.captures]:
            if receiver.op.name == placeholder.node and isinstance(given, Tensor):
                return given
        return None

    def owns(self, tensor: Tensor) -> bool:
        return isinstance(tensor, SymbolicTensor) and tensor.graph is self

    def can_capture(self, tensor: SymbolicTensor) -> bool:
        return self.owns(tensor) or (self.outer is not None and self.outer.can_capture(tensor))

    def _bring_in(self, tensor: Tensor) -> SymbolicTensor:
        if isinstance(tensor, SymbolicTensor) and not self.can_capture(tensor):
            raise tensor.out_of_scope()
        value = fixed_value(tensor)
        if value is not None:
            return self._constant(value)
        spec = tensor._spec if _is_unfeedable(tensor) else Spec(tensor.dtype, tensor._dims)
        placeholder = self.placeholder(
            spec, "resource" if spec.dtype is dtypes.resource else "capture"
        )
        self.captures.append((tensor, placeholder))
        return placeholder

    def __repr__(self) -> str:
        return f"FuncGraph(name={self.name})"


def fixed_value(tensor: Tensor) -> Any:
    """Returns a tensor's value if another graph can copy it and lose no gradient, else `None`."""
    if isinstance(tensor, EagerTensor):
        return None if tensor.dtype is dtypes.resource else tensor._array
    if not (isinstance(tensor, SymbolicTensor) and _is_unfeedable(tensor)):
        return None
    is_source = tensor.op.op_def is CONST or tensor.dtype not in DIFFERENTIABLE
    return tensor._known.constant if is_source else None


def _is_unfeedable(tensor: Tensor) -> bool:
    """Whether a tensor's known value can be relied on. A session may feed any in a plain graph."""
    return isinstance(tensor, SymbolicTensor) and tensor.graph.building_function


def distinct(tensors: Iterable[Tensor]) -> Sequence[Tensor]:
    return list({id(tensor): tensor for tensor in tensors}.values())
