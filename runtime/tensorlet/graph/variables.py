# SPDX-License-Identifier: Apache-2.0
"""Variables that are made while a function is traced, and must outlive the trace."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from tensorlet.core.context import executing_eagerly, init_scope, scoped, thread
from tensorlet.core.tensor import Tensor
from tensorlet.graph.execution import run_node, unwrapped, wrapped
from tensorlet.graph.function_graph import FunctionGraph
from tensorlet.graph.graphdef import PLACEHOLDER, Output, needed_by
from tensorlet.graph.origin import user_line
from tensorlet.graph.passes import fold_constants
from tensorlet.graph.symbolic import SymbolicTensor
from tensorlet.ops.basic import convert_to_tensor


class VariableCreator:
    """Lets a first trace make variables, by computing their initial values at once."""

    def __init__(self, name: str, *, allowed: bool) -> None:
        self.created = False
        self._name, self._allowed = name, allowed
        self._device = thread.context.device
        self._computed: dict[tuple[object, Output], Tensor] = {}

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
        """Runs the nodes that a tensor depends on; each once, so that random values are shared."""
        if not isinstance(tensor, SymbolicTensor):
            return tensor
        graph, computed = tensor.graph, self._computed
        nodes = fold_constants(graph.as_graph_def(), frozenset()).nodes
        for node in needed_by(nodes, [tensor._source.node]):
            if (graph, Output(node.name)) in computed:
                continue
            if node.op is PLACEHOLDER:
                results = [self._value_now(_given_for(graph.get_tensor_by_name(f"{node.name}:0")))]
            else:
                with init_scope():
                    values = run_node(node, [unwrapped(computed[graph, x]) for x in node.inputs])
                results = list(map(wrapped, values))
            computed.update(zip([(graph, output) for output in node.outputs], results))
        return computed[graph, tensor._source]


def _given_for(placeholder: SymbolicTensor) -> Tensor:
    graph = placeholder.graph
    if isinstance(graph, FunctionGraph):
        for given, receiver in [*zip(graph.arguments, graph.parameters), *graph.captures]:
            if receiver is placeholder and isinstance(given, Tensor):
                return given
    raise ValueError(
        f"The initial value of this variable depends on {placeholder!r}, which has no value while "
        f"it is traced. Call the function with tensors first.\n  at {user_line()}"
    )
