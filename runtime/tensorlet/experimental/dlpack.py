# SPDX-License-Identifier: Apache-2.0
"""`tf.experimental.dlpack`."""

from tensorlet.devices.dlpack import from_dlpack, to_dlpack

__all__ = ["from_dlpack", "to_dlpack"]
