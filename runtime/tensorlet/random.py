# SPDX-License-Identifier: Apache-2.0
"""`tf.random`."""

# isort: skip_file
# fmt: off
from typing import TYPE_CHECKING

from tensorlet.core.left_out import missing_names
from tensorlet.ops.sampling import (
    categorical, normal, shuffle, stateless_normal, stateless_uniform, truncated_normal, uniform,
)
from tensorlet.ops.seeds import set_seed

__all__ = [
    "categorical", "normal", "set_seed", "shuffle", "stateless_normal", "stateless_uniform",
    "truncated_normal", "uniform",
]

if not TYPE_CHECKING:
    __getattr__ = missing_names("tf.random")
