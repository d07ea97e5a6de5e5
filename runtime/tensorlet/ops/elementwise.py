# SPDX-License-Identifier: Apache-2.0
"""How element-wise ops are declared: a kernel, and a slope for each input."""

from __future__ import annotations

from collections.abc import Collection
from typing import Any, Callable, Protocol, TypeVar

from tensorlet.core import shapes
from tensorlet.core.convert import as_pair, as_tensor
from tensorlet.core.dispatch import NO_ATTRS, dispatch
from tensorlet.core.dtypes import DType
from tensorlet.core.registry import Gradients, Kernel, OpDef, Step, register
from tensorlet.core.spec import Spec
from tensorlet.core.tensor import EagerTensor, Tensor
from tensorlet.core.types import NumericLike, TensorLike
from tensorlet.core.xla import Lowering
from tensorlet.ops.broadcasting import unbroadcast

_F = TypeVar("_F", bound=Callable[..., Tensor])

# (gradient of the result, x, result) -> gradient of x
UnaryRule = Callable[[Tensor, Tensor, Tensor], Tensor]
# (gradient of the result, x, y, result) -> gradient of x or y, before broadcasting is undone
BinaryRule = Callable[[Tensor, Tensor, Tensor, Tensor], Tensor]


class Unary(Protocol):
    def __call__(self, x: NumericLike, name: str | None = None) -> Tensor: ...


class AnyBinary(Protocol):
    """A `Binary` that also takes strings."""

    def __call__(self, x: TensorLike, y: TensorLike, name: str | None = None) -> Tensor: ...


class Binary(Protocol):
    def __call__(self, x: NumericLike, y: NumericLike, name: str | None = None) -> Tensor: ...


def unary(
    op_name: str,
    kernel: Kernel,
    types: Collection[DType],
    rule: UnaryRule | None = None,
    result: Callable[[DType], DType] | None = None,
    lowering: Lowering | None = None,
) -> Unary:
    """Registers an op of one input and returns its function. No rule means no gradient."""

    def shape_fn(x: Spec) -> Spec:
        return Spec(result(x.dtype) if result else x.dtype, x.shape)

    op = _define(op_name, ["x: T"], kernel, shape_fn, types, lowering)
    if rule is None:
        op.set_not_differentiable()
    else:
        op.set_gradient(lambda step, grad: (rule(grad, step.inputs[0], step.outputs[0]),))

    def apply(x: Any, name: str | None = None) -> Tensor:
        return dispatch(op, (x if type(x) is EagerTensor else as_tensor(x),), NO_ATTRS, name)

    return _named(apply, op)


def binary(
    op_name: str,
    kernel: Kernel,
    types: Collection[DType],
    rules: tuple[BinaryRule, BinaryRule] | None = None,
    result: Callable[[DType], DType] | None = None,
    convert: Callable[[Any, Any], tuple[Tensor, Tensor]] = as_pair,
    lowering: Lowering | None = None,
) -> Binary:
    """Registers an op of two inputs that broadcast, and returns its function."""

    def shape_fn(x: Spec, y: Spec) -> Spec:
        return Spec(result(x.dtype) if result else x.dtype, shapes.broadcast(x.shape, y.shape))

    op = _define(op_name, ["x: T", "y: T"], kernel, shape_fn, types, lowering)
    if rules is None:
        op.set_not_differentiable()
    else:
        op.set_gradient(_binary_gradient(*rules))

    def apply(x: Any, y: Any, name: str | None = None) -> Tensor:
        if type(x) is EagerTensor and type(y) is EagerTensor:
            return dispatch(op, (x, y), NO_ATTRS, name)
        return dispatch(op, convert(x, y), NO_ATTRS, name)

    return _named(apply, op)


def _define(
    name: str,
    inputs: list[str],
    kernel: Kernel,
    shape_fn: Callable[..., Spec],
    types: Collection[DType],
    lowering: Lowering | None,
) -> OpDef:
    return register(
        OpDef(
            name, inputs, kernel, shape_fn, types={"T": types}, elementwise=True, lowering=lowering
        )
    )


def _binary_gradient(for_x: BinaryRule, for_y: BinaryRule) -> Callable[[Step, Tensor], Gradients]:
    def gradient(step: Step, grad: Tensor) -> Gradients:
        x, y = step.inputs
        result = step.outputs[0]
        of_x = None if step.links[0] is None else for_x(grad, x, y, result)
        of_y = None if step.links[1] is None else for_y(grad, x, y, result)
        if type(x) is EagerTensor and type(y) is EagerTensor and x._array.shape == y._array.shape:
            return of_x, of_y
        # A scalar cannot have stretched the other operand, even one whose shape is unknown.
        return (
            of_x if of_x is None or y._dims == () else unbroadcast(of_x, x),
            of_y if of_y is None or x._dims == () else unbroadcast(of_y, y),
        )

    return gradient


def _named(function: _F, op: OpDef) -> _F:
    function.__name__ = function.__qualname__ = op.name
    function.__doc__ = f"Applies the op {op.name} to each element."
    return function
