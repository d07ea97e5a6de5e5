# SPDX-License-Identifier: Apache-2.0
"""`tf.types`: the base classes that users implement."""

from tensorlet.types import experimental

__all__ = ["experimental"]
