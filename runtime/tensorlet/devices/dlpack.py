# SPDX-License-Identifier: Apache-2.0
"""Exchanges tensors with other array libraries."""

from __future__ import annotations

from typing import Any

import numpy as np

from tensorlet.core import errors
from tensorlet.core.convert import as_tensor
from tensorlet.core.tensor import EagerTensor, Operand, Tensor
from tensorlet.ops.basic import placed

_CPU = (1, 0)


def to_dlpack(tf_tensor: Any) -> Any:
    """A capsule, for one use. It holds a copy, as its format cannot say "read-only".

    A library's own `from_dlpack(tensor)` can share the memory instead.
    """
    tensor = as_tensor(tf_tensor)
    if not (tensor.dtype.is_numeric or tensor.dtype.is_bool):
        raise errors.InvalidArgumentError(f"DLPack has no type for {tensor.dtype.name} tensors")
    return tensor.__dlpack__()


def from_dlpack(dlcapsule: Any, *, copy: bool | None = None) -> Tensor:
    """A tensor from a capsule, or from any object that has `__dlpack__`.

    Memory that its owner could still change is copied, since tensors are immutable.
    `copy=False` shares it anyway: the caller then promises to leave it alone.
    """
    if isinstance(dlcapsule, Operand):
        return as_tensor(dlcapsule)
    is_capsule = type(dlcapsule).__name__ == "PyCapsule"
    if not is_capsule and not hasattr(dlcapsule, "__dlpack__"):
        raise TypeError(f"Expected a DLPack capsule or an array, not {type(dlcapsule).__name__}")
    producer: Any = _Capsule(dlcapsule) if is_capsule else dlcapsule
    try:
        array = np.from_dlpack(producer)
    except (BufferError, RuntimeError, TypeError, ValueError) as error:
        hint = " (a capsule can be used only once)" if is_capsule else ""
        raise errors.InvalidArgumentError(
            f"Cannot take this DLPack tensor: {error}{hint}"
        ) from error
    return placed(EagerTensor(array if copy is False else array.copy()))


class _Capsule:
    """Lets numpy, which takes only producers, take a bare capsule."""

    def __init__(self, capsule: Any) -> None:
        self._capsule = capsule

    def __dlpack__(self, **_options: Any) -> Any:
        return self._capsule

    def __dlpack_device__(self) -> tuple[int, int]:
        return _CPU  # numpy checks the capsule's own device.
