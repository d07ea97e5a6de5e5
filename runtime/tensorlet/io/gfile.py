# SPDX-License-Identifier: Apache-2.0
"""`tf.io.gfile`: the same calls, and the same errors, for local paths and URLs."""

from __future__ import annotations

import errno
import fnmatch
import os
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager

from tensorlet.core import errors
from tensorlet.io.backend import (
    DirectoryEntry,
    FileBackend,
    FileStatistics,
    PathLike,
    copy_between,
    join,
    os_error,
    split,
)
from tensorlet.io.file import GFile
from tensorlet.io.registry import get_registered_schemes, resolve

__all__ = [
    "GFile",
    "copy",
    "exists",
    "get_registered_schemes",
    "glob",
    "isdir",
    "join",
    "listdir",
    "makedirs",
    "mkdir",
    "remove",
    "rename",
    "rmtree",
    "stat",
    "walk",
]

_WILDCARD = re.compile(r"[*?[]")


def stat(path: PathLike) -> FileStatistics:
    """Returns the `length`, `mtime_nsec` and `is_directory` of a path."""
    with _at(path) as (backend, name):
        return backend.stat(name)


def exists(path: PathLike) -> bool:
    return _find(path) is not None


def isdir(path: PathLike) -> bool:
    found = _find(path)
    return found is not None and found.is_directory


def listdir(path: PathLike, max_results: int | None = None) -> list[str]:
    """Returns the sorted names in a directory, or at most `max_results` of them."""
    if max_results is not None and max_results < 0:
        raise errors.InvalidArgumentError(f"max_results must be at least 0, not {max_results}")
    return [entry.name for entry in _entries(path, limit=max_results)]


def glob(pattern: PathLike | Iterable[PathLike]) -> list[str]:
    """Returns the paths that match one pattern or several. No wildcard matches a `/`."""
    patterns = [pattern] if isinstance(pattern, (str, bytes, os.PathLike)) else pattern
    return [path for each in patterns for path in _matches(os.fsdecode(each))]


def walk(
    top: PathLike, topdown: bool = True, onerror: Callable[[errors.OpError], object] | None = None
) -> Iterator[tuple[str, list[str], list[str]]]:
    """Yields (directory, subdirectories, files) as `os.walk` does, and follows no links."""
    top = os.fsdecode(top)
    try:
        entries = _entries(top)
    except errors.NotFoundError as error:
        if onerror is not None:
            onerror(error)
        return
    directories = [entry.name for entry in entries if entry.is_directory]
    files = [entry.name for entry in entries if not entry.is_directory]
    if topdown:
        yield top, directories, files
    for directory in directories:
        if not _is_link(join(top, directory)):
            yield from walk(join(top, directory), topdown, onerror)
    if not topdown:
        yield top, directories, files


def makedirs(path: PathLike) -> None:
    """Makes a directory and its parents, unless it exists."""
    with _at(path) as (backend, name):
        nearest = next(filter(exists, [name, *_ancestors(name)]), None)
        if nearest is not None and not isdir(nearest):
            raise errors.FailedPreconditionError(f"{nearest} is not a directory")
        if name and nearest != name:
            backend.makedirs(name)


def mkdir(path: PathLike) -> None:
    """Makes a directory in one that exists."""
    stat(_parent(os.fsdecode(path)) or os.curdir)
    makedirs(path)


def copy(src: PathLike, dst: PathLike, overwrite: bool = False) -> None:
    """Copies a file, also from one filesystem to another."""
    if stat(src).is_directory:
        raise errors.FailedPreconditionError(f"{os.fsdecode(src)} is a directory")
    if not _needs_transfer(src, dst, overwrite):
        return
    (origin, source), (destination, target) = resolve(src), resolve(dst)
    label = f"{source} -> {target}"
    with origin.translated_errors(label), destination.translated_errors(label):
        if origin == destination:
            origin.copy(source, target)
        else:
            copy_between(origin, source, destination, target)


def rename(src: PathLike, dst: PathLike, overwrite: bool = False) -> None:
    """Moves a file or a directory within its filesystem."""
    (origin, source), (destination, target) = resolve(src), resolve(dst)
    if origin != destination:
        raise errors.UnimplementedError(
            f"{source} and {target} are on different filesystems: copy, then remove"
        )
    if not _is_link(src) and stat(src).is_directory and _is_below(origin, target, source):
        raise errors.InvalidArgumentError(f"cannot move {source} into itself, to {target}")
    if _needs_transfer(src, dst, overwrite):
        with origin.translated_errors(f"{source} -> {target}"):
            origin.rename(source, target)


def remove(path: PathLike) -> None:
    """Deletes a file."""
    with _at(path) as (backend, name):
        if not backend.is_link(name) and backend.stat(name).is_directory:
            raise os_error(errno.EISDIR)
        backend.remove(name)


def rmtree(path: PathLike) -> None:
    """Deletes a directory with all that it holds, or a file."""
    with _at(path) as (backend, name):
        is_tree = not backend.is_link(name) and backend.stat(name).is_directory
        (backend.rmtree if is_tree else backend.remove)(name)


@contextmanager
def _at(path: PathLike) -> Iterator[tuple[FileBackend, str]]:
    backend, name = resolve(path)
    with backend.translated_errors(os.fsdecode(path)):
        yield backend, name


def _find(path: PathLike) -> FileStatistics | None:
    with _at(path) as (backend, name):
        try:
            return backend.stat(name)
        except (FileNotFoundError, NotADirectoryError):
            return None


def _is_link(path: PathLike) -> bool:
    with _at(path) as (backend, name):
        return backend.is_link(name)


def _parent(path: str) -> str:
    """Returns the directory above; a root, or a bucket, is its own."""
    parent, name = split(path)
    if not name and parent != path:
        return _parent(parent)
    return path if parent.endswith("://") else parent


def _ancestors(path: str) -> Iterator[str]:
    """Returns the directories above a path, nearest first."""
    while (parent := _parent(path)) != path:
        yield parent
        path = parent


def _is_below(backend: FileBackend, path: str, directory: str) -> bool:
    return any(exists(each) and backend.same_file(each, directory) for each in _ancestors(path))


def _entries(path: PathLike, prefix: str = "", limit: int | None = None) -> list[DirectoryEntry]:
    with _at(path) as (backend, name):
        try:
            return backend.entries(name, prefix, limit)
        except (FileNotFoundError, NotADirectoryError) as error:
            raise errors.NotFoundError(f"Could not find directory {os.fsdecode(path)}") from error


def _matches(pattern: str) -> list[str]:
    if not _WILDCARD.search(pattern):
        return [pattern] if exists(pattern) else []
    directory, name = split(pattern)
    if not name:
        return [join(path, "") for path in _matches(directory) if isdir(path)]
    directory = directory or os.curdir
    # Only the names that start as the pattern does are listed.
    prefix = _WILDCARD.split(name)[0]
    name = name.replace("[^", "[!")
    found = []
    for parent in _matches(directory) if _WILDCARD.search(directory) else [directory]:
        try:
            entries = _entries(parent, prefix)
        except errors.NotFoundError:
            continue
        found += [
            join(parent, each.name) for each in entries if fnmatch.fnmatchcase(each.name, name)
        ]
    return found


def _needs_transfer(src: PathLike, dst: PathLike, overwrite: bool) -> bool:
    """Refuses a destination that must not be replaced. False if it is the source itself."""
    existing = _find(dst)
    if existing is None:
        return True
    (origin, source), (destination, target) = resolve(src), resolve(dst)
    if not overwrite:
        raise errors.AlreadyExistsError(f"{target} exists already: pass overwrite=True")
    with origin.translated_errors(source):
        if origin == destination and origin.same_file(source, target):
            return False
    if existing.is_directory != isdir(src):
        raise errors.FailedPreconditionError(f"only one of {source} and {target} is a directory")
    if existing.is_directory and listdir(dst, max_results=1):
        raise errors.FailedPreconditionError(f"{target} is a directory that is not empty")
    return True
