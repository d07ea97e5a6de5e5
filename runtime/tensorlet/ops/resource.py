# SPDX-License-Identifier: Apache-2.0
"""The stateful ops on a variable's storage.

Each write is atomic, so threads that write different elements lose nothing. The lowering of a
write takes the variable's value in place of its storage, and returns the new value.
"""

from __future__ import annotations

from collections.abc import Collection
from typing import Any, Callable

import numpy as np

from tensorlet.core import dtypes
from tensorlet.core.dtypes import INDICES, Array, DType
from tensorlet.core.registry import Kernel, OpDef, define
from tensorlet.core.shapes import Dims
from tensorlet.core.spec import Spec
from tensorlet.core.xla import has_failed, jnp
from tensorlet.ops.basic import pass_gradient
from tensorlet.ops.gathering import combine_at
from tensorlet.ops.scattering import SCATTER_ND, scatter_shape, write_at, xla_scatter
from tensorlet.ops.slicing import SLICE_UPDATE, write_slice, xla_key
from tensorlet.ops.storage import Storage, check_fits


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
    lowering=lambda value, dtype, shape: value,
)
def READ_VARIABLE(storage: Storage, dtype: DType, shape: Dims) -> Array:
    return storage.array


def _no_outputs(*_inputs: Spec, **_attrs: Any) -> tuple[()]:
    return ()


def _write_op(name: str, inputs: list[str], **options: Any) -> Callable[[Kernel], OpDef]:
    options.update(outputs=(), stateful=True, differentiable=False)
    return define(name, ["resource: resource", *inputs], _no_outputs, **options)


def _assign_lowering(current: Any, value: Any) -> Any:
    check_fits(value, current, current.shape)
    return jnp.where(has_failed(), current, value)


@_write_op("AssignVariableOp", ["value: T"], types={"T": dtypes.VALUES}, lowering=_assign_lowering)
def ASSIGN(storage: Storage, value: Array) -> tuple[()]:
    check_fits(value, storage.array, storage.dims)
    with storage.lock:
        storage.array, storage.on_device = value, None
    return ()


def _accumulating_op(name: str, combine: np.ufunc) -> OpDef:
    def kernel(storage: Storage, value: Array) -> tuple[()]:
        with storage.lock:
            current = storage.array
            if value.shape != current.shape or value.dtype is not current.dtype:
                check_fits(value, current, current.shape)
            storage.array, storage.on_device = combine(current, value), None
        return ()

    def lowering(current: Any, value: Any) -> Any:
        check_fits(value, current, current.shape)
        return _assign_lowering(current, getattr(jnp, combine.__name__)(current, value))

    return _write_op(name, ["value: T"], types={"T": dtypes.NUMBERS}, lowering=lowering)(kernel)


ASSIGN_ADD = _accumulating_op("AssignAddVariableOp", np.add)
ASSIGN_SUB = _accumulating_op("AssignSubVariableOp", np.subtract)


def _scatter_op(name: str, types: Collection[DType], combine: np.ufunc | None = None) -> OpDef:
    def check(current: Array, indices: Array, updates: Array) -> None:
        check_fits(updates, current, None)
        scatter_shape(Spec.of(current), Spec.of(indices), Spec.of(updates))

    def write(current: Array, indices: Array, updates: Array) -> None:
        check(current, indices, updates)
        if combine is None:
            write_at(current, indices, updates)
        elif current.dtype == np.float16:  # The updates of one place are summed in single.
            combine(current, SCATTER_ND.kernel(indices, updates, np.array(current.shape)), current)
        else:
            combine_at(combine, current, indices, updates)

    def kernel(storage: Storage, indices: Array, updates: Array) -> tuple[()]:
        storage.change(lambda current: write(current, indices, updates))
        return ()

    def lowering(*arrays: Any) -> Any:
        check(*arrays)
        return xla_scatter(combine.__name__ if combine else "set", *arrays)

    options = {"types": {"I": INDICES, "T": types}, "lowering": lowering}
    return _write_op(name, ["indices: I", "updates: T"], **options)(kernel)


SCATTER_ASSIGN = _scatter_op("ResourceScatterNdUpdate", dtypes.VALUES)
SCATTER_ADD = _scatter_op("ResourceScatterNdAdd", dtypes.NUMBERS, np.add)
SCATTER_SUB = _scatter_op("ResourceScatterNdSub", dtypes.NUMBERS, np.subtract)


@_write_op("ResourceStridedSliceAssign", ["value", "indices: N * any"], attrs={"key": "any"})
def SLICE_ASSIGN(storage: Storage, value: Array, *indices: Array, key: Any) -> tuple[()]:
    def write(current: Array) -> None:
        SLICE_UPDATE.infer(list(map(Spec.of, (current, value, *indices))), {"key": key})
        write_slice(current, value, indices, key)

    storage.change(write)
    return ()


@SLICE_ASSIGN.set_lowering
def _slice_assign_lowering(current: Any, value: Any, *indices: Any, key: Any) -> Any:
    where = xla_key(current.shape, indices, key)
    old = current[where]
    return current.at[where].set(_assign_lowering(old, jnp.broadcast_to(value, old.shape)))
