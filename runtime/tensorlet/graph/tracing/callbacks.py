# SPDX-License-Identifier: Apache-2.0
"""`py_function` and `numpy_function`: Python that runs each time a graph does."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from itertools import compress
from typing import Any

import numpy as np

from tensorlet.autodiff.backward import backpropagate
from tensorlet.autodiff.recording import Tape
from tensorlet.core import dtypes, nest
from tensorlet.core.context import executing_eagerly, scoped, thread
from tensorlet.core.convert import as_tensor
from tensorlet.core.dispatch import as_value, dispatch_many, record
from tensorlet.core.dtypes import Array, DType, as_dtype
from tensorlet.core.registry import Differentiable, Gradients, OpDef, Step, register
from tensorlet.core.spec import Opaque, Spec
from tensorlet.core.tensor import EagerTensor, Tensor
from tensorlet.core.types import TensorLike
from tensorlet.graph.ir.slots import EMPTY
from tensorlet.graph.tracing.backward_graph import spread
from tensorlet.ops.basic import convert_to_tensor, reshape, shape_of
from tensorlet.ops.creation import zeros_like


def _kernel(*values: Array, func: Callable[..., Any], Tout: Sequence[DType]) -> list[Array]:
    with scoped(graph=None, recorders=()):
        results = _results(func(*[EagerTensor(as_value(value)) for value in values]), Tout)
    return [x._array if type(x) is EagerTensor else x._fetch() for x in results]


def _results(returned: Any, Tout: Sequence[DType]) -> list[Tensor]:
    is_sequence = isinstance(returned, (list, tuple)) and (len(Tout) != 1 or len(returned) == 1)
    values = list(returned) if is_sequence else [returned] if Tout else []
    if len(values) != len(Tout):
        raise ValueError(f"the function returned {len(values)} values, but Tout has {len(Tout)}")
    return list(map(convert_to_tensor, values, Tout))


def _define(name: str) -> OpDef:
    return register(
        OpDef(
            name,
            ["inputs: N * any"],
            _kernel,
            lambda *_inputs, func, Tout: [Spec(dtype, None) for dtype in Tout],
            outputs=["output*"],
            attrs={"func": "any", "Tout": "list(type)"},
            stateful=True,
            differentiable=False,
        )
    )


EAGER_PY_FUNC, PY_FUNC = _define("EagerPyFunc"), _define("PyFunc")


def py_function(
    func: Callable[..., Any] | None = None,
    inp: Sequence[TensorLike] | None = None,
    Tout: Any = None,
    name: str | None = None,
) -> Any:
    """Calls a Python function eagerly each time a graph runs. With only `Tout`, it is a decorator.

    Gradients reach the tensors in `inp`. As in TensorFlow, they reach no variable or tensor that
    `func` gets in another way.

    Args:
        func: Takes an eager tensor for each of `inp`.
        inp: The list of arguments.
        Tout: The dtype of the result, or a list with the dtype of each result.
        name: A name for the node.

    >>> @tf.function
    ... def median(x):
    ...     return tf.py_function(lambda x: np.median(x.numpy()), [x], tf.float32)
    >>> float(median(tf.constant([1.0, 9.0, 2.0])))
    2.0
    """
    return _wrap(_call_on_tensors, func, inp, Tout, name)


def numpy_function(
    func: Callable[..., Any] | None = None,
    inp: Sequence[TensorLike] | None = None,
    Tout: Any = None,
    stateful: bool = True,
    name: str | None = None,
) -> Any:
    """Calls a Python function on numpy arrays each time a graph runs. It has no gradient.

    Args:
        func: Takes an array for each of `inp`.
        inp: The list of arguments.
        Tout: The dtype of the result, or a list with the dtype of each result.
        stateful: Has no effect: the function always runs.
        name: A name for the node.

    >>> tf.numpy_function(np.sort, [tf.constant([2, 1])], tf.int32).numpy().tolist()
    [1, 2]
    """
    return _wrap(_call_on_arrays, func, inp, Tout, name)


def _wrap(call: Callable[..., Any], func: Any, inp: Any, Tout: Any, name: str | None) -> Any:
    if Tout is None:
        raise TypeError("Tout must give the dtype of each result; for none, pass []")
    if func is None:
        return lambda func: _wrap(call, func, inp, Tout, name)
    if inp is None:
        return functools.wraps(func)(lambda *args: _wrap(call, func, args, Tout, name))
    types = tuple([as_dtype(getattr(each, "dtype", each)) for each in nest.flatten(Tout)])
    results = call(func, list(map(as_tensor, inp)), types, name)
    return list(results) if nest.is_nested(Tout) else results[0]


def _call_on_arrays(
    func: Callable[..., Any], inputs: list[Tensor], Tout: tuple[DType, ...], name: str | None
) -> Sequence[Tensor]:
    def on_tensors(*tensors: Tensor) -> Any:
        return func(*map(np.array, tensors))

    return dispatch_many(PY_FUNC, inputs, {"func": on_tensors, "Tout": Tout}, name)


def _call_on_tensors(
    func: Callable[..., Any], inputs: list[Tensor], Tout: tuple[DType, ...], name: str | None
) -> Sequence[Tensor]:
    if executing_eagerly() and not thread.context.recorders:
        return _results(func(*inputs), Tout)

    def forward(*tensors: Tensor) -> list[Tensor]:
        return _Run.of(lambda: _results(func(*tensors), Tout), tensors).as_outputs()

    return _differentiable_call(forward, inputs, (), Tout, name)


class _Run(Opaque):
    """One run of a Python function with its tape, so that its gradient need not run it again."""

    dtype = dtypes.variant

    def __init__(self, tape: Tape, inputs: Sequence[Tensor], outputs: Sequence[Tensor]) -> None:
        self.tape, self.inputs, self.outputs = tape, inputs, outputs

    @classmethod
    def of(
        cls, compute: Callable[[], list[Tensor]], inputs: Sequence[Tensor], past: Sequence[Any] = ()
    ) -> _Run:
        """Records `compute`, after the `past` entries of the run that it is the gradient of."""
        tape = Tape()
        for tensor in inputs:
            if tensor.dtype in dtypes.INEXACT:
                tape.watch(tensor)
        for entry in past:
            tape.record(*entry)
        with scoped(recorders=(tape,)):
            return cls(tape, inputs, compute())

    def as_outputs(self) -> list[Tensor]:
        return [*self.outputs, EagerTensor(self)]

    def zeros_like(self) -> Opaque:
        return EMPTY


def _differentiable_call(
    func: Callable[..., list[Tensor]],
    inputs: Sequence[Tensor],
    hidden: Sequence[Tensor],
    Tout: Sequence[DType],
    name: str | None = None,
) -> Sequence[Tensor]:
    """Calls `func`, whose last result is its `_Run`, on `hidden` and `inputs`."""
    attrs = {"func": func, "Tout": (*Tout, dtypes.variant)}
    *outputs, run = dispatch_many(EAGER_PY_FUNC, [*hidden, *inputs], attrs, name)
    if outputs:
        record(Differentiable("EagerPyFunc", functools.partial(_gradient, run)), inputs, outputs)
    return outputs


def _gradient(run: Tensor, step: Step, *grads: Tensor | None) -> Gradients:
    wanted = [need and x.dtype in dtypes.INEXACT for need, x in zip(step.needs, step.inputs)]
    given, count = [grad is not None for grad in grads], len(step.inputs)

    def backward(kept: EagerTensor, *tensors: Tensor) -> list[Tensor]:
        forward: _Run = kept._array
        seeds, sources = tensors[count:], list(compress(forward.inputs, wanted))

        def compute() -> list[Tensor]:
            targets = list(compress(forward.outputs, given))
            found = backpropagate(forward.tape.entries, targets, seeds, sources)
            return [zeros_like(x) if grad is None else grad for x, grad in zip(sources, found)]

        return _Run.of(compute, [*forward.inputs, *seeds], forward.tape.entries).as_outputs()

    sources = list(compress(step.inputs, wanted))
    inputs = [*step.inputs, *[grad for grad in grads if grad is not None]]
    found = _differentiable_call(backward, inputs, [run], [source.dtype for source in sources])
    return spread(wanted, [reshape(grad, shape_of(x)) for grad, x in zip(found, sources)])
