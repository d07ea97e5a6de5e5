# SPDX-License-Identifier: Apache-2.0
"""`GFile`: an open file on any filesystem."""

from __future__ import annotations

import codecs
import os
import re
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any, BinaryIO

from tensorlet.core import errors
from tensorlet.io.backend import PathLike
from tensorlet.io.registry import resolve


class GFile:
    """A file opened to read (`r`), write (`w`) or append (`a`); `w+` and `a+` also read.

    With `b` in the mode, reads give bytes. Line ends are never translated, and sizes and
    positions count bytes, in text mode too.
    """

    def __init__(self, name: PathLike, mode: str = "r", encoding: str = "utf-8") -> None:
        if not re.fullmatch(r"r|[wa]\+?", re.sub("[bt]", "", mode, count=1)):
            raise errors.InvalidArgumentError(
                f"mode {mode!r} is not 'r', 'w', 'a', 'w+' or 'a+', with an optional 'b'"
            )
        self.name = os.fsdecode(name)
        self.mode = mode
        self.closed = False
        self._encoder = codecs.getincrementalencoder(encoding)()
        self._decoder = None if "b" in mode else codecs.getincrementaldecoder(encoding)()
        self._backend, self._path = resolve(name)
        self._reader: BinaryIO | None = None
        self._writer: BinaryIO | None = None
        self._read_position = 0
        with self._in_use():
            if "r" in mode:
                self._reader = self._backend.open_reader(self._path)
            else:
                self._writer = self._backend.open_writer(self._path, append="a" in mode)
                if self._writer.tell():
                    self._encoder.setstate(0)  # No byte order mark in the middle of a file.

    def read(self, n: int = -1) -> Any:
        """Reads `n` bytes, or all that is left. In text mode, a character is never cut in two."""
        with self._reading() as reader:
            content = reader.read(n)
            if self._decoder is None:
                return content
            text = self._decoder.decode(content)
            while self._decoder.getstate()[0]:
                byte = reader.read(1)
                text += self._decoder.decode(byte, final=not byte)
            return text

    def readline(self) -> Any:
        with self._reading() as reader:
            line = reader.readline()
        return self._decoder.decode(line, not line.endswith(b"\n")) if self._decoder else line

    def readlines(self) -> list[Any]:
        return list(self)

    def write(self, file_content: str | bytes | bytearray | memoryview) -> int:
        """Takes text or bytes in either mode."""
        with self._in_use():
            if self._writer is None:
                raise errors.PermissionDeniedError(f"{self.name} isn't open for writing")
            if self._reader is not None:  # A remote reader would not see the new bytes.
                self._read_position = self._reader.tell()
                self._reader.close()
                self._reader = None
            if isinstance(file_content, str):
                self._writer.write(self._encoder.encode(file_content))
                return len(file_content)
            return self._writer.write(file_content)

    def writelines(self, lines: Iterable[str | bytes]) -> None:
        for line in lines:
            self.write(line)

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        """Moves the position of reads. Writes always go to the end."""
        if whence not in (os.SEEK_SET, os.SEEK_CUR, os.SEEK_END):
            raise errors.InvalidArgumentError(f"whence must be 0, 1 or 2, not {whence!r}")
        with self._reading() as reader:
            return reader.seek(offset, whence)

    def tell(self) -> int:
        with self._in_use():
            stream = self._reader or self._writer
            assert stream is not None
            return stream.tell()

    def size(self) -> int:
        with self._in_use():
            return self._writer.tell() if self._writer else self._backend.stat(self._path).length

    def readable(self) -> bool:
        return "r" in self.mode or "+" in self.mode

    def writable(self) -> bool:
        return self._writer is not None

    def seekable(self) -> bool:
        return self.readable()

    def flush(self) -> None:
        """Makes all that was written visible to readers."""
        with self._in_use():
            if self._writer is not None:
                self._writer.flush()

    def close(self) -> None:
        self.closed = True
        with self._backend.translated_errors(self.name), ExitStack() as streams:
            for stream in filter(None, (self._reader, self._writer)):
                streams.callback(stream.close)

    def __enter__(self) -> GFile:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __iter__(self) -> GFile:
        return self

    def __next__(self) -> Any:
        line = self.readline()
        if not line:
            raise StopIteration
        return line

    @contextmanager
    def _in_use(self) -> Iterator[None]:
        if self.closed:
            raise errors.FailedPreconditionError(f"{self.name} is closed")
        with self._backend.translated_errors(self.name):
            yield

    @contextmanager
    def _reading(self) -> Iterator[BinaryIO]:
        with self._in_use():
            if not self.readable():
                raise errors.PermissionDeniedError(f"{self.name} isn't open for reading")
            if self._reader is None:
                self.flush()
                self._reader = self._backend.open_reader(self._path)
                self._reader.seek(self._read_position)
            yield self._reader
