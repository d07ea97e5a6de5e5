# SPDX-License-Identifier: Apache-2.0
"""Requests and replies as Dask carries them.

They are pickled here and not by Dask, so that one which cannot be unpickled is an error in that
call rather than a broken connection.
"""

from __future__ import annotations

import functools
import io
import pickle
from collections.abc import Collection, Sequence
from typing import Any

from tensorlet.core.registry import OpDef
from tensorlet.extras import needs_extra

with needs_extra("cluster", "A cluster"):
    import cloudpickle
    from distributed.protocol.serialize import to_serialize

Payload = Sequence[Any]
"""A pickle, followed by the memory of its large arrays, which is sent from where it lies."""

_LARGE = 64 << 10


def dumps(value: Any, known_ops: Collection[str] = ()) -> Payload:
    """Ops that are among the receiver's `known_ops` go by name, and others with their kernels."""
    stream = io.BytesIO()
    pickler = _Pickler(stream, known_ops)
    pickler.dump(value)
    parts = [stream.getvalue(), *pickler.large_buffers]
    return [to_serialize(part) if len(part) >= _LARGE else part for part in parts]


def loads(payload: Payload) -> Any:
    # The copy aligns each array, which numpy needs in order to be fast.
    return pickle.loads(payload[0], buffers=map(bytearray, payload[1:]))


class _Pickler(cloudpickle.Pickler):  # type: ignore[misc, unused-ignore]
    def __init__(self, stream: io.BytesIO, known_ops: Collection[str]) -> None:
        self._known_ops = known_ops
        self.large_buffers: list[memoryview] = []
        super().__init__(stream, 5, functools.partial(_stays_in_pickle, self.large_buffers))

    def reducer_override(self, obj: Any) -> Any:
        if isinstance(obj, OpDef) and obj.name not in self._known_ops:
            return object.__new__, (OpDef,), {**vars(obj), "gradient": None, "jvp": None}
        return super().reducer_override(obj)


def _stays_in_pickle(large_buffers: list[memoryview], buffer: pickle.PickleBuffer) -> bool:
    memory = buffer.raw()
    if len(memory) >= _LARGE:
        large_buffers.append(memory)
    return len(memory) < _LARGE
