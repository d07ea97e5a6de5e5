# SPDX-License-Identifier: Apache-2.0
"""`tf.registry`: inspect the ops, and add your own."""

from __future__ import annotations

import functools
from collections.abc import Collection, Mapping, Sequence
from typing import Any, Callable, NamedTuple

import numpy as np

from tensorlet.autodiff.custom import users_gradient
from tensorlet.core import dtypes
from tensorlet.core.convert import as_tensor, first_dtype
from tensorlet.core.dispatch import as_value, dispatch
from tensorlet.core.dtypes import Array, DType
from tensorlet.core.registry import Kernel, OpDef, get_op, list_ops, load_lazy_ops, register
from tensorlet.core.spec import Spec
from tensorlet.core.tensor import Tensor

__all__ = ["Call", "OpDef", "Spec", "bind", "get_op", "list_ops", "register_op"]


class Call(NamedTuple):
    """An op with its arguments checked and laid out flat."""

    op: OpDef
    inputs: tuple[Tensor, ...]
    attrs: dict[str, Any]

    def input_length(self, name: str) -> int:
        """How many of the flat `inputs` belong to the input of this name."""
        return self.op.input_lengths(len(self.inputs), self.attrs)[name]

    def run(self, name: str | None = None) -> Any:
        """The output, or a tuple of them."""
        return dispatch(self.op, self.inputs, self.attrs, name)


def bind(op_type: str, /, *args: Any, **kwargs: Any) -> Call:
    """Matches inputs (in order or by name) and attributes (by name) to an op's declaration."""
    op = get_op(op_type)
    names = [declared.name for declared in op.inputs]
    given = dict(zip(names, args), **kwargs)
    unknown = sorted(set(given) - {*names, *op.attrs})
    if unknown or len(given) < len(args) + len(kwargs):
        raise TypeError(f"{op.name} takes {[*names, *op.attrs]} once each; got {unknown or 'more'}")
    for declared in op.inputs:
        if declared.length in op.attrs and declared.name in given:
            given[str(declared.length)] = len(given[declared.name])
    required = [*names, *(attr.name for attr in op.attrs.values() if attr.required)]
    if missing := [name for name in required if name not in given]:
        raise TypeError(f"{op.name} is missing {', '.join(missing)}")
    attrs = {
        name: attr.read(given[name]) if name in given else attr.default
        for name, attr in op.attrs.items()
    }
    return Call(op, _flat_inputs(op, given), attrs)


def _flat_inputs(op: OpDef, given: Mapping[str, Any]) -> tuple[Tensor, ...]:
    """Values that are not tensors take the dtype of those that share their type variable."""
    bound: dict[str | None, DType | None] = {}
    for each in op.inputs:
        if each.type is not None and bound.get(each.type) is None:
            bound[each.type] = dtypes.BY_NAME.get(each.type) or first_dtype(given[each.name])
    flat = []
    for each in op.inputs:
        for value in given[each.name] if each.length else [given[each.name]]:
            flat.append(as_tensor(value, bound.get(each.type)))
            if each.type is not None:
                bound[each.type] = bound[each.type] or flat[-1].dtype
    return tuple(flat)


def register_op(
    name: str,
    inputs: Sequence[str],
    kernel: Kernel,
    shape_fn: Callable[..., Any] | None = None,
    *,
    outputs: Sequence[str] = ("output",),
    attrs: Mapping[str, str | tuple[str, Any]] | None = None,
    types: Mapping[str, Collection[DType]] | None = None,
    stateful: bool = False,
    gradient: Callable[..., Any] | None = None,
    differentiable: bool = True,
) -> Callable[..., Any]:
    """Registers an op, and returns the function that applies it.

    `kernel(*arrays, **attrs)` computes, `shape_fn(*specs, **attrs)` describes the result for
    graphs, and `gradient(op, *output_gradients)` is as for `tf.RegisterGradient`.
    """
    if not name.isidentifier():
        raise ValueError(f"An op's name must be an identifier, not {name!r}")

    load_lazy_ops()  # The name may be that of a built-in op.

    def guarded(*arrays: Any, **values: Any) -> Any:
        result = kernel(*map(_read_only, arrays), **values)
        return _owned(result) if op.single_output else tuple(map(_owned, result or ()))

    op: OpDef = OpDef(
        name,
        inputs,
        functools.wraps(kernel)(guarded),
        shape_fn,
        outputs=outputs,
        attrs=attrs,
        types=types,
        stateful=stateful,
        gradient=gradient and users_gradient(gradient),
        differentiable=differentiable,
    )
    return op_function(register(op).name)


def op_function(op_type: str) -> Callable[..., Any]:
    def apply(*args: Any, name: str | None = None, **kwargs: Any) -> Any:
        return bind(op_type, *args, **kwargs).run(name)

    apply.__name__ = apply.__qualname__ = op_type
    return apply


def _read_only(value: Any) -> Any:
    view = as_value(value)
    if isinstance(view, np.ndarray):
        view = view.view()
        view.flags.writeable = False
    return view


def _owned(result: Any) -> Array:
    """A copy, since the kernel may keep the array that it returned and change it later."""
    return as_tensor(result)._fetch()
