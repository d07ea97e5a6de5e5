# SPDX-License-Identifier: Apache-2.0
"""Where ops run: device names, scopes, and devices that users define."""

from tensorlet.devices.scope import device
from tensorlet.devices.spec import DeviceSpec

__all__ = ["DeviceSpec", "device"]
