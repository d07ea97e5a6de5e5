# SPDX-License-Identifier: Apache-2.0
"""A tensor that is computed only if its elements are asked for."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from tensorlet.core.dispatch import NO_ATTRS, run_kernel
from tensorlet.core.dtypes import DType
from tensorlet.core.registry import OpDef
from tensorlet.core.shapes import Dims
from tensorlet.core.spec import Spec
from tensorlet.core.tensor import EagerTensor, Tensor


class DeferredTensor(EagerTensor):
    """The result of a pure op on local tensors, of which no recorder needs to hear."""

    __slots__ = ("_described", "_inputs", "_op")

    def __init__(self, spec: Spec, op: OpDef, inputs: Sequence[Tensor]) -> None:
        self._described, self._op, self._inputs = spec, op, inputs

    def __getattr__(self, name: str) -> Any:
        if name != "_array":
            raise AttributeError(f"A tensor has no attribute {name!r}")
        (self._array,) = run_kernel(self._op, [x._fetch() for x in self._inputs], NO_ATTRS)
        return self._array

    @property
    def _dims(self) -> Dims:
        return self._described.shape

    @property
    def dtype(self) -> DType:
        return self._described.dtype
