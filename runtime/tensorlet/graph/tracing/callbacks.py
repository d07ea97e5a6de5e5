# SPDX-License-Identifier: Apache-2.0
"""`py_function` and `numpy_function`: Python that runs each time a graph does."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from itertools import compress
from typing import Any

import numpy as np

from tensorlet.autodiff.tape import GradientTape
from tensorlet.core import dtypes, nest
from tensorlet.core.context import executing_eagerly, scoped
from tensorlet.core.convert import as_tensor
from tensorlet.core.dispatch import as_value, dispatch_many, record
from tensorlet.core.dtypes import Array, DType, as_dtype
from tensorlet.core.registry import Differentiable, Gradients, OpDef, Step, register
from tensorlet.core.spec import Spec
from tensorlet.core.tensor import EagerTensor, Tensor
from tensorlet.graph.tracing.backward_graph import spread
from tensorlet.ops.basic import convert_to_tensor, reshape, shape_of


def _kernel(*values: Array, func: Callable[..., Any], Tout: Sequence[DType]) -> list[Array]:
    with scoped(graph=None, recorders=()):
        results = _results(func(*[EagerTensor(as_value(value)) for value in values]), Tout)
    return [result._fetch() for result in results]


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
    func: Any = None, inp: Any = None, Tout: Any = None, name: str | None = None
) -> Any:
    """Calls `func` eagerly on the tensors `inp`. With only `Tout`, this is a decorator.

    The gradient calls `func` again, under a tape.
    """
    return _wrap(_call_on_tensors, func, inp, Tout, name)


def numpy_function(
    func: Any = None,
    inp: Any = None,
    Tout: Any = None,
    stateful: bool = True,
    name: str | None = None,
) -> Any:
    """Like `py_function`, but `func` takes and returns numpy arrays, and has no gradient."""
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
    func: Callable[..., Any], inputs: list[Tensor], Tout: tuple[DType, ...], name: str | None = None
) -> Sequence[Tensor]:
    if executing_eagerly():
        return _results(func(*inputs), Tout)
    outputs = dispatch_many(EAGER_PY_FUNC, inputs, {"func": func, "Tout": Tout}, name)
    if outputs:
        record(Differentiable("EagerPyFunc", functools.partial(_gradient, func)), inputs, outputs)
    return outputs


def _gradient(func: Callable[..., Any], step: Step, *grads: Tensor | None) -> Gradients:
    wanted = [need and x.dtype in dtypes.INEXACT for need, x in zip(step.needs, step.inputs)]
    given = [grad is not None for grad in grads]
    Tout, count = [output.dtype for output in step.outputs], len(step.inputs)

    def backward(*tensors: Tensor) -> Any:
        sources = list(compress(tensors, wanted))
        with GradientTape() as tape:
            tape.watch(sources)
            targets = list(compress(_results(func(*tensors[:count]), Tout), given))
        return tape.gradient(targets, sources, tensors[count:], unconnected_gradients="zero")

    sources = list(compress(step.inputs, wanted))
    inputs = [*step.inputs, *[grad for grad in grads if grad is not None]]
    found = _call_on_tensors(backward, inputs, tuple([source.dtype for source in sources]))
    return spread(wanted, [reshape(grad, shape_of(x)) for grad, x in zip(found, sources)])
