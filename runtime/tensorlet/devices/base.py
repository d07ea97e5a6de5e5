# SPDX-License-Identifier: Apache-2.0
"""What every device has in common, the local CPU, and tensors that live elsewhere."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import Any

from tensorlet.core import dtypes, errors
from tensorlet.core.dispatch import run_kernel
from tensorlet.core.dtypes import Array
from tensorlet.core.registry import OpDef
from tensorlet.core.signature import Attrs
from tensorlet.core.spec import Spec
from tensorlet.core.tensor import LOCAL_DEVICE, EagerTensor, Tensor
from tensorlet.devices.spec import DeviceSpec


class Buffer:
    """A device's handle on a value, given back to the device once nothing refers to it."""

    __slots__ = ("_release", "handle")

    def __init__(self, handle: Any, release: Callable[[Any], object]) -> None:
        self.handle = handle
        self._release = release

    def __del__(self) -> None:
        self._release(self.handle)


class Device(ABC):
    """Runs ops, and holds their results."""

    shares_variables = False
    """Whether its variables are in this process, where others of this kind can assign them too."""

    def __init__(self, name: str) -> None:
        self.name = name
        self.spec = DeviceSpec.from_string(name)

    def execute(self, op: OpDef, inputs: Sequence[Tensor], attrs: Attrs, name: str | None) -> Any:
        outputs = self._site_for(op, inputs, attrs).run(op, inputs, attrs)
        return outputs[0] if op.single_output else tuple(outputs)

    @abstractmethod
    def run(self, op: OpDef, inputs: Sequence[Tensor], attrs: Attrs) -> Sequence[Tensor]:
        """Runs an op here, copying in the inputs that are elsewhere."""

    def fetch(self, handle: Any) -> Any:
        """The value behind a handle, in this process."""
        return handle

    def resolve(self) -> Device | None:
        """The owner of this device's tensors; local ones have none."""
        return None if self is CPU else self

    def _site_for(self, op: OpDef, inputs: Sequence[Tensor], attrs: Attrs) -> Device:
        """An op goes to its variables. A function that only reads them gets copies instead."""
        functions = functions_of(op, attrs).values()
        if functions and not any(function.assigns for function in functions):
            return self
        homes = {device_of(tensor) for tensor in inputs if tensor.dtype is dtypes.resource}
        if functions and all(each.shares_variables for each in (self, *homes)):
            return self
        if len(homes) > 1:
            names = " and ".join(sorted(home.name for home in homes))
            raise errors.InvalidArgumentError(f"{op.name} is given variables on both {names}")
        return homes.pop() if homes else self


class _LocalCpu(Device):
    shares_variables = True

    def run(self, op: OpDef, inputs: Sequence[Tensor], attrs: Attrs) -> Sequence[Tensor]:
        values = run_kernel(op, [value_of(tensor) for tensor in inputs], attrs)
        return [EagerTensor(value) for value in values]


CPU = _LocalCpu(LOCAL_DEVICE)


class DeviceTensor(Tensor):
    """A tensor whose elements a device holds."""

    __slots__ = ("_described", "_device", "buffer")

    def __init__(self, device: Device, buffer: Buffer, spec: Spec) -> None:
        self._device = device
        self._described = spec
        self.buffer = buffer

    @property
    def _spec(self) -> Spec:
        return self._described

    @property
    def device(self) -> str:
        return self._device.name

    def _owner(self) -> Device:
        return self._device

    def _fetch(self) -> Array:
        if not self.dtype.is_numpy_compatible:
            raise ValueError(f"A tensor of dtype {self.dtype.name} has no elements to read")
        array: Array = value_of(self)
        return array

    def __reduce__(self) -> tuple[Any, ...]:
        return EagerTensor, (value_of(self),)

    def __format__(self, format_spec: str) -> str:
        return format(EagerTensor(self._fetch()), format_spec) if format_spec else str(self)

    def __str__(self) -> str:
        return self._shown(str)

    def __repr__(self) -> str:
        return self._shown(repr)

    def _shown(self, show: Callable[[Tensor], str]) -> str:
        """As a local tensor shows itself, with the device added. It works on a lost device too."""
        try:
            text = show(EagerTensor(self._fetch()))
        except (ValueError, errors.UnavailableError):
            text = f"<tf.Tensor: shape={self.shape}, dtype={self.dtype.name}>"
        return f"{text[:-1]}, device={self.device!r}{text[-1]}"


def functions_of(op: OpDef, attrs: Attrs) -> dict[str, Any]:
    """The attributes that are traced functions, as those of a call or a loop are."""
    return {name: attr for name, attr in attrs.items() if op.attrs[name].type == "func"}


def device_of(tensor: Tensor) -> Device:
    return tensor._owner() if isinstance(tensor, DeviceTensor) else CPU


def value_of(tensor: Tensor) -> Any:
    """What a kernel in this process would be given for a tensor."""
    if isinstance(tensor, DeviceTensor):
        return tensor._owner().fetch(tensor.buffer.handle)
    return tensor._array if isinstance(tensor, EagerTensor) else tensor._fetch()
