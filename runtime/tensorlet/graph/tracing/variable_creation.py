# SPDX-License-Identifier: Apache-2.0
"""Variables that are made while a function is traced, and must outlive the trace."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from tensorlet.core.context import executing_eagerly, init_scope, scoped, thread
from tensorlet.core.tensor import Tensor
from tensorlet.graph.backend.constants import evaluate
from tensorlet.graph.ir.graphdef import PLACEHOLDER, Node, Output, assigns
from tensorlet.graph.ir.origin import user_line
from tensorlet.graph.kernels.execution import run_node, unwrapped, wrapped
from tensorlet.graph.tracing.symbolic import OwningGraph, SymbolicTensor
from tensorlet.ops.basic import CONST, convert_to_tensor
from tensorlet.ops.resource import READ_VARIABLE


class VariableCreator:
    """Lets a first trace make variables, by computing their initial values at once."""

    def __init__(self, name: str, *, allowed: bool) -> None:
        self.created = False
        self._name, self._allowed = name, allowed
        self._device = thread.context.device
        self._drawn: dict[tuple[OwningGraph, str], Sequence[Any]] = {}

    def __call__(self, create: Callable[..., Any], **options: Any) -> Any:
        if executing_eagerly():  # Under `init_scope`, the caller answers for doing it once.
            return create(**options)
        if not self._allowed:
            raise ValueError(
                f"{self._name} makes a tf.Variable, but not only on its first call. A "
                "tf.function only supports singleton tf.Variables created on the first call: "
                f"make it outside, or only if it does not exist yet.\n  at {user_line()}"
            )
        self.created = True
        initial = options.get("initial_value")
        if initial is not None and not callable(initial):
            tensor = convert_to_tensor(initial, options.get("dtype"))
            options["initial_value"] = self._value_now(tensor)
        with scoped(device=thread.context.device or self._device):
            return create(**options)

    def _value_now(self, tensor: Tensor) -> Tensor:
        """Runs the nodes that a tensor depends on."""
        if not isinstance(tensor, SymbolicTensor):
            return tensor
        graph = tensor.graph.as_graph_def()
        assigned = {source for node in graph.nodes if assigns(node) for source in node.inputs}
        run = functools.partial(self._run, tensor.graph, assigned)
        return wrapped(evaluate(graph, tensor._source, run))

    def _run(
        self, graph: OwningGraph, assigned: set[Output], node: Node, inputs: Sequence[Any]
    ) -> Sequence[Any]:
        if node.op.stateful and not assigned.isdisjoint(node.inputs):
            raise _not_yet("a variable that the same call assigns")
        if node.op is PLACEHOLDER:
            given = graph.given_for(Output(node.name))
            if given is None:
                raise _not_yet(f"the placeholder {node.name!r}")
            return [unwrapped(self._value_now(given))]
        with init_scope():
            if not node.op.stateful:
                return run_node(node, inputs)
            if (graph, node.name) not in self._drawn:  # Variables may share one random value.
                self._drawn[graph, node.name] = run_node(node, inputs)
                _replace_by_value(graph, node, self._drawn[graph, node.name])
        return self._drawn[graph, node.name]


def _replace_by_value(graph: OwningGraph, node: Node, values: Sequence[Any]) -> None:
    """Makes a node a constant, so that the first call does not draw its value a second time."""
    if node.op is not READ_VARIABLE and [type(value) for value in values] == [np.ndarray]:
        operation = graph.get_operation_by_name(node.name)
        operation.node_def = node._replace(op=CONST, inputs=(), attrs={"value": values[0]})


def _not_yet(what: str) -> ValueError:
    return ValueError(
        f"The initial value of this variable depends on {what}, whose value is not known while "
        f"tracing. Make the variable first, and assign to it.\n  at {user_line()}"
    )
