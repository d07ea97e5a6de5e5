# SPDX-License-Identifier: Apache-2.0
"""Op definitions, by name."""

from __future__ import annotations

import functools
import importlib
from collections.abc import Collection, Mapping, Sequence
from typing import Any, Callable, Optional, TypeVar

import numpy as np

from tensorlet.core import dtypes
from tensorlet.core.dtypes import DType
from tensorlet.core.errors import AlreadyExistsError, InvalidArgumentError, NotFoundError
from tensorlet.core.signature import Attr, Attrs, Input
from tensorlet.core.spec import Spec
from tensorlet.core.tensor import Tensor
from tensorlet.core.xla import Lowering, lowering_of

Kernel = Callable[..., Any]
Gradients = Sequence[Optional[Tensor]]
Gradient = Callable[..., Gradients]
_G = TypeVar("_G", bound=Callable[..., Any])

_OPS: dict[str, OpDef] = {}
_LAZY_OP_MODULES: list[str] = []


class Differentiable:
    """What a recorder needs of an op. On its own, it stands for a composite such as a call.

    `gradient(step, *output_gradients)` returns one gradient or `None` for each input. Of several
    output gradients, those that nothing contributed to are `None`.
    """

    def __init__(self, name: str, gradient: Gradient | None, differentiable: bool = True) -> None:
        self.name = name
        self.gradient = gradient
        self.differentiable = differentiable
        # `jvp(step, input_tangents)`, for when forward mode cannot derive it from the gradient.
        self.jvp: Gradient | None = None


class Step:
    """One application of an op, as its gradient function sees it."""

    __slots__ = ("attrs", "grads", "inputs", "links", "op", "outputs", "uses")

    def __init__(
        self,
        op: Differentiable,
        inputs: Sequence[Tensor],
        outputs: Sequence[Tensor],
        attrs: Attrs,
        links: Sequence[Any],
    ) -> None:
        self.op = op
        self.inputs = inputs
        self.outputs = outputs
        self.attrs = attrs
        self.links = links  # For each input, where its gradient goes; `None` if it is not wanted.
        self.grads: list[Tensor | None] = [None] * len(outputs)
        self.uses = 0  # How many uses of the outputs have still to hand a gradient back.

    @property
    def needs(self) -> list[bool]:
        """For each input, whether its gradient is wanted."""
        return [link is not None for link in self.links]

    def get_attr(self, name: str) -> Any:
        return self.attrs[name]


class OpDef(Differentiable):
    """An op: its signature, kernel, shape function, gradient and lowering to XLA.

    `kernel(*arrays, **attrs)` returns an array, or a tuple unless there is a single output. It
    never changes an input, though it may return one or a view of one. `shape_fn(*specs, **attrs)`
    returns a `Spec` or a sequence of them. Both refuse bad input with `ValueError`.

    Lists are passed flat. An output named with a trailing `*` is a list. With `checked`, the shape
    function vets the inputs of each call, so that the kernel need not. `fresh` promises that the
    result shares no memory with anything else, and `elementwise` that each of its elements comes
    from the same element of the broadcast inputs. A ufunc or a `portable` kernel needs no
    `lowering`; `core/xla.py` says how to write one.
    """

    def __init__(
        self,
        name: str,
        inputs: Sequence[str],
        kernel: Kernel,
        shape_fn: Callable[..., Any] | None = None,
        *,
        outputs: Sequence[str] = ("output",),
        attrs: Mapping[str, str | tuple[str, Any]] | None = None,
        types: Mapping[str, Collection[DType]] | None = None,
        stateful: bool = False,
        gradient: Gradient | None = None,
        differentiable: bool = True,
        checked: bool = False,
        fresh: bool = False,
        elementwise: bool = False,
        lowering: Lowering | None = None,
    ) -> None:
        super().__init__(name, gradient, differentiable)
        self.inputs = tuple(map(Input.parse, inputs))
        self.outputs = tuple(outputs)
        self.attrs = {key: Attr.declare(key, value) for key, value in (attrs or {}).items()}
        self.types = dict(types or {})
        self.stateful = stateful
        self.shape_fn = shape_fn
        self.unchecked_kernel = kernel
        self.kernel = _vetted(kernel, shape_fn) if checked and shape_fn else kernel
        self.ufunc = kernel if isinstance(kernel, np.ufunc) else None
        self.fresh = fresh or self.ufunc is not None
        self.elementwise = elementwise
        self.lowering = lowering or lowering_of(kernel)
        self.single_output = len(self.outputs) == 1 and not self.outputs[0].endswith("*")
        self.accepted: set[Any] = set()  # The numpy dtypes of calls that passed `check_dtypes`.
        lengths = {declared.length for declared in self.inputs if declared.length}
        if len(lengths - set(self.attrs)) > 1:
            raise ValueError(f"{name} has several lists: declare their lengths as int attributes")

    def input_lengths(self, flat_count: int, attrs: Attrs) -> dict[str, int]:
        """How many of `flat_count` tensors belong to each declared input."""
        stated = [attrs.get(each.length) if each.length else 1 for each in self.inputs]
        rest = flat_count - sum(filter(None, stated))
        lengths = [rest // stated.count(None) if count is None else count for count in stated]
        if rest < 0 or sum(lengths) != flat_count:
            names = ", ".join(each.name for each in self.inputs)
            raise TypeError(f"got {flat_count} tensors for the inputs ({names})")
        return {each.name: length for each, length in zip(self.inputs, lengths)}

    def check_dtypes(self, given: Sequence[DType], attrs: Attrs) -> None:
        """Raises `TypeError` unless the flat inputs may have these dtypes."""
        lengths = self.input_lengths(len(given), attrs)
        flat = [each for each in self.inputs for _ in range(lengths[each.name])]
        bound = dict(dtypes.BY_NAME)
        for declared, dtype in zip(flat, given):
            if declared.type is None:
                continue
            expected = bound.setdefault(declared.type, dtype)
            allowed = self.types.get(declared.type, dtypes.ALL)
            if dtype is not expected or dtype not in allowed:
                names = [expected.name] if dtype is not expected else [d.name for d in allowed]
                raise TypeError(
                    f"input {declared.name!r} was expected to be a {' or '.join(sorted(names))} "
                    f"tensor but is a {dtype.name} tensor"
                )

    def infer(self, specs: Sequence[Spec], attrs: Attrs) -> tuple[Spec, ...]:
        """The outputs' specs. Bad dtypes raise `TypeError`, and bad shapes `ValueError`."""
        if self.shape_fn is None:
            raise InvalidArgumentError(f"Op {self.name} has no shape function")
        self.check_dtypes([spec.dtype for spec in specs], attrs)
        result = self.shape_fn(*specs, **attrs)
        return (result,) if self.single_output else tuple(result)

    def set_gradient(self, gradient: _G) -> _G:
        """Decorator that gives this op its one gradient function."""
        self._check_gradient_is_unset()
        self.gradient = gradient
        return gradient

    def set_lowering(self, lowering: _G) -> _G:
        """Decorator that says how XLA computes this op."""
        self.lowering = lowering
        return lowering

    def set_not_differentiable(self) -> None:
        self._check_gradient_is_unset()
        self.differentiable = False

    def _check_gradient_is_unset(self) -> None:
        if self.gradient is not None or not self.differentiable:
            raise AlreadyExistsError(f"A gradient is already registered for op {self.name}")

    def __reduce__(self) -> tuple[Any, ...]:
        return get_op, (self.name,)

    def __repr__(self) -> str:
        return f"<OpDef {self.name}({', '.join(each.name for each in self.inputs)})>"


def _vetted(kernel: Kernel, shape_fn: Callable[..., Any]) -> Kernel:
    @functools.wraps(kernel)
    def vetted(*arrays: Any, **attrs: Any) -> Any:
        shape_fn(*map(Spec.of, arrays), **attrs)
        return kernel(*arrays, **attrs)

    return vetted


def register(op: OpDef) -> OpDef:
    if _OPS.setdefault(op.name, op) is not op:
        raise AlreadyExistsError(f"An op named {op.name} is already registered")
    return op


def define(
    name: str, inputs: Sequence[str], shape_fn: Callable[..., Any] | None = None, **options: Any
) -> Callable[[Kernel], OpDef]:
    """Decorator that registers a kernel as an op. The options are `OpDef`'s."""
    return lambda kernel: register(OpDef(name, inputs, kernel, shape_fn, **options))


def register_lazily(*modules: str) -> None:
    """Names modules that define ops, and that are imported only when somebody looks for an op."""
    _LAZY_OP_MODULES.extend(modules)


def load_lazy_ops() -> None:
    """Imports those modules, so that no answer depends on what happens to be imported already."""
    for module in _LAZY_OP_MODULES:
        importlib.import_module(module)


def get_op(name: str) -> OpDef:
    """Returns the op of this name, or raises `NotFoundError`."""
    if name not in _OPS:
        load_lazy_ops()
    if name not in _OPS:
        raise NotFoundError(f"No op named {name!r} is registered")
    return _OPS[name]


def list_ops() -> list[OpDef]:
    """Returns every registered op, sorted by name."""
    load_lazy_ops()
    return [_OPS[name] for name in sorted(_OPS)]
