# SPDX-License-Identifier: Apache-2.0
"""The stateful ops on a variable's storage."""

from __future__ import annotations

import threading
from collections.abc import Collection
from typing import Any, Callable

import numpy as np

from tensorlet.core import dtypes, shapes
from tensorlet.core.dtypes import INDICES, Array, DType
from tensorlet.core.registry import Kernel, OpDef, define
from tensorlet.core.shapes import Dims, show
from tensorlet.core.spec import Opaque, Spec
from tensorlet.ops.basic import pass_gradient
from tensorlet.ops.scattering import SCATTER_ND, SCATTER_UPDATE
from tensorlet.ops.slicing import SLICE_UPDATE


class Storage(Opaque):
    """Holds a variable's array. Assignment rebinds it, so values already read stay as they were."""

    __slots__ = ("array", "dims", "lock")
    dtype = dtypes.resource

    def __init__(self, array: Array, dims: Dims) -> None:
        self.array = array
        self.dims = dims
        self.lock = threading.Lock()

    def check(self, value: Array, dims: Dims) -> None:
        if value.dtype != self.array.dtype or not shapes.compatible(value.shape, dims):
            raise ValueError(
                f"cannot update a variable of {self.array.dtype}{show(dims)} "
                f"with a value of {value.dtype}{show(value.shape)}"
            )

    def __reduce__(self) -> tuple[Any, ...]:
        return Storage, (self.array, self.dims)


@define(
    "VarHandleOp",
    ["initial_value"],
    lambda initial_value, shape: Spec(dtypes.resource, ()),
    attrs={"shape": "shape"},
    stateful=True,
    differentiable=False,
)
def VAR_HANDLE(initial_value: Array, shape: Dims) -> Storage:
    return Storage(initial_value, shape)


@define(
    "ReadVariableOp",
    ["resource: resource"],
    lambda handle, dtype, shape: Spec(dtype, shape),
    attrs={"dtype": "type", "shape": "shape"},
    stateful=True,
    gradient=pass_gradient,
)
def READ_VARIABLE(storage: Storage, dtype: DType, shape: Dims) -> Array:
    return storage.array


def _no_outputs(*_inputs: Spec, **_attrs: Any) -> tuple[()]:
    return ()


def _update_op(name: str, types: Collection[DType]) -> Callable[[Kernel], OpDef]:
    return define(
        name,
        ["resource: resource", "value: T"],
        _no_outputs,
        types={"T": types},
        outputs=(),
        stateful=True,
        differentiable=False,
    )


@_update_op("AssignVariableOp", dtypes.VALUES)
def ASSIGN(storage: Storage, value: Array) -> tuple[()]:
    storage.check(value, storage.dims)
    with storage.lock:
        storage.array = value
    return ()


def _accumulating_op(name: str, combine: np.ufunc) -> OpDef:
    def kernel(storage: Storage, value: Array) -> tuple[()]:
        with storage.lock:
            current = storage.array
            if value.shape != current.shape or value.dtype is not current.dtype:
                storage.check(value, current.shape)
            storage.array = combine(current, value)
        return ()

    return _update_op(name, dtypes.NUMBERS)(kernel)


ASSIGN_ADD = _accumulating_op("AssignAddVariableOp", np.add)
ASSIGN_SUB = _accumulating_op("AssignSubVariableOp", np.subtract)


def _partial_update_op(name: str, inputs: list[str], updated: Kernel, **options: Any) -> OpDef:
    """Registers an op that changes some elements, as `updated(array, *inputs)` describes.

    It reads and writes under one lock, so threads that write different elements lose nothing.
    """

    def kernel(storage: Storage, *arrays: Array, **attrs: Any) -> tuple[()]:
        with storage.lock:
            storage.array = updated(storage.array, *arrays, **attrs)
        return ()

    options.update(outputs=(), stateful=True, differentiable=False)
    return define(name, ["resource: resource", *inputs], _no_outputs, **options)(kernel)


def _same_dtype(current: Array, values: Array) -> Array:
    if values.dtype != current.dtype:
        raise ValueError(f"cannot update a variable of {current.dtype} with {values.dtype}")
    return values


def _scatter_op(name: str, types: Collection[DType], combine: np.ufunc | None = None) -> OpDef:
    def updated(current: Array, indices: Array, updates: Array) -> Any:
        updates = _same_dtype(current, updates)
        if combine is None:
            return SCATTER_UPDATE.kernel(current, indices, updates)
        shape = np.array(current.shape, np.int64)
        return combine(current, SCATTER_ND.kernel(indices, updates, shape))

    inputs = ["indices: I", "updates: T"]
    return _partial_update_op(name, inputs, updated, types={"I": INDICES, "T": types})


SCATTER_ASSIGN = _scatter_op("ResourceScatterNdUpdate", dtypes.VALUES)
SCATTER_ADD = _scatter_op("ResourceScatterNdAdd", dtypes.NUMBERS, np.add)
SCATTER_SUB = _scatter_op("ResourceScatterNdSub", dtypes.NUMBERS, np.subtract)


def _with_slice(current: Array, value: Array, *indices: Array, key: Any) -> Any:
    return SLICE_UPDATE.kernel(current, _same_dtype(current, value), *indices, key=key)


SLICE_ASSIGN = _partial_update_op(
    "ResourceStridedSliceAssign", ["value", "indices: N * any"], _with_slice, attrs={"key": "any"}
)
