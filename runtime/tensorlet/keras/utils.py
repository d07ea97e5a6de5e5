# SPDX-License-Identifier: Apache-2.0
"""`tf.keras.utils`."""

from __future__ import annotations

import random
from typing import TYPE_CHECKING

import numpy as np

from tensorlet.core.dtypes import Array
from tensorlet.core.left_out import missing_names
from tensorlet.core.tensor import Operand, Tensor
from tensorlet.core.types import NumericLike
from tensorlet.ops.basic import cast
from tensorlet.ops.masking import one_hot
from tensorlet.ops.seeds import set_seed

__all__ = ["set_random_seed", "to_categorical"]


def set_random_seed(seed: int) -> None:
    """Seeds the random numbers of Python, numpy and tensorlet."""
    random.seed(seed)
    np.random.seed(seed)
    set_seed(seed)


def to_categorical(x: NumericLike, num_classes: int | None = None) -> Array | Tensor:
    """Replaces each class index by a one-hot vector. A tensor gives a tensor, all else an array.

    Args:
        x: The labels. An array's last axis is dropped if it has size 1.
        num_classes: The length of the vectors. The default is one more than the largest label.

    >>> tf.keras.utils.to_categorical([1, 0]).tolist()
    [[0.0, 1.0], [1.0, 0.0]]
    """
    count = num_classes or int(np.max(np.asarray(x))) + 1
    if isinstance(x, Operand):
        return one_hot(cast(x, "int64"), count)
    labels = np.asarray(x).astype(np.int64)
    if labels.ndim > 1 and labels.shape[-1] == 1:
        labels = labels[..., 0]
    if np.any((labels < 0) | (labels >= count)):
        raise ValueError(
            f"Labels must be in [0, {count}), but go from {labels.min()} to {labels.max()}"
        )
    return np.equal.outer(labels, np.arange(count)).astype(np.float64)


if not TYPE_CHECKING:
    __getattr__ = missing_names("tf.keras.utils")
