# SPDX-License-Identifier: Apache-2.0
"""The local disk, on the standard library alone."""

from __future__ import annotations

import errno
import os
import shutil
import stat
from typing import BinaryIO

from tensorlet.io.backend import DirectoryEntry, FileBackend, FileStatistics


class LocalBackend(FileBackend):
    def stat(self, path: str) -> FileStatistics:
        status = os.stat(path)
        return FileStatistics(status.st_size, status.st_mtime_ns, stat.S_ISDIR(status.st_mode))

    def entries(
        self, path: str, prefix: str = "", limit: int | None = None
    ) -> list[DirectoryEntry]:
        with os.scandir(path) as children:
            wanted = (child for child in children if child.name.startswith(prefix))
            return sorted(DirectoryEntry(child.name, child.is_dir()) for child in wanted)[:limit]

    def open_reader(self, path: str) -> BinaryIO:
        return open(path, "rb")

    def open_writer(self, path: str, append: bool) -> BinaryIO:
        return open(path, "ab") if append else open(path, "wb")

    def makedirs(self, path: str) -> None:
        os.makedirs(path, exist_ok=True)

    def remove(self, path: str) -> None:
        os.remove(path)

    def rmtree(self, path: str) -> None:
        shutil.rmtree(path)

    def rename(self, source: str, target: str) -> None:
        try:
            os.replace(source, target)
        except OSError as error:
            if error.errno != errno.EXDEV:
                raise
            shutil.move(source, target)

    def same_file(self, first: str, second: str) -> bool:
        return os.path.samefile(first, second)

    def is_link(self, path: str) -> bool:
        return os.path.islink(path)

    def sync(self, path: str) -> None:
        with open(path, "rb+") as file:
            os.fsync(file.fileno())
