# SPDX-License-Identifier: Apache-2.0
"""The file named `checkpoint`, which lists a directory's checkpoints and who may delete them."""

from __future__ import annotations

import contextlib
import json
import os
import re
import threading
from dataclasses import dataclass, field
from typing import Any

from tensorlet.core import errors
from tensorlet.io import gfile
from tensorlet.io.atomic import write_atomically
from tensorlet.io.backend import PathLike, split

_NAME = "checkpoint"

lock = threading.RLock()
"""Held from reading an index to writing it, since several managers may share one."""


@dataclass
class Index:
    """A directory's checkpoints, by file name."""

    directory: str
    checkpoints: list[str] = field(default_factory=list)
    """Those that are complete, from the oldest."""
    managers: dict[str, str | None] = field(default_factory=dict)
    """Each file's manager, by its `checkpoint_name`; `None` for one from `Checkpoint.save`.

    A file is entered here before it is written and until it is deleted, so no kill can lose track
    of it. An index of version 1 has no entries.
    """

    @classmethod
    def read(cls, directory: str) -> Index:
        path = gfile.join(directory, _NAME)
        if not gfile.exists(path):
            return cls(directory)
        with gfile.GFile(path, encoding="utf-8-sig") as file:
            try:
                return cls(directory, *_parse(json.load(file)))
            except (KeyError, TypeError, ValueError) as error:
                message = f"{path} is damaged, or is not tensorlet's ({error!r})"
                raise errors.DataLossError(
                    f"{message}; restore a checkpoint by its path"
                ) from error

    def write(self) -> None:
        index = {"version": 2, "checkpoints": self.checkpoints, "managers": self.managers}
        write_atomically(self.path(_NAME), [json.dumps(index, indent=2).encode()])

    def path(self, name: str) -> str:
        return gfile.join(self.directory, name)

    def add(self, name: str, manager: str | None) -> None:
        """Makes a file the latest checkpoint."""
        self.checkpoints = [*(each for each in self.checkpoints if each != name), name]
        self.managers[name] = manager

    def delete(self, name: str) -> None:
        with contextlib.suppress(errors.NotFoundError):
            gfile.remove(self.path(name))
        self.managers.pop(name, None)

    def delete_drafts(self, prefix: str) -> None:
        """Deletes the temporary files that killed saves under this prefix have left."""
        draft = re.compile(rf"({re.escape(prefix)}--?\d+|{_NAME})\.[0-9a-f]{{32}}\.tmp")
        for name in filter(draft.fullmatch, gfile.listdir(self.directory or os.curdir)):
            self.delete(name)


def is_numbered(name: str, prefix: str) -> bool:
    """Returns whether a file's name is `PREFIX-N`."""
    return re.fullmatch(rf"{re.escape(prefix)}--?\d+", name) is not None


def _parse(index: Any) -> tuple[list[str], dict[str, str | None]]:
    names, managers = index["checkpoints"], dict(index.get("managers", {}))
    # A manager deletes what is listed, so nothing outside the directory may be.
    if not isinstance(names, list) or any(split(name)[1] != name for name in [*names, *managers]):
        raise ValueError("it must list plain file names")
    return names, managers


def latest_checkpoint(checkpoint_dir: PathLike) -> str | None:
    """Returns the path of the last checkpoint that was saved in a directory, or `None`."""
    index = Index.read(os.fsdecode(checkpoint_dir))
    return index.path(index.checkpoints[-1]) if index.checkpoints else None
