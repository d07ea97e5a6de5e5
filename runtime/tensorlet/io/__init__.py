# SPDX-License-Identifier: Apache-2.0
"""`tf.io`: files, local and remote."""

from tensorlet.io import gfile
from tensorlet.io.block_cache import BlockCache, read_cache

__all__ = ["BlockCache", "gfile", "read_cache"]
