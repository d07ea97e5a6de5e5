# SPDX-License-Identifier: Apache-2.0
"""The devices that this process knows, and which of them a partial name means."""

from __future__ import annotations

import functools
from typing import NamedTuple

from tensorlet.core import errors
from tensorlet.devices.base import CPU, Device
from tensorlet.devices.spec import DeviceSpec

_HARDWARE = (None, "CPU", "GPU", "TPU")

_devices: dict[DeviceSpec, Device] = {CPU.spec: CPU}
_soft_placement = True


class LogicalDevice(NamedTuple):
    name: str
    device_type: str


class PhysicalDevice(NamedTuple):
    name: str
    device_type: str


def add(device: Device) -> None:
    if _devices.setdefault(device.spec, device) is not device:
        raise errors.AlreadyExistsError(f"There is already a device named {device.name}")


def remove(device: Device) -> None:
    del _devices[device.spec]


@functools.cache
def _add_xla_devices() -> None:
    from tensorlet.devices import xla  # jax takes long to import, so only when they are asked for.

    for device in xla.discover():
        _devices.setdefault(device.spec, device)


def _look_for(device_type: str | None) -> None:
    if device_type in ("GPU", "XLA_CPU"):
        _add_xla_devices()


def find(spec: DeviceSpec) -> Device:
    """The first device that fits, with the local CPU before all others."""
    _look_for(spec.device_type)
    devices = list(_devices.values())
    wanted = [spec]
    if _soft_placement and spec.device_type in _HARDWARE:
        wanted.append(spec.replace(device_type="CPU", device_index=0))
    for partial in wanted:
        parts = [(name, part) for name, part in vars(partial).items() if part is not None]
        for device in devices:
            if all(getattr(device.spec, name) == part for name, part in parts):
                return device
    known = ", ".join(device.name for device in devices)
    hint = "; XLA_CPU:0 needs the 'xla' extra" * (spec.device_type == "XLA_CPU")
    raise errors.InvalidArgumentError(
        f"{spec} is an unknown device; the known ones are {known}{hint}"
    )


def list_logical_devices(device_type: str | None = None) -> list[LogicalDevice]:
    """The local CPU and GPUs, custom devices and the tasks of a connected cluster.

    `XLA_CPU:0` is the CPU once more, so it is listed only when its type is asked for.
    """
    _look_for(device_type or "GPU")
    listed = []
    for spec in [each for each in _devices if device_type or each.device_type != "XLA_CPU"]:
        is_local = spec.job == CPU.spec.job
        shown = spec.replace(job=None, replica=None, task=None) if is_local else spec
        listed.append(LogicalDevice(shown.to_string(), str(spec.device_type)))
    return [each for each in listed if device_type in (None, each.device_type)]


def list_physical_devices(device_type: str | None = None) -> list[PhysicalDevice]:
    """This machine's CPU, and the GPUs that jax has."""
    _look_for(device_type or "GPU")
    kinds = [device_type] if device_type else ["CPU", "GPU"]
    return [
        PhysicalDevice(f"/physical_device:{spec.device_type}:{spec.device_index}", kind)
        for kind in kinds
        for spec, device in list(_devices.items())
        if device.shares_variables and spec.device_type == kind
    ]


def get_soft_device_placement() -> bool:
    return _soft_placement


def set_soft_device_placement(enabled: bool) -> None:
    """Whether a CPU, GPU or TPU that does not exist means its task's CPU. It does at first."""
    global _soft_placement
    _soft_placement = bool(enabled)
