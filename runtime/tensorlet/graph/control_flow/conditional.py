# SPDX-License-Identifier: Apache-2.0
"""`cond`, `case`, `switch_case`, and the gradient of a branch."""

from __future__ import annotations

import functools
from collections.abc import Callable, Mapping, Sequence
from itertools import compress
from typing import Any

from tensorlet.core.context import executing_eagerly
from tensorlet.core.convert import as_tensor
from tensorlet.core.dispatch import dispatch_many
from tensorlet.core.errors import InvalidArgumentError
from tensorlet.core.registry import Gradients, Step
from tensorlet.core.spec import Spec
from tensorlet.core.tensor import Operand, Tensor
from tensorlet.graph.control_flow.merging import Merger, MismatchError, TensorPair
from tensorlet.graph.control_flow.structures import TENSOR_LIKE, flatten, pack
from tensorlet.graph.ir.graphdef import Keep
from tensorlet.graph.ir.origin import user_line
from tensorlet.graph.kernels.control_ops import IF, check_predicate, is_true
from tensorlet.graph.tracing.backward_graph import (
    BackwardGraph,
    record_composite,
    spread,
    zero_gradient,
)
from tensorlet.graph.tracing.effects import Assert
from tensorlet.graph.tracing.function_graph import FunctionGraph, distinct
from tensorlet.ops.basic import cast, convert_to_tensor, reshape

Branch = Callable[[], Any]


def cond(
    pred: Any,
    true_fn: Branch | None = None,
    false_fn: Branch | None = None,
    name: str | None = None,
) -> Any:
    """`true_fn()` if the one element of `pred` is true, else `false_fn()`."""
    if not callable(true_fn) or not callable(false_fn):
        raise TypeError("cond needs a true_fn and a false_fn, both functions of no arguments")
    if executing_eagerly():
        return true_fn() if holds(pred) else false_fn()
    return _as_tensors(_trace_branches(pred, true_fn, false_fn, name or "cond"))


def _trace_branches(pred: Any, true_fn: Branch, false_fn: Branch, name: str) -> Any:
    """Traces both functions. What they agree on stays as it is; the rest comes out of an `If`."""
    predicate = as_predicate(pred)
    graphs, results = branch_graphs(name), []
    for graph, branch in zip(graphs, (true_fn, false_fn)):
        with graph.tracing():
            results.append(branch())
    merger = Merger(*graphs, check_types=False)
    try:
        rebuild = merger.merge(*results)
    except MismatchError as error:
        raise MismatchError(f"The result of cond {error}\n  at {user_line()}") from None
    return rebuild(emit_if(predicate, graphs, merger.pairs, name))


def branch_graphs(name: str) -> tuple[FunctionGraph, FunctionGraph]:
    return FunctionGraph(f"{name}_true"), FunctionGraph(f"{name}_false")


def switch_case(
    branch_index: Any,
    branch_fns: Sequence[Any] | Mapping[int, Branch],
    default: Branch | None = None,
    name: str = "switch_case",
) -> Any:
    """The branch with this index; out of range, `default` or else the last branch."""
    pairs = branch_fns.items() if isinstance(branch_fns, Mapping) else branch_fns
    numbered = dict((i, each) if callable(each) else each for i, each in enumerate(pairs))
    if not numbered or sorted(numbered) != list(range(len(pairs))):
        raise ValueError("switch_case needs branches numbered 0, 1, 2 and so on")
    branches = [numbered[index] for index in range(len(numbered))]
    last = default or branches.pop()
    index = as_tensor(branch_index)
    return case([(index == i, branch) for i, branch in enumerate(branches)], last, name=name)


def case(
    pred_fn_pairs: Sequence[tuple[Any, Branch]],
    default: Branch | None = None,
    exclusive: bool = False,
    strict: bool = False,
    name: str = "case",
) -> Any:
    """The first branch whose predicate holds, else `default`. `exclusive` allows no second one."""
    pairs = list(pred_fn_pairs)
    if not pairs and default is None:
        raise ValueError("case needs a branch or a default")
    count = sum(cast(truth(pred), "int32") for pred, _ in pairs) if exclusive or not default else 1
    if exclusive:
        Assert(count <= 1, ["more than one predicate of an exclusive case holds"])
    if default is None:
        Assert(count > 0, ["no predicate of case holds, and it has no default"])
    chosen = default or pairs.pop()[1]
    for pred, branch in reversed(pairs):
        chosen = functools.partial(cond, pred, branch, chosen, name)
    return chosen()


def holds(predicate: Any) -> bool:
    """The truth of a predicate, eagerly."""
    if not isinstance(predicate, Operand):
        return bool(predicate)
    try:
        return is_true(predicate)
    except ValueError as error:
        raise InvalidArgumentError(str(error)) from None


def as_predicate(value: Any) -> Tensor:
    predicate = as_tensor(value)
    try:
        check_predicate(predicate._dims)
    except ValueError as error:
        raise ValueError(
            f"Cannot branch on this tensor: {error}. Use tf.where, tf.reduce_any or "
            f"tf.reduce_all.\n  at {user_line()}"
        ) from None
    return predicate


def truth(value: Any) -> Tensor:
    """A predicate of any shape and dtype as a scalar bool."""
    predicate = cast(as_predicate(value), "bool")
    return predicate if predicate._dims == () else reshape(predicate, ())


def emit_if(
    predicate: Tensor, graphs: Sequence[FunctionGraph], pairs: Sequence[TensorPair], name: str
) -> Sequence[Tensor]:
    """Finishes the two branches with the tensors of each pair, and adds the node that chooses."""
    then, otherwise = graphs
    then.finish(pair.first for pair in pairs)
    otherwise.finish(pair.second for pair in pairs)
    attrs = {
        "then_branch": then.definition,
        "else_branch": otherwise.definition,
        "keep": Keep.ALL,
        "Tout": tuple([Spec(pair.first.dtype, pair.shape) for pair in pairs]),
    }
    op = IF.calling(then.definition, otherwise.definition)
    inputs = [predicate, *then.external_captures, *otherwise.external_captures]
    outputs = dispatch_many(op, inputs, attrs, name)
    sources = distinct([*then.differentiable_externals, *otherwise.differentiable_externals])
    gradient = functools.partial(_if_gradient, predicate, graphs)
    record_composite(op.name, graphs, sources, outputs, gradient)
    return outputs[:-1]


def _if_gradient(
    predicate: Tensor, forwards: Sequence[FunctionGraph], step: Step, *grads: Tensor | None
) -> Gradients:
    sources = list(compress(step.inputs, step.needs))
    graphs = [BackwardGraph(forward) for forward in forwards]
    sides = []
    for graph in graphs:
        with graph.tracing():
            sides.append(graph.differentiate(step.outputs[-1], grads, sources))
    connected = [first is not None or second is not None for first, second in zip(*sides)]
    filled = []
    for graph, side in zip(graphs, sides):
        with graph.tracing():
            wanted = compress(zip(sources, side), connected)
            filled.append([zero_gradient(x, *forwards) if g is None else g for x, g in wanted])
    pairs = list(map(TensorPair.of, *filled))
    return spread(step.needs, spread(connected, emit_if(predicate, graphs, pairs, "cond_grad")))


def _as_tensors(result: Any) -> Any:
    """Python values that both branches agree on are results like any other."""
    leaves = [convert_to_tensor(x) if isinstance(x, TENSOR_LIKE) else x for x in flatten(result)]
    return pack([result], leaves)
