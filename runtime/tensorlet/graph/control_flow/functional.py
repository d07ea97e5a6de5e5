# SPDX-License-Identifier: Apache-2.0
"""`while_loop`, and the loops built on it."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from typing import Any

from tensorlet.core import nest, shapes
from tensorlet.core.context import executing_eagerly
from tensorlet.core.convert import as_tensor
from tensorlet.core.shapes import TensorShape
from tensorlet.core.tensor import Tensor
from tensorlet.graph.control_flow import conditional
from tensorlet.graph.control_flow.loop_body import LoopBody
from tensorlet.graph.control_flow.loops import emit_while
from tensorlet.graph.control_flow.structures import TENSOR_LIKE, flatten
from tensorlet.graph.control_flow.tensor_array import TensorArray
from tensorlet.graph.tracing.tensor_spec import TensorSpec
from tensorlet.ops.basic import convert_to_tensor, shape, stop_gradient


def while_loop(
    cond: Callable[..., Any],
    body: Callable[..., Any],
    loop_vars: Sequence[Any],
    shape_invariants: Any = None,
    parallel_iterations: int = 10,
    back_prop: bool = True,
    swap_memory: bool = False,
    maximum_iterations: Any = None,
    name: str | None = None,
) -> Any:
    """Replaces `loop_vars` with `body(*loop_vars)` for as long as `cond(*loop_vars)` is true."""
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
    return nest.pack_sequence_as(loop_vars, leaves)


def _as_loop_vars(returned: Any, loop_vars: Sequence[Any]) -> list[Any]:
    """With one variable, the body may return it bare."""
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


def map_fn(
    fn: Callable[[Any], Any],
    elems: Any,
    dtype: Any = None,
    parallel_iterations: int | None = None,
    back_prop: bool = True,
    swap_memory: bool = False,
    infer_shape: bool = True,
    name: str | None = None,
    fn_output_signature: Any = None,
) -> Any:
    """`fn` of each row of `elems`, stacked. Declare results of another dtype or structure."""
    elems = _as_rows(elems)
    signature = dtype if fn_output_signature is None else fn_output_signature
    if signature is None:
        signature = nest.map_structure(lambda tensor: tensor.dtype, elems)
    result = _sweep(lambda _, row: ((), fn(row)), elems, (), signature, name or "map")
    return result if back_prop else nest.map_structure(stop_gradient, result)


def scan(
    fn: Callable[[Any, Any], Any],
    elems: Any,
    initializer: Any = None,
    parallel_iterations: int = 10,
    back_prop: bool = True,
    swap_memory: bool = False,
    infer_shape: bool = True,
    reverse: bool = False,
    name: str | None = None,
) -> Any:
    """Each value of `total = fn(total, row)` over the rows of `elems`, stacked."""

    def in_order(tensor: Tensor) -> Tensor:
        return tensor[::-1] if reverse else tensor

    def step(total: Any, row: Any) -> tuple[Any, Any]:
        total = fn(total, row)
        return total, total

    elems = nest.map_structure(in_order, _as_rows(elems))
    seeded = initializer is None
    start = nest.map_structure(*((lambda x: x[0], elems) if seeded else (as_tensor, initializer)))
    signature = nest.map_structure(lambda tensor: TensorSpec(None, tensor.dtype), start)
    result = _sweep(step, elems, start, signature, name or "scan", seeded=seeded)
    result = nest.map_structure(in_order, result)
    return result if back_prop else nest.map_structure(stop_gradient, result)


def foldl(
    fn: Callable[[Any, Any], Any], elems: Any, initializer: Any = None, **options: Any
) -> Any:
    """The last value of `total = fn(total, row)` over the rows of `elems`."""
    elems = _as_rows(elems)
    length = shape(nest.flatten(elems)[0])[0]

    def row(index: Any) -> Any:
        return nest.map_structure(lambda tensor: tensor[index], elems)

    def body(index: Any, total: Any) -> Any:
        return index + 1, fn(total, row(index))

    start = (1, row(0)) if initializer is None else (0, nest.map_structure(as_tensor, initializer))
    return while_loop(lambda index, _: index < length, body, start, **options)[1]


def foldr(
    fn: Callable[[Any, Any], Any], elems: Any, initializer: Any = None, **options: Any
) -> Any:
    """`foldl` from the last row to the first."""
    return foldl(fn, nest.map_structure(lambda x: x[::-1], _as_rows(elems)), initializer, **options)


def _as_rows(elems: Any) -> Any:
    elems = nest.map_structure(as_tensor, elems)
    for tensor in nest.flatten(elems):
        shapes.check_min_rank(tensor._dims, 1, "elems")
    return elems


def _sweep(
    step: Callable[[Any, Any], tuple[Any, Any]],
    elems: Any,
    carry: Any,
    signature: Any,
    name: str,
    *,
    seeded: bool = False,
) -> Any:
    """Stacks what `step(carry, row)` emits. If `seeded`, the carry is the first row's result."""
    tensors = nest.flatten(elems)
    known = functools.reduce(shapes.merge_dim, [tensor.shape[0] for tensor in tensors])
    length = shape(tensors[0])[0] if known is None else known
    sources = [TensorArray(tensor.dtype, length).unstack(tensor) for tensor in tensors]
    specs = [
        x if isinstance(x, TensorSpec) else TensorSpec(None, x) for x in nest.flatten(signature)
    ]
    sinks = [TensorArray(spec.dtype, length, element_shape=spec.shape) for spec in specs]

    def written(arrays: list[TensorArray], index: Any, emitted: Any) -> list[TensorArray]:
        nest.assert_same_structure(signature, emitted, check_types=False)
        return [array.write(index, x) for array, x in zip(arrays, nest.flatten(emitted))]

    def body(index: Any, carry: Any, arrays: list[TensorArray]) -> Any:
        row = nest.pack_sequence_as(elems, [source.read(index) for source in sources])
        carry, emitted = step(carry, row)
        return index + 1, carry, written(arrays, index, emitted)

    state = [as_tensor(int(seeded)), carry, written(sinks, 0, carry) if seeded else sinks]
    arrays = while_loop(lambda index, *_: index < length, body, state, name=name)[-1]
    return nest.pack_sequence_as(signature, [array.stack() for array in arrays])
