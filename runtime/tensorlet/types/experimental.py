# SPDX-License-Identifier: Apache-2.0
"""`tf.types.experimental`."""

from abc import ABC, abstractmethod

from tensorlet.core.types import DTypeLike, IndexLike, NumericLike, ShapeLike, TensorLike

__all__ = ["DTypeLike", "IndexLike", "NumericLike", "ShapeLike", "TensorLike", "TraceType"]


class TraceType(ABC):
    """What an argument's `__tf_tracing_type__` returns. Arguments of equal types share a trace."""

    @abstractmethod
    def __eq__(self, other: object) -> bool: ...

    @abstractmethod
    def __hash__(self) -> int: ...
