# SPDX-License-Identifier: Apache-2.0
"""The streams behind remote files."""

from __future__ import annotations

import errno
import io
import os
import tempfile
from collections.abc import Callable
from typing import IO, TYPE_CHECKING

from tensorlet.io.backend import os_error

if TYPE_CHECKING:
    from _typeshed import ReadableBuffer, WriteableBuffer

Send = Callable[[IO[bytes]], None]

_SPOOL_IN_MEMORY = 16 << 20


class RangeReader(io.RawIOBase):
    """A seekable file of `size` bytes, over a function `read(offset, length)`."""

    def __init__(self, size: int, read: Callable[[int, int], bytes]) -> None:
        self._size = size
        self._read = read
        self._position = 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        origins = {os.SEEK_SET: 0, os.SEEK_CUR: self._position, os.SEEK_END: self._size}
        if origins[whence] + offset < 0:
            raise os_error(errno.EINVAL)
        self._position = origins[whence] + offset
        return self._position

    def readinto(self, buffer: WriteableBuffer) -> int:
        view = memoryview(buffer)
        content = self._take(len(view))
        view[: len(content)] = content
        return len(content)

    def readall(self) -> bytes:
        return self._take(self._size)

    def _take(self, length: int) -> bytes:
        content = self._read(self._position, max(0, min(length, self._size - self._position)))
        self._position += len(content)
        return content


class SpooledWriter(io.RawIOBase):
    """Holds what is written until a flush, which hands it to `append`.

    If `replace` is given, the first flush goes there instead. A flush that fails keeps the
    content, so it can be tried again.
    """

    def __init__(self, append: Send, replace: Send | None, position: int) -> None:
        self._append, self._send = append, replace or append
        self._is_first = True  # The first flush makes the file, even if nothing was written.
        self._position = position
        self._unsent = tempfile.SpooledTemporaryFile(_SPOOL_IN_MEMORY)  # noqa: SIM115

    def writable(self) -> bool:
        return True

    def tell(self) -> int:
        return self._position

    def write(self, content: ReadableBuffer) -> int:
        written = self._unsent.write(content)
        self._position += written
        return written

    def flush(self) -> None:
        if not self._is_first and not self._unsent.tell():
            return
        self._unsent.seek(0)
        try:
            self._send(self._unsent)
            self._send, self._is_first = self._append, False
            self._unsent.truncate(0)
        finally:
            self._unsent.seek(0, os.SEEK_END)

    def close(self) -> None:
        try:
            super().close()
        finally:
            self._unsent.close()

    def __exit__(self, kind: type[BaseException] | None, *details: object) -> None:
        if kind is not None:
            # A copy that broke off must not replace its target with half a file.
            self._send = lambda content: None
        self.close()
