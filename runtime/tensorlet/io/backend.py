# SPDX-License-Identifier: Apache-2.0
"""What `gfile` needs from a filesystem, and how its failures become `tf.errors`."""

from __future__ import annotations

import errno
import os
import re
import shutil
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager
from typing import BinaryIO, NamedTuple, Union

from tensorlet.core import errors

PathLike = Union[str, bytes, "os.PathLike[str]", "os.PathLike[bytes]"]

SCHEME = re.compile(r"[A-Za-z][A-Za-z0-9+.-]*")
_URL = re.compile(rf"({SCHEME.pattern})://(.*)", re.DOTALL)

_ERRORS_BY_TYPE: dict[type[OSError], type[errors.OpError]] = {
    FileNotFoundError: errors.NotFoundError,
    FileExistsError: errors.AlreadyExistsError,
    PermissionError: errors.PermissionDeniedError,
    IsADirectoryError: errors.FailedPreconditionError,
    NotADirectoryError: errors.FailedPreconditionError,
    ConnectionError: errors.UnavailableError,
    TimeoutError: errors.DeadlineExceededError,
}
_ERRORS_BY_NUMBER: dict[int | None, type[errors.OpError]] = {
    errno.ENOTEMPTY: errors.FailedPreconditionError,
    errno.EROFS: errors.PermissionDeniedError,
    errno.EINVAL: errors.InvalidArgumentError,
    errno.ENAMETOOLONG: errors.InvalidArgumentError,
    errno.ENOSPC: errors.ResourceExhaustedError,
    errno.EFBIG: errors.ResourceExhaustedError,
    errno.EMFILE: errors.ResourceExhaustedError,
}


class FileStatistics(NamedTuple):
    length: int
    mtime_nsec: int
    is_directory: bool


class DirectoryEntry(NamedTuple):
    """One child of a directory."""

    name: str
    is_directory: bool


class FileBackend(ABC):
    """The primitives of one filesystem. They raise `OSError`; `gfile` checks preconditions."""

    @abstractmethod
    def stat(self, path: str) -> FileStatistics: ...

    @abstractmethod
    def entries(
        self, path: str, prefix: str = "", limit: int | None = None
    ) -> list[DirectoryEntry]:
        """Returns up to `limit` children whose names start with `prefix`, sorted."""

    @abstractmethod
    def open_reader(self, path: str) -> BinaryIO: ...

    @abstractmethod
    def open_writer(self, path: str, append: bool) -> BinaryIO:
        """Returns a stream whose `flush` makes all that was written visible to readers."""

    @abstractmethod
    def makedirs(self, path: str) -> None: ...

    @abstractmethod
    def remove(self, path: str) -> None: ...

    @abstractmethod
    def rmtree(self, path: str) -> None: ...

    @abstractmethod
    def rename(self, source: str, target: str) -> None: ...

    @abstractmethod
    def same_file(self, first: str, second: str) -> bool: ...

    def copy(self, source: str, target: str) -> None:
        copy_between(self, source, self, target)

    def is_link(self, path: str) -> bool:
        return False

    def sync(self, path: str) -> None:  # noqa: B027
        """Makes a closed file survive a power cut. A remote one does once it is uploaded."""

    @contextmanager
    def translated_errors(self, path: str) -> Iterator[None]:
        """Raises what goes wrong with `path` as the `tf.errors` class that TensorFlow would."""
        try:
            yield
        except NotImplementedError as error:
            raise errors.UnimplementedError(f"{path}: its filesystem cannot do this") from error
        except OSError as error:
            matches = (kind for base, kind in _ERRORS_BY_TYPE.items() if isinstance(error, base))
            kind = next(matches, _ERRORS_BY_NUMBER.get(error.errno, errors.UnknownError))
            reason = error.strerror or f"{type(error).__name__}: {error}"
            raise kind(f"{path}: {reason}") from error


def copy_between(origin: FileBackend, source: str, destination: FileBackend, target: str) -> None:
    with origin.open_reader(source) as reader, destination.open_writer(target, False) as writer:
        shutil.copyfileobj(reader, writer)


def split_scheme(path: str) -> tuple[str, str]:
    """Splits `GS://a/b` into `("gs", "a/b")`. A plain path has the scheme `""`."""
    url = _URL.fullmatch(path)
    return (url[1].lower(), url[2]) if url else ("", path)


def join(path: PathLike, *paths: PathLike) -> str:
    """Joins a URL's parts with `/`, and a local path's as the platform does."""
    joined = os.fsdecode(path)
    parts = [os.fsdecode(part) for part in paths]
    if not split_scheme(joined)[0]:
        return os.path.join(joined, *parts)
    for part in parts:
        joined += ("" if joined.endswith("/") else "/") + part.lstrip("/")
    return joined


def split(path: str) -> tuple[str, str]:
    """Returns a path's directory and its last part."""
    scheme, rest = split_scheme(path)
    if not scheme:
        return os.path.split(path)
    directory, slash, name = rest.rpartition("/")
    return path.removesuffix(rest) + (directory or slash), name


def os_error(number: int) -> OSError:
    """Returns the error that the operating system would raise for an `errno` number."""
    return OSError(number, os.strerror(number))
