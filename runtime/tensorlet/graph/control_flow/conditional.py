# SPDX-License-Identifier: Apache-2.0
"""`cond`, `case`, `switch_case`, and the gradient of a branch."""

from __future__ import annotations

import functools
import typing
from collections.abc import Callable, Mapping, Sequence
from itertools import compress
from typing import Any, TypeVar

from tensorlet.core.context import executing_eagerly
from tensorlet.core.convert import as_tensor
from tensorlet.core.dispatch import dispatch_many
from tensorlet.core.errors import InvalidArgumentError
from tensorlet.core.registry import Gradients, Step
from tensorlet.core.spec import Spec
from tensorlet.core.tensor import Operand, Tensor
from tensorlet.core.types import IndexLike, NumericLike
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

_T = TypeVar("_T")

Branch = Callable[[], _T]


def cond(
    pred: NumericLike,
    true_fn: Branch[_T] | None = None,
    false_fn: Branch[_T] | None = None,
    name: str | None = None,
) -> _T:
    """Returns `true_fn()` if `pred` is true, and `false_fn()` otherwise.

    In a graph both functions are traced, and only the chosen one runs.

    Args:
        pred: A tensor with one element.
        true_fn: A function of no arguments.
        false_fn: Another, whose result has the same structure and dtypes.
        name: A name for the node.

    >>> x = tf.constant(-2)
    >>> int(tf.cond(x > 0, lambda: x, lambda: -x))
    2
    """
    if not callable(true_fn) or not callable(false_fn):
        raise TypeError("cond needs a true_fn and a false_fn, both functions of no arguments")
    if executing_eagerly():
        return true_fn() if holds(pred) else false_fn()
    result: _T = _as_tensors(_trace_branches(pred, true_fn, false_fn, name or "cond"))
    return result


def _trace_branches(pred: Any, true_fn: Branch[Any], false_fn: Branch[Any], name: str) -> Any:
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
    branch_index: IndexLike,
    branch_fns: Sequence[Branch[_T] | tuple[int, Branch[_T]]] | Mapping[int, Branch[_T]],
    default: Branch[_T] | None = None,
    name: str = "switch_case",
) -> _T:
    """Returns the result of the branch that has the given index.

    Args:
        branch_index: An integer scalar.
        branch_fns: Functions of no arguments, in a list or numbered from 0.
        default: Is called for an index that is out of range. Without it, the last branch is.
        name: A name for the nodes.

    >>> int(tf.switch_case(tf.constant(1), [lambda: tf.constant(10), lambda: tf.constant(20)]))
    20
    """
    pairs = branch_fns.items() if isinstance(branch_fns, Mapping) else branch_fns
    numbered = dict((i, each) if callable(each) else each for i, each in enumerate(pairs))
    if not numbered or sorted(numbered) != list(range(len(pairs))):
        raise ValueError("switch_case needs branches numbered 0, 1, 2 and so on")
    branches = [numbered[index] for index in range(len(numbered))]
    last = default or branches.pop()
    index = as_tensor(branch_index)
    return case(
        [(index == i, branch) for i, branch in enumerate(branches)], last, strict=True, name=name
    )


def case(
    pred_fn_pairs: Sequence[tuple[NumericLike, Branch[_T]]],
    default: Branch[_T] | None = None,
    exclusive: bool = False,
    strict: bool = False,
    name: str = "case",
) -> _T:
    """Returns the result of the first branch whose predicate is true.

    Args:
        pred_fn_pairs: Pairs of a predicate and a function of no arguments.
        default: Is called if no predicate is true. Without it, that is an error.
        exclusive: Whether it is an error for several predicates to be true.
        strict: Whether a result that is a list or tuple of one item stays so, or is unpacked.
        name: A name for the nodes.

    >>> x = tf.constant(3)
    >>> int(tf.case([(x < 0, lambda: -x), (x < 5, lambda: x * 2)], default=lambda: x))
    6
    """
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
    result: Any = chosen()
    if not strict and type(result) in (list, tuple) and len(result) == 1:
        (result,) = result
    return typing.cast(_T, result)


def holds(predicate: Any) -> bool:
    """Returns the truth of a predicate that has a value already."""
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
    """Converts a predicate of any dtype, with one element in any shape, to a scalar bool."""
    predicate = cast(as_predicate(value), "bool")
    return predicate if predicate._dims == () else reshape(predicate, ())


def emit_if(
    predicate: Tensor, graphs: Sequence[FunctionGraph], pairs: Sequence[TensorPair], name: str
) -> Sequence[Tensor]:
    """Finishes the two branches with the tensors of each pair, and adds the node that chooses."""
    then, otherwise = graphs
    then.finish(pair.first for pair in pairs)
    # In XLA the two share a frame, so their slots must differ.
    otherwise.finish([pair.second for pair in pairs], first_slot=len(then.intermediates))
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
    """Converts the Python values that both branches returned, as TensorFlow does."""
    leaves = [convert_to_tensor(x) if isinstance(x, TENSOR_LIKE) else x for x in flatten(result)]
    return pack([result], leaves)
