# SPDX-License-Identifier: Apache-2.0
"""The devices that this process knows, and which of them a partial name means."""

from __future__ import annotations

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


def find(spec: DeviceSpec) -> Device:
    """The first device that fits, with the local CPU before all others."""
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
    raise errors.InvalidArgumentError(f"{spec} is an unknown device; the known ones are {known}")


def list_logical_devices(device_type: str | None = None) -> list[LogicalDevice]:
    """The local CPU, custom devices and the tasks of a connected cluster."""
    listed = []
    for spec in list(_devices):
        is_local = spec.job == CPU.spec.job
        shown = spec.replace(job=None, replica=None, task=None) if is_local else spec
        listed.append(LogicalDevice(shown.to_string(), str(spec.device_type)))
    return [each for each in listed if device_type in (None, each.device_type)]


def list_physical_devices(device_type: str | None = None) -> list[PhysicalDevice]:
    return [PhysicalDevice("/physical_device:CPU:0", "CPU")] if device_type in (None, "CPU") else []


def get_soft_device_placement() -> bool:
    return _soft_placement


def set_soft_device_placement(enabled: bool) -> None:
    """Whether a CPU, GPU or TPU that does not exist means its task's CPU. It does at first."""
    global _soft_placement
    _soft_placement = bool(enabled)
