# SPDX-License-Identifier: Apache-2.0
"""Devices that users define."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from typing import Any, Generic, TypeVar

import numpy as np

from tensorlet.core import errors
from tensorlet.core.context import scoped
from tensorlet.core.convert import as_tensors
from tensorlet.core.dispatch import as_value
from tensorlet.core.registry import OpDef
from tensorlet.core.signature import Attrs
from tensorlet.core.spec import Spec
from tensorlet.core.tensor import Tensor
from tensorlet.devices import registry
from tensorlet.devices.base import CPU, Buffer, Device, DeviceTensor, device_of, value_of
from tensorlet.devices.scope import DeviceName, as_spec

Handle = TypeVar("Handle")


class CustomDevice(ABC, Generic[Handle]):
    """A place to keep values and run ops. A handle is whatever stands for a value there."""

    @abstractmethod
    def copy_in(self, value: Any) -> Handle:
        """Takes a read-only numpy array onto the device."""

    @abstractmethod
    def copy_out(self, handle: Handle) -> Any:
        """The value as a numpy array."""

    @abstractmethod
    def execute(self, op: OpDef, inputs: Sequence[Handle], attrs: Attrs) -> Sequence[Handle]:
        """Runs an op, and returns a handle for each output."""

    @abstractmethod
    def delete(self, handle: Handle) -> None:
        """Called once for each handle, on any thread, when no tensor needs it any more."""

    def pack(self, handles: Sequence[Handle]) -> Handle:
        """Makes one value of several with the same dtype and shape, such as one per replica."""
        raise errors.UnimplementedError(f"{type(self).__name__} does not implement pack")


def register_custom_device(device: CustomDevice[Any], name: DeviceName) -> str:
    """Makes a device known under a name such as `/device:LOGGING:0`. Returns its full name."""
    if not isinstance(device, CustomDevice):
        raise TypeError(f"Expected an instance of CustomDevice, not {device!r}")
    spec = as_spec(name)
    if spec.device_type is None or spec.device_index is None:
        raise errors.InvalidArgumentError(f"{name!r} lacks a type or an index: /device:TYPE:N")
    full_name = CPU.spec.make_merged_spec(spec).to_string()
    registry.add(_Adapter(full_name, device))
    return full_name


def pack_tensors(tensors: Iterable[Any], device: DeviceName) -> Tensor:
    """One tensor on a custom device that stands for several of the same dtype and shape."""
    target = registry.find(as_spec(device))
    if not isinstance(target, _Adapter):
        raise errors.UnimplementedError(f"{target.name} does not implement pack")
    return target.pack(as_tensors(tensors))


class _Adapter(Device):
    """Does a `CustomDevice`'s bookkeeping: dtypes, shapes, copies and lifetimes."""

    def __init__(self, name: str, custom: CustomDevice[Any]) -> None:
        super().__init__(name)
        self._custom = custom

    def run(self, op: OpDef, inputs: Sequence[Tensor], attrs: Attrs) -> Sequence[Tensor]:
        specs = _infer(op, inputs, attrs)
        buffers = [self._buffer_for(tensor) for tensor in inputs]
        handles = _call(self._custom.execute, op, [buffer.handle for buffer in buffers], attrs)
        if not isinstance(handles, (list, tuple)):
            raise errors.InternalError(f"{self.name} must return a list of handles for {op.name}")
        outputs = [self._own(handle, buffers) for handle in handles]
        if specs is None:
            specs = [None] * len(outputs)
        if len(outputs) != len(specs):
            raise errors.InternalError(
                f"{self.name} returned {len(outputs)} outputs for {op.name}, which has {len(specs)}"
            )
        return [self._tensor(buffer, spec) for buffer, spec in zip(outputs, specs)]

    def fetch(self, handle: Any) -> Any:
        value = as_value(_call(self._custom.copy_out, handle))
        # The device may go on to reuse its memory.
        return value.copy() if isinstance(value, np.ndarray) else value

    def pack(self, tensors: Sequence[Tensor]) -> Tensor:
        kinds = {str(tensor._spec) for tensor in tensors}
        if len(kinds) != 1:
            raise errors.InvalidArgumentError(
                f"pack needs tensors of one dtype and shape, not {sorted(kinds)}"
            )
        buffers = [self._buffer_for(tensor) for tensor in tensors]
        packed = _call(self._custom.pack, [buffer.handle for buffer in buffers])
        return self._tensor(self._own(packed, buffers), tensors[0]._spec)

    def _buffer_for(self, tensor: Tensor) -> Buffer:
        if isinstance(tensor, DeviceTensor) and device_of(tensor) is self:
            return tensor.buffer
        value = value_of(tensor)
        if isinstance(value, np.ndarray):
            value = value.view()
            value.flags.writeable = False
        return Buffer(_call(self._custom.copy_in, value), self._custom.delete)

    def _own(self, handle: Any, known: list[Buffer]) -> Buffer:
        """The handle's one buffer, even if an op gave back an input or gave the handle twice."""
        for buffer in known:
            if buffer.handle is handle:
                return buffer
        known.append(Buffer(handle, self._custom.delete))
        return known[-1]

    def _tensor(self, buffer: Buffer, spec: Spec | None) -> Tensor:
        if spec is None or spec.shape is None or None in spec.shape:
            spec = Spec.of(self.fetch(buffer.handle))  # Only the value can tell.
        return DeviceTensor(self, buffer, Spec(spec.dtype, spec.shape))


def _infer(op: OpDef, inputs: Sequence[Tensor], attrs: Attrs) -> Sequence[Spec | None] | None:
    if op.shape_fn is None:
        return None
    specs = [tensor._spec for tensor in inputs]
    try:
        return op.infer(specs, attrs)
    except (ValueError, TypeError, IndexError) as error:
        shown = ", ".join(map(str, specs))
        raise errors.InvalidArgumentError(
            f"{error} [Op:{op.name}] with inputs ({shown})"
        ) from error


def _call(method: Any, *arguments: Any) -> Any:
    """Ops that a device's own code runs must not come back to it, nor reach a tape."""
    with scoped(device=None, graph=None, recorders=()):
        return method(*arguments)
