# SPDX-License-Identifier: Apache-2.0
"""`tf.experimental`: DLPack, custom devices and filesystem plug-ins."""

from tensorlet.core.dispatch import run_kernel
from tensorlet.devices.custom import CustomDevice, pack_tensors, register_custom_device
from tensorlet.devices.logging_device import LoggingDevice
from tensorlet.experimental import dlpack
from tensorlet.io.registry import register_filesystem_plugin

__all__ = [
    "CustomDevice",
    "LoggingDevice",
    "dlpack",
    "pack_tensors",
    "register_custom_device",
    "register_filesystem_plugin",
    "run_kernel",
]
