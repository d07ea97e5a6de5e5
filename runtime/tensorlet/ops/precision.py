# SPDX-License-Identifier: Apache-2.0
"""Half precision accumulates in single: a float16 total stops growing at 2048 times its terms."""

from __future__ import annotations

import functools
from typing import Any

import numpy as np

from tensorlet.core import dtypes
from tensorlet.core.registry import Kernel
from tensorlet.core.tensor import Tensor
from tensorlet.ops.basic import cast


def accumulates_in_single(kernel: Kernel) -> Kernel:
    """Decorates a kernel, so that it works on float16 inputs in float32 and rounds once."""

    @functools.wraps(kernel)
    def widening(*arrays: Any, **attrs: Any) -> Any:
        for array in arrays:
            if array.dtype.char == "e":
                wide = [x.astype(np.float32) if x.dtype.char == "e" else x for x in arrays]
                return kernel(*wide, **attrs).astype(np.float16)
        return kernel(*arrays, **attrs)

    return widening


def widened(x: Tensor) -> Tensor:
    """Returns a float16 tensor as float32, and any other as it is."""
    return cast(x, dtypes.float32) if x.dtype is dtypes.float16 else x
