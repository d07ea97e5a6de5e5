# SPDX-License-Identifier: Apache-2.0
"""The devices that XLA runs: `XLA_CPU:0`, and each GPU that jax has."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from tensorlet.core import dtypes
from tensorlet.core.quiet import quiet
from tensorlet.core.registry import OpDef
from tensorlet.core.signature import Attrs
from tensorlet.core.spec import Spec
from tensorlet.core.tensor import Tensor
from tensorlet.devices.base import CPU, Buffer, Device, DeviceTensor, device_of, value_of
from tensorlet.graph.backend.compilation import compiled
from tensorlet.graph.backend.xla import eager, library
from tensorlet.graph.backend.xla.compiler import XlaBackend
from tensorlet.graph.backend.xla.frames import to_host
from tensorlet.graph.kernels.control_ops import CALL


class XlaDevice(Device):
    """Runs each op by its lowering, and compiles each function whole."""

    shares_variables = True

    def __init__(self, kind: str, index: int, device: Any) -> None:
        super().__init__(CPU.spec.replace(device_type=kind, device_index=index).to_string())
        self._device = device

    def run(self, op: OpDef, inputs: Sequence[Tensor], attrs: Attrs) -> Sequence[Tensor]:
        values = list(map(self._value_of, inputs))
        if op in CALL:
            function = attrs["f"]
            run = compiled(function, attrs["keep"], XlaBackend(function.label, self._device))
            results = [library.onto(self._device, x) for x in quiet().run(run, *values)]
        else:
            results = list(eager.run_op(op, values, attrs, self._device))
        return [
            DeviceTensor(self, Buffer(x, _forget), Spec(dtypes.OF_VALUE[x.dtype], x.shape))
            for x in results
        ]

    def _value_of(self, tensor: Tensor) -> Any:
        if isinstance(tensor, DeviceTensor) and device_of(tensor) is self:
            return tensor.buffer.handle
        return value_of(tensor)

    def fetch(self, handle: Any) -> Any:
        return to_host(handle)


def _forget(_value: Any) -> None:
    """jax frees an array with its last reference."""


def discover() -> list[XlaDevice]:
    """Returns none if jax is not installed."""
    found = [XlaDevice("XLA_CPU", 0, device) for device in library.devices("cpu")[:1]]
    return found + [XlaDevice("GPU", *each) for each in enumerate(library.devices("gpu"))]
