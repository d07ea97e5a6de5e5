# SPDX-License-Identifier: Apache-2.0
"""`tf.config`: the devices that there are, and how functions run."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import tensorlet.cluster as cluster
from tensorlet.core.left_out import missing_names
from tensorlet.devices.registry import (
    LogicalDevice,
    PhysicalDevice,
    get_soft_device_placement,
    list_logical_devices,
    list_physical_devices,
    set_soft_device_placement,
)
from tensorlet.graph import functions_run_eagerly, run_functions_eagerly

__all__ = [
    "LogicalDevice",
    "PhysicalDevice",
    "experimental_connect_to_cluster",
    "functions_run_eagerly",
    "get_soft_device_placement",
    "list_logical_devices",
    "list_physical_devices",
    "run_functions_eagerly",
    "set_soft_device_placement",
]


def experimental_connect_to_cluster(cluster_spec_or_resolver: Any, **options: Any) -> list[str]:
    """TensorFlow's name for `tf.cluster.connect`."""
    return cluster.connect(cluster_spec_or_resolver, **options)


if not TYPE_CHECKING:
    __getattr__ = missing_names("tf.config")
