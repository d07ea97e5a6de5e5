# SPDX-License-Identifier: Apache-2.0
"""`while_loop`: runs eagerly as a Python loop, and in a graph adds a `While` node."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from tensorlet.core import nest
from tensorlet.core.context import executing_eagerly
from tensorlet.core.convert import as_tensor
from tensorlet.core.shapes import TensorShape
from tensorlet.core.tensor import Tensor
from tensorlet.core.types import IndexLike, NumericLike
from tensorlet.graph.control_flow import conditional
from tensorlet.graph.control_flow.loop_body import LoopBody
from tensorlet.graph.control_flow.loops import emit_while
from tensorlet.graph.control_flow.structures import TENSOR_LIKE, flatten
from tensorlet.graph.control_flow.tensor_array import TensorArray
from tensorlet.graph.tracing.tensor_spec import TensorSpec
from tensorlet.ops.basic import convert_to_tensor, stop_gradient


def while_loop(
    cond: Callable[..., NumericLike],
    body: Callable[..., object],
    loop_vars: Sequence[Any],
    shape_invariants: Any = None,
    parallel_iterations: int = 10,
    back_prop: bool = True,
    swap_memory: bool = False,
    maximum_iterations: IndexLike | None = None,
    name: str | None = None,
) -> Sequence[Any]:
    """Replaces `loop_vars` with `body(*loop_vars)` for as long as `cond(*loop_vars)` is true.

    Args:
        cond: Takes the loop variables, and returns a tensor with one element.
        body: Takes the loop variables, and returns their next values.
        loop_vars: A list or tuple of tensors or `TensorArray`s, each of which may be a nest.
        shape_invariants: For each variable, a shape with `None` where its size may change.
        parallel_iterations: Has no effect.
        back_prop: Whether gradients pass through the loop.
        swap_memory: Has no effect.
        maximum_iterations: Ends the loop after so many iterations, whatever `cond` says.
        name: A name for the node.

    >>> _, total = tf.while_loop(lambda i, _: i < 4, lambda i, total: (i + 1, total + i), (0, 0))
    >>> int(total)
    6
    """
    if not callable(cond) or not callable(body):
        raise TypeError("while_loop needs a cond and a body, both functions of the loop variables")
    if not isinstance(loop_vars, (list, tuple)) or not loop_vars:
        raise ValueError("loop_vars must be a list or tuple that is not empty")

    def advance(state: Sequence[Any]) -> list[Any]:
        return _as_loop_vars(body(*state), loop_vars)

    if executing_eagerly():
        final = _run_loop(cond, advance, loop_vars, maximum_iterations)
    else:
        invariants = _flat_invariants(loop_vars, shape_invariants)
        final = _stage_loop(
            cond, advance, loop_vars, invariants, maximum_iterations, name or "while"
        )
    if not back_prop:
        final = nest.map_structure(
            lambda x: stop_gradient(x) if isinstance(x, Tensor) else x, final
        )
    leaves = [as_tensor(x) if isinstance(x, TENSOR_LIKE) else x for x in nest.flatten(final)]
    result: Sequence[Any] = nest.pack_sequence_as(loop_vars, leaves)
    return result


def _as_loop_vars(returned: Any, loop_vars: Sequence[Any]) -> list[Any]:
    """Returns a body's result as a list. With one variable, the body may return it bare."""
    is_sequence = isinstance(returned, (list, tuple))
    if len(loop_vars) == 1:
        wrapped = is_sequence and len(returned) == 1
        if not wrapped or nest.is_nested(returned[0]) != nest.is_nested(loop_vars[0]):
            return [returned]
    if not is_sequence or len(returned) != len(loop_vars):
        raise ValueError(f"The body must return {len(loop_vars)} loop variables, not {returned!r}")
    return list(returned)


def _run_loop(
    cond: Callable[..., Any], advance: Callable[..., list[Any]], state: Sequence[Any], limit: Any
) -> Any:
    count = 0
    while (limit is None or count < limit) and conditional.holds(cond(*state)):
        state = advance(state)
        count += 1
    return state


def _stage_loop(
    cond: Callable[..., Any],
    advance: Callable[..., list[Any]],
    loop_vars: Sequence[Any],
    invariants: list[TensorShape | None],
    limit: Any,
    name: str,
) -> list[Any]:
    variables = [(f"loop_vars[{index}]", value) for index, value in enumerate(loop_vars)]
    count = len(variables)
    if limit is not None:
        variables.append(("remaining", convert_to_tensor(limit)))
    loop = LoopBody(name, variables, [*invariants, None])
    loop.trace(lambda state: [*advance(state[:count]), *[left - 1 for left in state[count:]]])

    def test(tensors: Sequence[Tensor]) -> Any:
        state = loop.variables(tensors)
        if limit is None:
            return cond(*state)
        return conditional.cond(
            state[-1] > 0, lambda: conditional.truth(cond(*state[:-1])), lambda: False
        )

    outputs = emit_while(test, loop.graph, loop.initial, loop.results, name)
    return loop.variables(outputs, after=True)[:count]


def _flat_invariants(variable: Any, invariant: Any) -> list[TensorShape | None]:
    if invariant is None or isinstance(variable, TensorArray):
        return [None] * len(flatten(variable))
    if not nest.is_nested(variable):
        return [invariant.shape if isinstance(invariant, TensorSpec) else TensorShape(invariant)]
    if not nest.is_nested(invariant) or len(invariant) != len(variable):
        raise ValueError("shape_invariants must have the structure of loop_vars")
    pairs = zip(nest.children(variable), nest.children(invariant))
    return [found for (_, x), (_, given) in pairs for found in _flat_invariants(x, given)]
