# SPDX-License-Identifier: Apache-2.0
"""Appends to a remote file exactly once, whoever else appends and whichever request fails.

An attempt names the version of the file that it extends, and fails if there is a newer one. A
request that ends in an error may have taken effect all the same, so before anything is sent again
the file is checked for the bytes of that attempt.
"""

from __future__ import annotations

import os
import random
import threading
import time
import uuid
import weakref
from collections.abc import Mapping, MutableMapping
from typing import IO, Any, NamedTuple, Protocol

from tensorlet.core import errors

Info = Mapping[str, Any]
"""What fsspec knows of a file."""

_MOST_ATTEMPTS = 12

_locks: MutableMapping[str, Any] = weakref.WeakValueDictionary()
_making_a_lock = threading.Lock()


class Attempt(NamedTuple):
    offset: int
    length: int
    token: str


class OvertakenError(Exception):
    """Another writer changed the file first, and nothing was written."""


class Appendable(Protocol):
    def find(self, path: str) -> Info | None:
        """Returns the file's present version, or `None` if it does not exist."""

    def extend(self, path: str, version: Info | None, content: IO[bytes], attempt: Attempt) -> None:
        """Adds the rest of `content` to that version of the file.

        Raises `OvertakenError` if there is a newer one, or `FileExistsError` if the newer one may
        be the work of this very attempt.
        """

    def holds(self, path: str, content: IO[bytes], attempt: Attempt) -> bool:
        """Whether an attempt, whose bytes come next in `content`, took effect."""


class Appender:
    """The appends of one open file."""

    def __init__(self, store: Appendable, path: str) -> None:
        self._store, self._path = store, path
        self._unsure: Attempt | None = None
        self._stored = 0
        """How much of the content of a call that failed is in the file already."""
        with _making_a_lock:  # Appenders in one process take turns, and so never collide.
            self._lock = _locks.setdefault(path, threading.Lock())

    def append(self, content: IO[bytes]) -> None:
        """After a failure, call this again with the same content, to which more may be added."""
        size = content.seek(0, os.SEEK_END)
        with self._lock:
            for number in range(_MOST_ATTEMPTS):
                if self._try(content, size):
                    self._stored = 0
                    return
                time.sleep(random.Random().uniform(0, 0.002 * 2**number))
        raise errors.AbortedError(f"{self._path} keeps changing under other writers: flush again")

    def _try(self, content: IO[bytes], size: int) -> bool:
        content.seek(self._stored)
        if self._unsure and self._store.holds(self._path, content, self._unsure):
            self._stored += self._unsure.length
        self._unsure = None
        version = self._store.find(self._path)
        if version is not None and self._stored == size:
            return True
        offset = 0 if version is None else version["size"]
        self._unsure = Attempt(offset, size - self._stored, uuid.uuid4().hex)
        content.seek(self._stored)
        try:
            self._store.extend(self._path, version, content, self._unsure)
        except FileExistsError:
            return False
        except OvertakenError:
            self._unsure = None
            return False
        self._unsure = None
        return True
