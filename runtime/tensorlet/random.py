# SPDX-License-Identifier: Apache-2.0
"""`tf.random`."""

# isort: skip_file
# fmt: off
from tensorlet.ops.sampling import (
    categorical, normal, set_seed, shuffle, stateless_normal, stateless_uniform, truncated_normal,
    uniform,
)

__all__ = [
    "categorical", "normal", "set_seed", "shuffle", "stateless_normal", "stateless_uniform",
    "truncated_normal", "uniform",
]
