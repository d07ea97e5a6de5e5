# SPDX-License-Identifier: Apache-2.0
"""Variables: tensors that can be given a new value."""

from __future__ import annotations

import functools
from typing import Any, Callable, NoReturn

from tensorlet.core import shapes
from tensorlet.core.context import init_scope, scoped, thread
from tensorlet.core.convert import as_indices, as_tensor
from tensorlet.core.dispatch import NO_ATTRS, dispatch
from tensorlet.core.dtypes import INEXACT, Array, DType
from tensorlet.core.registry import OpDef
from tensorlet.core.shapes import TensorShape
from tensorlet.core.spec import Spec
from tensorlet.core.tensor import EagerTensor, Operand, Tensor, show_elements
from tensorlet.core.types import DTypeLike, IndexLike, NumericLike, ShapeLike, TensorLike
from tensorlet.ops.basic import convert_to_tensor
from tensorlet.ops.resource import (
    ASSIGN,
    ASSIGN_ADD,
    ASSIGN_SUB,
    READ_VARIABLE,
    SCATTER_ADD,
    SCATTER_ASSIGN,
    SCATTER_SUB,
    SLICE_ASSIGN,
    VAR_HANDLE,
)
from tensorlet.ops.slicing import encode

_POSITIONAL = (
    "initial_value",
    "trainable",
    "validate_shape",
    "caching_device",
    "name",
    "variable_def",
    "dtype",
)


class _Creatable(type):
    """Passes each new variable through the thread's `variable_creator_scope`s, innermost first."""

    def __call__(cls, *args: Any, **kwargs: Any) -> Any:
        create: Any = super().__call__
        creators = thread.context.variable_creators
        if not creators or cls is not Variable:
            return create(*args, **kwargs)
        for creator in creators:
            create = functools.partial(creator, create)
        return create(**{"name": None, "dtype": None, **dict(zip(_POSITIONAL, args)), **kwargs})


FIRST_USE_HOOKS: list[Callable[[Variable], None]] = []
"""Each is called before a variable is first used. A checkpoint restores late variables so."""


class _HandleOnFirstUse:
    """Runs the hooks. The variable's own attribute then hides this one, so later uses are free."""

    def __get__(self, variable: Variable, owner: type | None = None) -> Tensor:
        if variable is None:
            return self
        variable.handle = variable._handle
        for hook in FIRST_USE_HOOKS:
            hook(variable)
        return variable._handle


class Variable(Operand, metaclass=_Creatable):
    """A tensor of fixed dtype and shape whose value can be replaced.

    Args:
        initial_value: The first value, or a function of no arguments that returns it.
        trainable: Whether tapes watch it unasked, and modules list it for training. The default is
            true.
        validate_shape: Not needed, since the shape is always checked.
        caching_device: A hint for TensorFlow, which changes nothing here.
        name: The name that it is shown under.
        variable_def: Left out, so it must be `None`.
        dtype: The dtype of an initial value that has none.
        constraint: What an optimizer applies to the variable after each step.
        shape: A shape with `None` in the dimensions in which later values may differ.

    >>> total = tf.Variable([1, 2])
    >>> total.assign_add([10, 10]).numpy().tolist()
    [11, 12]
    """

    handle = _HandleOnFirstUse()

    def __init__(
        self,
        initial_value: TensorLike | Callable[[], TensorLike] | None = None,
        trainable: bool | None = None,
        validate_shape: bool = True,
        caching_device: Any = None,
        name: str | None = None,
        variable_def: None = None,
        dtype: DTypeLike | None = None,
        *,
        constraint: Callable[[Variable], TensorLike] | None = None,
        shape: ShapeLike | None = None,
    ) -> None:
        if initial_value is None:
            raise ValueError("A variable needs an initial_value")
        if variable_def is not None:
            raise ValueError("tensorlet has no VariableDef: give an initial_value alone")
        with init_scope():
            value = initial_value() if callable(initial_value) else initial_value
            value = convert_to_tensor(value, dtype)
            dims = value._dims if shape is None else TensorShape(shape)._dims
            shapes.merge(dims, value._dims)
            self._handle = dispatch(VAR_HANDLE, (value,), {"shape": dims})
        self.name = f"{thread.context.name_scope}{name or 'Variable'}:0"
        self.trainable = True if trainable is None else bool(trainable)
        self._made_trainable = self.trainable  # Freezing a layer changes only `trainable`.
        self.constraint = constraint
        self._declared = Spec(value.dtype, dims)
        self._read_attrs = {"dtype": value.dtype, "shape": dims}
        self._differentiable = value.dtype in INEXACT

    @property
    def _spec(self) -> Spec:
        return self._declared

    @property
    def dtype(self) -> DType:
        return self._declared.dtype

    @property
    def device(self) -> str:
        return self._handle.device

    def read_value(self) -> Tensor:
        """The present value, which later assignments leave as it is."""
        context, handle = thread.context, self.handle
        for recorder in context.recorders:
            recorder.variable_accessed(self)
        if context.graph or context.device or type(handle) is not EagerTensor:
            return dispatch(READ_VARIABLE, (handle,), self._read_attrs)
        value = EagerTensor(handle._array.array)  # Here there is nothing to check or compute.
        for recorder in context.recorders:
            recorder.record(READ_VARIABLE, (handle,), (value,), self._read_attrs)
        return value

    value = _to_tensor = read_value

    def _fetch(self) -> Array:
        with scoped(recorders=()):
            return self.read_value()._fetch()

    def __bool__(self) -> bool:
        return bool(self.read_value())

    def _refuse_in_place(self, _other: Any) -> NoReturn:
        raise RuntimeError(
            "`variable += x` and the like are not supported: use assign_add, assign_sub or assign "
            "to change the variable, or `y = variable + x` for a new tensor"
        )

    __iadd__ = __isub__ = __imul__ = __itruediv__ = __ipow__ = _refuse_in_place

    def _update(self, op: OpDef, value: Any, name: str | None, read_value: bool) -> Variable | Any:
        dtype = self._declared.dtype
        if type(value) is not EagerTensor or value._array.dtype is not dtype._numpy:
            value = convert_to_tensor(as_tensor(value, dtype), dtype)
        dispatch(op, (self.handle, value), NO_ATTRS, name)
        # In a graph, the variable stands for the update, as in `control_dependencies`.
        return self if read_value or thread.context.graph else None

    def assign(
        self,
        value: TensorLike,
        use_locking: bool = False,
        name: str | None = None,
        read_value: bool = True,
    ) -> Variable | Any:
        """Replaces the value, and returns this variable. Earlier reads stay as they were.

        Args:
            value: A value of the variable's dtype and shape.
            use_locking: Not needed, since every update is atomic.
            name: The name of the node in a graph.
            read_value: If it is false, an eager call returns `None`.

        >>> tf.Variable([1, 2]).assign([3, 4]).numpy().tolist()
        [3, 4]
        """
        tensor = as_tensor(value, self.dtype)
        if not shapes.compatible(self._dims, tensor._dims):
            raise ValueError(
                f"Cannot assign a value of shape {tensor.shape} to variable {self.name!r} "
                f"of shape {self.shape}"
            )
        return self._update(ASSIGN, tensor, name, read_value)

    def assign_add(
        self,
        delta: NumericLike,
        use_locking: bool = False,
        name: str | None = None,
        read_value: bool = True,
    ) -> Variable | Any:
        """Adds to the value, atomically, and returns this variable."""
        return self._update(ASSIGN_ADD, delta, name, read_value)

    def assign_sub(
        self,
        delta: NumericLike,
        use_locking: bool = False,
        name: str | None = None,
        read_value: bool = True,
    ) -> Variable | Any:
        """Subtracts from the value, atomically, and returns this variable."""
        return self._update(ASSIGN_SUB, delta, name, read_value)

    def scatter_nd_update(
        self, indices: IndexLike, updates: TensorLike, name: str | None = None
    ) -> Variable:
        """Replaces the slices at `indices`, and returns this variable."""
        return self._scatter(SCATTER_ASSIGN, indices, updates, name)

    def scatter_nd_add(
        self, indices: IndexLike, updates: NumericLike, name: str | None = None
    ) -> Variable:
        """Adds to the slices at `indices`, and returns this variable."""
        return self._scatter(SCATTER_ADD, indices, updates, name)

    def scatter_nd_sub(
        self, indices: IndexLike, updates: NumericLike, name: str | None = None
    ) -> Variable:
        """Subtracts from the slices at `indices`, and returns this variable."""
        return self._scatter(SCATTER_SUB, indices, updates, name)

    def _scatter(self, op: OpDef, indices: Any, updates: Any, name: str | None) -> Variable:
        values = convert_to_tensor(updates, self.dtype)
        dispatch(op, (self.handle, as_indices(indices), values), name=name)
        return self

    def _assign_slice(self, key: Any, value: Any, name: str | None = None) -> Variable:
        """This is what `variable[key].assign(value)` calls."""
        static, indices = encode(key)
        inputs = (self.handle, convert_to_tensor(value, self.dtype), *indices)
        dispatch(SLICE_ASSIGN, inputs, {"key": static}, name)
        return self

    def __repr__(self) -> str:
        with init_scope():
            elements = show_elements(self.numpy())
        described = f"{self.name!r} shape={self.shape} dtype={self.dtype.name}"
        return f"<tf.Variable {described}, numpy={elements}>"
