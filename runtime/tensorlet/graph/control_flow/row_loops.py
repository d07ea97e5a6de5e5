# SPDX-License-Identifier: Apache-2.0
"""The loops over the rows of a tensor: `map_fn`, `scan`, `foldl` and `foldr`."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any, TypeVar, cast

from tensorlet.core import nest, shapes
from tensorlet.core.convert import as_tensor
from tensorlet.core.tensor import Tensor
from tensorlet.graph.control_flow.functional import while_loop
from tensorlet.graph.control_flow.tensor_array import TensorArray
from tensorlet.graph.tracing.tensor_spec import TensorSpec
from tensorlet.ops.basic import shape, stop_gradient

_T = TypeVar("_T")


def map_fn(
    fn: Callable[[Any], _T],
    elems: Any,
    dtype: Any = None,
    parallel_iterations: int | None = None,
    back_prop: bool = True,
    swap_memory: bool = False,
    infer_shape: bool = True,
    name: str | None = None,
    fn_output_signature: Any = None,
) -> _T:
    """Applies `fn` to each row of `elems`, and stacks the results.

    Args:
        fn: Takes a row, in the structure of `elems`.
        elems: A tensor, or a nest of tensors that have one length.
        dtype: An older name for `fn_output_signature`.
        parallel_iterations: Has no effect.
        back_prop: Whether gradients pass through the loop.
        swap_memory: Has no effect.
        infer_shape: Has no effect: results that are stacked always have one shape.
        name: A name for the node.
        fn_output_signature: The dtype or `TensorSpec` of each result, if they are unlike the rows.

    >>> tf.map_fn(tf.reduce_sum, tf.constant([[1, 2], [3, 4]])).numpy().tolist()
    [3, 7]
    """
    elems = _as_rows(elems)
    signature = dtype if fn_output_signature is None else fn_output_signature
    if signature is None:
        signature = nest.map_structure(lambda tensor: tensor.dtype, elems)
    result = _stack_steps(lambda _, row: ((), fn(row)), elems, (), signature, name or "map")
    return cast(_T, result if back_prop else nest.map_structure(stop_gradient, result))


def scan(
    fn: Callable[[Any, Any], _T],
    elems: Any,
    initializer: Any = None,
    parallel_iterations: int = 10,
    back_prop: bool = True,
    swap_memory: bool = False,
    infer_shape: bool = True,
    reverse: bool = False,
    name: str | None = None,
) -> _T:
    """Computes `total = fn(total, row)` for each row of `elems`, and stacks every total.

    Args:
        fn: Takes the total so far and a row, and returns the next total.
        elems: A tensor, or a nest of tensors that have one length.
        initializer: The first total. Without it, the first row is.
        parallel_iterations: Has no effect.
        back_prop: Whether gradients pass through the loop.
        swap_memory: Has no effect.
        infer_shape: Has no effect: results that are stacked always have one shape.
        reverse: Whether to start from the last row.
        name: A name for the node.

    >>> tf.scan(lambda total, x: total + x, tf.constant([1, 2, 3])).numpy().tolist()
    [1, 3, 6]
    """

    def in_order(tensor: Tensor) -> Tensor:
        return tensor[::-1] if reverse else tensor

    def step(total: Any, row: Any) -> tuple[Any, Any]:
        total = fn(total, row)
        return total, total

    elems = nest.map_structure(in_order, _as_rows(elems))
    seeded = initializer is None
    start = nest.map_structure(*((lambda x: x[0], elems) if seeded else (as_tensor, initializer)))
    signature = nest.map_structure(lambda tensor: TensorSpec(None, tensor.dtype), start)
    result = _stack_steps(step, elems, start, signature, name or "scan", seeded=seeded)
    result = nest.map_structure(in_order, result)
    return cast(_T, result if back_prop else nest.map_structure(stop_gradient, result))


def foldl(fn: Callable[[Any, Any], _T], elems: Any, initializer: Any = None, **options: Any) -> _T:
    """Computes `total = fn(total, row)` for each row of `elems`, and returns the last total.

    Args:
        fn: Takes the total so far and a row, and returns the next total.
        elems: A tensor, or a nest of tensors that have one length.
        initializer: The first total. Without it, the first row is.
        **options: Are passed on to `while_loop`.

    >>> int(tf.foldl(lambda total, x: total * 10 + x, tf.constant([1, 2, 3])))
    123
    """
    elems = _as_rows(elems)
    length = shape(nest.flatten(elems)[0])[0]

    def row(index: Any) -> Any:
        return nest.map_structure(lambda tensor: tensor[index], elems)

    def body(index: Any, total: Any) -> Any:
        return index + 1, fn(total, row(index))

    start = (1, row(0)) if initializer is None else (0, nest.map_structure(as_tensor, initializer))
    return cast(_T, while_loop(lambda index, _: index < length, body, start, **options)[1])


def foldr(fn: Callable[[Any, Any], _T], elems: Any, initializer: Any = None, **options: Any) -> _T:
    """Does what `foldl` does, from the last row to the first."""
    return foldl(fn, nest.map_structure(lambda x: x[::-1], _as_rows(elems)), initializer, **options)


def _as_rows(elems: Any) -> Any:
    elems = nest.map_structure(as_tensor, elems)
    for tensor in nest.flatten(elems):
        shapes.check_min_rank(tensor._dims, 1, "elems")
    return elems


def _stack_steps(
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
