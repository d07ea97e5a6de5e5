# SPDX-License-Identifier: Apache-2.0
"""TensorFlow 1's way to run a graph: placeholders, and a session that feeds and fetches."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from contextlib import ExitStack
from typing import Any

from tensorlet.autodiff.backward import backpropagate
from tensorlet.autodiff.recording import UnconnectedGradients, operands, tracked_as
from tensorlet.core import nest
from tensorlet.core.context import init_scope, name_scope
from tensorlet.core.convert import as_tensor
from tensorlet.core.dtypes import as_dtype
from tensorlet.core.errors import InvalidArgumentError
from tensorlet.core.shapes import TensorShape
from tensorlet.core.spec import Spec
from tensorlet.core.tensor import Tensor
from tensorlet.graph.ir.graphdef import PLACEHOLDER, FunctionDef, GraphDef, Keep, Node, Output
from tensorlet.graph.ir.names import NodeNames
from tensorlet.graph.kernels.execution import run_function
from tensorlet.graph.tracing.graph import Graph, current_graph
from tensorlet.graph.tracing.symbolic import Operation, SymbolicTensor
from tensorlet.ops.basic import convert_to_tensor
from tensorlet.ops.creation import ones_like, zeros_like
from tensorlet.ops.variable import Variable


def get_default_graph() -> Graph:
    graph = current_graph()
    if graph is None:
        raise RuntimeError(
            "There is no default graph, since ops run eagerly: use `with tf.Graph().as_default():`"
        )
    return graph


def placeholder(dtype: Any, shape: Any = None, name: str | None = None) -> SymbolicTensor:
    """Returns a tensor that `Session.run` must be fed a value for."""
    spec = Spec(as_dtype(dtype), TensorShape(shape)._dims)
    return get_default_graph().placeholder(spec, name or "Placeholder")


def gradients(
    ys: Any,
    xs: Any,
    grad_ys: Any = None,
    name: str = "gradients",
    *,
    unconnected_gradients: Any = "none",
) -> list[Tensor | None]:
    """Adds to the current graph the gradient of the sum of `ys` for each of `xs`."""
    entries = list(get_default_graph().history.entries)
    targets, sources = list(map(as_tensor, nest.flatten(ys))), operands(xs, "xs")
    given = [None] * len(targets) if grad_ys is None else nest.flatten(grad_ys)
    if len(given) != len(targets):
        raise ValueError(f"There are {len(targets)} ys, but {len(given)} grad_ys")
    with name_scope(name):
        seeds = [
            ones_like(y) if g is None else as_tensor(g, y.dtype) for y, g in zip(targets, given)
        ]
        found = backpropagate(entries, targets, seeds, list(map(tracked_as, sources)))
        if UnconnectedGradients(unconnected_gradients) is UnconnectedGradients.NONE:
            return found
        return [zeros_like(x) if grad is None else grad for x, grad in zip(sources, found)]


class Session:
    """Runs the part of a graph that the fetches need. `with` makes that graph the default."""

    def __init__(self, target: str = "", graph: Graph | None = None, config: Any = None) -> None:
        if target:
            raise ValueError("A session runs in this process; use tf.device to reach a worker")
        self.graph = graph or current_graph() or Graph()
        self._functions: dict[object, FunctionDef] | None = {}
        self._scopes = ExitStack()

    def __enter__(self) -> Session:
        self._scopes.enter_context(self.graph.as_default())
        return self

    def __exit__(self, *_exception: object) -> None:
        self._scopes.close()
        self.close()

    def close(self) -> None:
        self._functions = None

    def run(self, fetches: Any, feed_dict: Mapping[Any, Any] | None = None) -> Any:
        """Returns numpy values for tensors, and `None` for operations, nested as given.

        Tensors and operations may be given by name, and any tensor may be fed.
        """
        if self._functions is None:
            raise RuntimeError("Attempted to use a closed Session")
        elements = list(map(self._element, nest.flatten(fetches)))
        feeds = [(self._tensor(key), value) for key, value in (feed_dict or {}).items()]
        wanted = [each for each in elements if isinstance(each, SymbolicTensor)]
        targets = [each for each in elements if isinstance(each, Operation)]
        key = tuple(tuple(map(id, part)) for part in ([x for x, _ in feeds], wanted, targets))
        if key not in self._functions:
            graph = _subgraph(self.graph, [tensor for tensor, _ in feeds], wanted, targets)
            self._functions[key] = FunctionDef("session", graph)
        with init_scope():
            inputs = [_fed(tensor, value) for tensor, value in feeds]
            specs = [Spec(tensor.dtype, None) for tensor in wanted]
            results = iter(run_function(self._functions[key], inputs, Keep.NOTHING, specs))
            values = [next(results) if isinstance(x, SymbolicTensor) else x for x in elements]
            leaves = [None if isinstance(value, Operation) else value.numpy() for value in values]
        return nest.pack_sequence_as(fetches, leaves)

    def _element(self, fetch: Any) -> Any:
        if isinstance(fetch, str):
            graph = self.graph
            return (
                graph.get_tensor_by_name(fetch)
                if ":" in fetch
                else graph.get_operation_by_name(fetch)
            )
        if not isinstance(fetch, (SymbolicTensor, Operation, Variable)):
            raise TypeError(f"{fetch!r} is no tensor or operation of a graph, nor the name of one")
        if isinstance(fetch, Variable) and self.graph.assignments_to(fetch):
            raise ValueError(
                f"{fetch.name} may mean the variable or an assignment, which returns it. Fetch "
                "variable.read_value(); under tf.control_dependencies([assignment]) to run that too"
            )
        if not isinstance(fetch, Variable) and fetch.graph is not self.graph:
            raise ValueError(f"{fetch!r} is not an element of this session's graph")
        return fetch

    def _tensor(self, key: Any) -> SymbolicTensor:
        tensor = self._element(key)
        if not isinstance(tensor, SymbolicTensor):
            raise TypeError(f"Only tensors can be fed, not {key!r}")
        return tensor


def _fed(tensor: SymbolicTensor, value: Any) -> Tensor:
    fed = convert_to_tensor(value, tensor.dtype)
    if not fed.shape.is_compatible_with(tensor.shape):
        raise ValueError(f"Cannot feed a value of shape {fed.shape} for {tensor!r}")
    return fed


def _subgraph(
    graph: Graph,
    fed: Sequence[SymbolicTensor],
    wanted: Sequence[SymbolicTensor],
    targets: Sequence[Operation],
) -> GraphDef:
    """Returns the needed nodes, with shapes inferred anew: a fed constant may have decided some."""
    names = NodeNames(op.name for op in graph.get_operations())
    nodes, replacements = [], {}
    for tensor in fed:
        spec = Spec(tensor.dtype, tensor._dims)
        attrs = {"dtype": spec.dtype, "shape": spec.shape}
        nodes.append(Node(names.unique(tensor.op.name), PLACEHOLDER, (), attrs, (spec,)))
        replacements[tensor.op.node_def.outputs[tensor.value_index]] = Output(nodes[-1].name)
    feeds = tuple([Output(node.name) for node in nodes])
    fetches = tuple([replacements.get(tensor._source, tensor._source) for tensor in wanted])
    specs = GraphDef(tuple(nodes)).specs()
    roots = [*[fetch.node for fetch in fetches], *[op.name for op in targets]]
    for op in _needed(graph, roots, replacements):
        if op.op_def is PLACEHOLDER:
            raise InvalidArgumentError(f"You must feed a value for placeholder {op.outputs[0]!r}")
        node = op.node_def.rewired(replacements)
        try:
            node = node._replace(specs=node.op.infer([specs[x] for x in node.inputs], node.attrs))
        except ValueError as error:
            raise InvalidArgumentError(f"{error}, in node {node.name!r}") from None
        specs.update(zip(node.outputs, node.specs))
        nodes.append(node)
    return GraphDef(tuple(nodes), feeds, fetches)


def _needed(graph: Graph, roots: Iterable[str], fed: Mapping[Output, Output]) -> list[Operation]:
    needed, found = set(roots), []
    for op in reversed(graph.get_operations()):
        if op.name in needed and not (op.op_def is PLACEHOLDER and Output(op.name) in fed):
            found.append(op)
            needed.update(source.node for source in op.node_def.inputs if source not in fed)
            needed.update(control.name for control in op.control_inputs)
    return found[::-1]
