# SPDX-License-Identifier: Apache-2.0
"""`tf.device`."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any, Union

from tensorlet.core.context import executing_eagerly, scoped, thread
from tensorlet.core.registry import OpDef
from tensorlet.core.signature import Attrs
from tensorlet.core.tensor import Tensor
from tensorlet.devices import registry
from tensorlet.devices.base import CPU, Device
from tensorlet.devices.registry import LogicalDevice
from tensorlet.devices.spec import DeviceSpec

DeviceName = Union[str, DeviceSpec, LogicalDevice]


class Placement:
    """A wish for a device. A graph may name one that exists only by the time it runs."""

    def __init__(self, spec: DeviceSpec) -> None:
        self.spec = spec
        self.name = spec.to_string()
        # Such a name means the CPU of whichever process runs the graph.
        self.is_local = (spec.job, spec.task) == (None, None) and spec.device_type == "CPU"

    def resolve(self) -> Device | None:
        return registry.find(self.spec).resolve()

    def execute(self, op: OpDef, inputs: Sequence[Tensor], attrs: Attrs, name: str | None) -> Any:
        return registry.find(self.spec).execute(op, inputs, attrs, name)


@contextmanager
def device(device_name: DeviceName | None) -> Iterator[None]:
    """Runs a block's ops on a device, or places its graph nodes there.

    What the name leaves open is taken from the scope around it. `None` clears that scope.
    """
    placement = None
    if device_name is not None:
        spec = as_spec(device_name)
        outer = thread.context.device
        if isinstance(outer, (Placement, Device)) and spec.job != CPU.spec.job:
            spec = outer.spec.make_merged_spec(spec)
        if executing_eagerly():
            registry.find(spec)
        placement = Placement(spec) if spec.to_string() else None
    with scoped(device=placement):
        yield


def as_spec(name: DeviceName) -> DeviceSpec:
    if isinstance(name, DeviceSpec):
        return name
    if isinstance(name, LogicalDevice):
        return DeviceSpec.from_string(name.name)
    if not isinstance(name, str):
        raise TypeError(f"A device is named by a string or a DeviceSpec, not by {name!r}")
    return DeviceSpec.from_string(name)
