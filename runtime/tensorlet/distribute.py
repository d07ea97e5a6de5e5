# SPDX-License-Identifier: Apache-2.0
"""`tf.distribute`: TensorFlow's name for a worker in this process."""

from typing import TYPE_CHECKING, Any

import tensorlet.cluster as cluster

__all__ = ["Server"]

if TYPE_CHECKING:
    from tensorlet.cluster.server import Server
else:

    def __getattr__(name: str) -> Any:
        """Loads Dask only when `Server` is used, so this module imports without the extra."""
        if name not in __all__:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(cluster, name)
