# SPDX-License-Identifier: Apache-2.0
"""Any fsspec filesystem, read through the block cache."""

from __future__ import annotations

import contextlib
import errno
import functools
import glob
import io
import shutil
from datetime import datetime
from typing import IO, TYPE_CHECKING, BinaryIO, cast

from tensorlet.core import errors
from tensorlet.io.appending import Appender, Attempt, Info, OvertakenError
from tensorlet.io.backend import (
    DirectoryEntry,
    FileBackend,
    FileStatistics,
    join,
    os_error,
    split_scheme,
)
from tensorlet.io.block_cache import read_cache
from tensorlet.io.streams import RangeReader, Send, SpooledWriter

if TYPE_CHECKING:
    from fsspec import AbstractFileSystem

# fsspec has no common name for a file's time or version; these cover its implementations.
_TIME_KEYS = ("mtime", "LastModified", "last_modified", "updated", "modified", "created")
_VERSION_KEYS = ("size", "generation", "etag", "ETag", "modify", *_TIME_KEYS)


class FsspecBackend(FileBackend):
    """Takes whole URLs, which also name the files in the cache."""

    def __init__(self, filesystem: AbstractFileSystem) -> None:
        self._fs = filesystem

    def __eq__(self, other: object) -> bool:
        return isinstance(other, FsspecBackend) and self._fs is other._fs

    def stat(self, path: str) -> FileStatistics:
        info = self._info(path)
        return FileStatistics(info["size"] or 0, _mtime_nsec(info), info["type"] == "directory")

    def entries(
        self, path: str, prefix: str = "", limit: int | None = None
    ) -> list[DirectoryEntry]:
        info = self._info(path)
        if info["type"] != "directory":
            raise os_error(errno.ENOTDIR)
        own_name = info["name"].strip("/")
        children = {
            DirectoryEntry(
                child["name"].rstrip("/").rpartition("/")[2], child["type"] == "directory"
            )
            for child in self._fs.ls(self._native(path), detail=True)
            if child["name"].strip("/") != own_name
        }
        return sorted(child for child in children if child.name.startswith(prefix))[:limit]

    def open_reader(self, path: str) -> BinaryIO:
        info = self._info(path)
        if info["type"] == "directory":
            raise os_error(errno.EISDIR)
        # A server serves no ranges of a file whose length it cannot tell, or that it decompresses.
        if info["size"] is None or info.get("is_compressed"):
            return io.BytesIO(self._fs.cat_file(self._native(path)))
        fetch = functools.partial(self._fetch, path, info)
        read = functools.partial(read_cache.read, path, _signature(info), fetch=fetch)
        return io.BufferedReader(RangeReader(info["size"], read))

    def open_writer(self, path: str, append: bool) -> BinaryIO:
        try:
            existing = self.stat(path)
        except FileNotFoundError:
            existing = None
        if path.endswith("/") or (existing and existing.is_directory):
            raise os_error(errno.EISDIR)
        extend = functools.partial(self._send, path, Appender(self, path).append)
        replace = functools.partial(self._send, path, functools.partial(self._upload, path))
        position = existing.length if existing and append else 0
        return cast(BinaryIO, SpooledWriter(extend, None if append else replace, position))

    def find(self, path: str) -> Info | None:
        try:
            return self._info(path)
        except FileNotFoundError:
            return None

    def extend(self, path: str, version: Info | None, content: IO[bytes], attempt: Attempt) -> None:
        """Writes the whole file anew beside the old one, so that a failure leaves that as it is."""
        # Mode "ab" is safe only on a disk: a store that lacks it may take it for "wb".
        if _is_on_disk(self._fs):
            with self._fs.open(self._native(path), "ab") as file:
                shutil.copyfileobj(content, file)
            return
        draft = f"{path}.{attempt.token}.append"
        try:
            with self._fs.open(self._native(draft), "wb") as whole:
                if version is not None:
                    with self.open_reader(path) as existing:
                        shutil.copyfileobj(existing, whole)
                shutil.copyfileobj(content, whole)
            if _signature(self.find(path) or {}) != _signature(version or {}):
                raise OvertakenError
            self._move_file(draft, path)
        except errors.AbortedError as error:
            raise OvertakenError from error
        finally:
            with contextlib.suppress(Exception):  # If all went well, it is gone already.
                self.remove(draft)

    def holds(self, path: str, content: IO[bytes], attempt: Attempt) -> bool:
        if self.find(path) is None:
            return False
        with self.open_reader(path) as file:
            file.seek(attempt.offset)
            return file.read(attempt.length) == content.read(attempt.length)

    def makedirs(self, path: str) -> None:
        self._fs.makedirs(self._native(path), exist_ok=True)

    def remove(self, path: str) -> None:
        # Unlike `rm`, this takes no name for a pattern.
        self._fs.rm_file(self._native(path))
        read_cache.remove_file(path)

    def rmtree(self, path: str) -> None:
        for child in self.entries(path):
            remove = self.rmtree if child.is_directory else self.remove
            remove(join(path, child.name))
        self._remove_empty_directory(path)

    def rename(self, source: str, target: str) -> None:
        if not self.stat(source).is_directory:
            self._move_file(source, target)
            return
        self.makedirs(target)
        for child in self.entries(source):
            move = self.rename if child.is_directory else self._move_file
            move(join(source, child.name), join(target, child.name))
        self._remove_empty_directory(source)

    def copy(self, source: str, target: str) -> None:
        try:
            self._fs.cp_file(self._native(source), self._native(target))
        except NotImplementedError:
            super().copy(source, target)
        read_cache.remove_file(target)

    def same_file(self, first: str, second: str) -> bool:
        return bool(self._info(first)["name"] == self._info(second)["name"])

    def is_link(self, path: str) -> bool:
        info = self.find(path)
        return info is not None and (bool(info.get("islink")) or info["type"] == "link")

    def _native(self, path: str) -> str:
        """Returns the path without a scheme that only a plug-in has given the filesystem."""
        scheme, rest = split_scheme(path)
        return f"{scheme}://{rest}" if scheme in protocols(self._fs) else rest

    def _info(self, path: str) -> Info:
        self._fs.invalidate_cache()
        try:
            info: Info = self._fs.info(self._native(path))
        except FileNotFoundError as error:
            # Over HTTP, fsspec calls a file missing whatever went wrong.
            status = getattr(error.__cause__, "status", 404)
            if status >= 500:
                raise ConnectionError(f"the server answered with status {status}") from error
            raise
        return info

    def _fetch(self, path: str, opened: Info, start: int, stop: int) -> bytes:
        stop = min(stop, opened["size"])
        content: bytes = self._fs.cat_file(self._native(path), start=start, end=stop)
        if _signature(self._info(path)) != _signature(opened):
            raise errors.AbortedError(f"{path} changed while it was being read: open it again")
        if len(content) == opened["size"]:  # A web server may ignore the range.
            content = content[start:stop]
        if len(content) != stop - start:
            raise errors.DataLossError(
                f"{path}: asked for {stop - start} bytes from offset {start}, got {len(content)}"
            )
        return content

    def _send(self, path: str, send: Send, content: IO[bytes]) -> None:
        send(content)
        read_cache.remove_file(path)

    def _upload(self, path: str, content: IO[bytes]) -> None:
        with self._fs.open(self._native(path), "wb") as remote:
            shutil.copyfileobj(content, remote)

    def _move_file(self, source: str, target: str) -> None:
        if glob.has_magic(source):  # `mv` would take it for a pattern.
            self.copy(source, target)
            self.remove(source)
            return
        self._fs.mv(self._native(source), self._native(target))
        read_cache.remove_file(source)
        read_cache.remove_file(target)

    def _remove_empty_directory(self, path: str) -> None:
        # In an object store, a directory goes with its last file.
        self._fs.invalidate_cache()
        if self._fs.exists(self._native(path)) and split_scheme(path)[1].strip("/"):
            self._fs.rmdir(self._native(path))


def protocols(filesystem: AbstractFileSystem) -> tuple[str, ...]:
    """Returns the schemes that a filesystem knows as its own."""
    protocol = filesystem.protocol
    return (protocol,) if isinstance(protocol, str) else tuple(protocol)


def _is_on_disk(filesystem: AbstractFileSystem) -> bool:
    if "dir" in protocols(filesystem):
        return _is_on_disk(filesystem.fs)
    return "file" in protocols(filesystem)


def _signature(info: Info) -> tuple[str, ...]:
    return tuple(str(info.get(key)) for key in _VERSION_KEYS)


def _mtime_nsec(info: Info) -> int:
    for moment in map(info.get, _TIME_KEYS):
        if isinstance(moment, datetime):
            return int(moment.timestamp() * 1e9)
        if isinstance(moment, (int, float)):
            return int(moment * 1e9)
    return 0
