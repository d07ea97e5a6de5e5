# SPDX-License-Identifier: Apache-2.0
"""`CheckpointManager`, which keeps the last few checkpoints of a run."""

from __future__ import annotations

import operator
import os
from typing import SupportsIndex

from tensorlet.checkpoint import file_format
from tensorlet.checkpoint.checkpoint import Checkpoint
from tensorlet.checkpoint.index import Index, is_numbered, lock
from tensorlet.io import gfile
from tensorlet.io.backend import PathLike, split


class CheckpointManager:
    """Saves numbered checkpoints to a directory, and deletes the oldest of its own.

    Args:
        checkpoint: What to save.
        directory: Where to save it. Managers with different names can share one.
        max_to_keep: How many checkpoints to keep, or `None` for all.
        checkpoint_name: How the names of this manager's files start.

    >>> step = tf.Variable(0)
    >>> manager = tf.train.CheckpointManager(tf.train.Checkpoint(step=step), "run", max_to_keep=2)
    >>> for _ in range(3):
    ...     _ = manager.save()
    >>> manager.checkpoints
    ['run/ckpt-2', 'run/ckpt-3']
    """

    def __init__(
        self,
        checkpoint: Checkpoint,
        directory: PathLike,
        max_to_keep: int | None,
        *,
        checkpoint_name: str = "ckpt",
    ) -> None:
        if max_to_keep is not None and max_to_keep < 1:
            raise ValueError(f"max_to_keep must be None or at least 1, not {max_to_keep}")
        if split(checkpoint_name)[1] != checkpoint_name:
            raise ValueError(f"checkpoint_name must be a plain file name, not {checkpoint_name!r}")
        self.checkpoint = checkpoint
        self.directory = os.fsdecode(directory)
        self._max_to_keep = max_to_keep
        self._name = checkpoint_name
        self._found_checkpoints = bool(Index.read(self.directory).checkpoints)

    @property
    def checkpoints(self) -> list[str]:
        """The paths of those that this manager keeps, from the oldest."""
        index = Index.read(self.directory)
        return [index.path(name) for name in self._own(index)]

    @property
    def latest_checkpoint(self) -> str | None:
        """The last one under this manager's name; failing that, of a directory that was in use."""
        index = Index.read(self.directory)
        names = [name for name in index.checkpoints if is_numbered(name, self._name)]
        if not names and self._found_checkpoints:
            names = index.checkpoints
        return index.path(names[-1]) if names else None

    def save(self, checkpoint_number: SupportsIndex | None = None) -> str:
        """Saves under the given number, by default the checkpoint's `save_counter`."""
        with self.checkpoint._next_save() as (count, snapshot), lock:
            number = count if checkpoint_number is None else operator.index(checkpoint_number)
            name, index = f"{self._name}-{number}", Index.read(self.directory)
            gfile.makedirs(self.directory or os.curdir)
            if not gfile.exists(index.path(name)):
                index.managers[name] = self._name
                index.write()
            file_format.write(index.path(name), snapshot)
            index.add(name, self._name)
            for expired in self._own(index)[: -self._max_to_keep] if self._max_to_keep else ():
                index.checkpoints.remove(expired)
                index.managers[expired] = self._name
            index.write()
        self._clean_up()
        return index.path(name)

    def restore_or_initialize(self) -> str | None:
        """Restores the latest checkpoint, if there is one, and returns its path."""
        path = self.latest_checkpoint
        self.checkpoint.restore(path)
        return path

    def _own(self, index: Index) -> list[str]:
        """Returns this manager's checkpoints. In an index of version 1, only their names tell."""
        named_so = [name for name in index.checkpoints if is_numbered(name, self._name)]
        return [name for name in named_so if index.managers.get(name, self._name) == self._name]

    def _clean_up(self) -> None:
        """Deletes this manager's files that have expired, or that a killed save has left."""
        with lock:
            index = Index.read(self.directory)
            own = {name for name, manager in index.managers.items() if manager == self._name}
            if unwanted := own.difference(index.checkpoints):
                for name in unwanted:
                    index.delete(name)
                index.write()
            index.delete_drafts(self._name)
