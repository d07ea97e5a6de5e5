# SPDX-License-Identifier: Apache-2.0
"""`tf.io`: files, local and remote."""

from tensorlet.io import gfile
from tensorlet.io.block_cache import BlockCache, read_cache
from tensorlet.strings import decode_raw

__all__ = ["BlockCache", "decode_raw", "gfile", "read_cache"]
