# SPDX-License-Identifier: Apache-2.0
"""`tf.bitwise`."""

# isort: skip_file
# fmt: off
from tensorlet.ops.logic import (
    bitwise_and, bitwise_or, bitwise_xor, invert, left_shift, right_shift,
)

__all__ = ["bitwise_and", "bitwise_or", "bitwise_xor", "invert", "left_shift", "right_shift"]
