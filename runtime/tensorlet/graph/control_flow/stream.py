# SPDX-License-Identifier: Apache-2.0
"""`Stream`: the part of datasets and iterators that tracing needs, without `tf.data`."""

from __future__ import annotations

import copy
from collections.abc import Iterator
from typing import Any, TypeVar

from tensorlet.core.tensor import Tensor

_S = TypeVar("_S", bound="Stream")


class Stream:
    """Elements behind a handle. Streams of like elements share a trace, which is fed the handle."""

    def __init__(self, handle: Tensor, element_spec: Any) -> None:
        self.handle = handle
        self.element_spec = element_spec

    def __iter__(self) -> Iterator[Any]:
        raise NotImplementedError

    def _with_handle(self: _S, handle: Tensor) -> _S:
        other = copy.copy(self)
        other.handle = handle
        return other

    def __repr__(self) -> str:
        return f"<{type(self).__name__} element_spec={self.element_spec!r}>"
