# SPDX-License-Identifier: Apache-2.0
"""`tf.types`."""

from tensorlet.types import experimental

__all__ = ["experimental"]
