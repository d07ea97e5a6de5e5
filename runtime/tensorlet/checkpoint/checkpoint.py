# SPDX-License-Identifier: Apache-2.0
"""`Checkpoint`, the manager that keeps the last few, and ways to look inside one."""

from __future__ import annotations

import contextlib
import operator
import os
import re
from typing import Any

from tensorlet.checkpoint import file_format, index
from tensorlet.checkpoint.file_format import Snapshot
from tensorlet.checkpoint.objects import TRACKABLE, child_key, take_snapshot
from tensorlet.checkpoint.restore import COUNTER, Restoration, restore
from tensorlet.core import dtypes, errors
from tensorlet.core.context import scoped
from tensorlet.io import gfile
from tensorlet.io.backend import PathLike, split
from tensorlet.ops.variable import Variable
from tensorlet.training.module import Module


class Checkpoint(Module):
    """Saves and restores the variables, modules and optimizers that are its attributes.

    They may be inside lists, tuples and dicts. The attributes of `root` count as its own.
    """

    def __init__(self, root: Any = None, **kwargs: Any) -> None:
        super().__init__()
        if root is not None:
            kwargs["root"] = root
        for name, value in kwargs.items():
            if not isinstance(value, TRACKABLE):
                raise ValueError(
                    f"{name} is a {type(value).__name__}; a checkpoint holds variables, modules, "
                    "optimizers, and lists, tuples and dicts of them"
                )
            if name in vars(Checkpoint) or name == COUNTER:
                raise ValueError(f"{name} is the name of one of Checkpoint's own attributes")
            vars(self)[name] = value
        with scoped(graph=None, device=None, variable_creators=()):
            self.save_counter = Variable(0, trainable=False, name=COUNTER, dtype=dtypes.int64)

    def write(self, file_prefix: PathLike) -> str:
        """Writes one file at exactly this path, and returns the path."""
        path = os.fsdecode(file_prefix)
        snapshot = take_snapshot(self._roots())
        gfile.makedirs(split(path)[0])
        file_format.write(path, snapshot)
        return path

    def save(self, file_prefix: PathLike) -> str:
        """Writes `PREFIX-N` for the Nth save, makes it the directory's latest, and returns it."""
        path = self._write_next(os.fsdecode(file_prefix))
        index.record(split(path)[0], [path])
        return path

    def restore(self, save_path: PathLike | None, *, allow_partial: bool = False) -> Restoration:
        """Assigns the saved values; or, if the file is damaged or does not fit, none of them.

        With `allow_partial`, a variable that only one side has is passed over.
        A `save_path` of `None`, as from an empty directory, restores nothing.
        """
        if save_path is None:
            return Restoration(None, Snapshot())
        path = os.fsdecode(save_path)
        if gfile.isdir(path):
            raise errors.NotFoundError(f"{path} is a directory: pass latest_checkpoint({path!r})")
        return restore(path, file_format.read(path), self._roots(), allow_partial)

    read = restore

    def _roots(self, key: str = "") -> list[tuple[str, Any]]:
        """The objects that were asked for. A nested checkpoint only picks parts of an object."""
        roots = []
        for name, value in sorted(vars(self).items()):
            if isinstance(value, Checkpoint):
                roots += value._roots(child_key(key, name))
            elif name == "root" and isinstance(value, Module):
                roots.append((key, value))
            elif isinstance(value, TRACKABLE) and not (key and name == COUNTER):
                roots.append((child_key(key, name), value))
        return roots

    def _write_next(self, prefix: str, number: int | None = None) -> str:
        count = int(self.save_counter)
        self.save_counter.assign(count + 1)
        try:
            return self.write(f"{prefix}-{count + 1 if number is None else number}")
        except BaseException:
            self.save_counter.assign(count)
            raise


class CheckpointManager:
    """Saves to a directory, and deletes all but its last `max_to_keep` checkpoints."""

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
        self.checkpoint = checkpoint
        self.directory = os.fsdecode(directory)
        self._max_to_keep = max_to_keep
        self._name = checkpoint_name

    @property
    def checkpoints(self) -> list[str]:
        """The paths of those that are kept, from the oldest."""
        return index.listed(self.directory)

    @property
    def latest_checkpoint(self) -> str | None:
        return index.latest_checkpoint(self.directory)

    def save(self, checkpoint_number: Any = None) -> str:
        """Saves under the given number, by default the checkpoint's `save_counter`."""
        earlier = self.checkpoints
        number = None if checkpoint_number is None else operator.index(checkpoint_number)
        path = self.checkpoint._write_next(gfile.join(self.directory, self._name), number)
        paths = [*(each for each in earlier if each != path), path]
        kept = paths[-self._max_to_keep :] if self._max_to_keep else paths
        index.record(self.directory, kept)
        for unwanted in paths[: -len(kept)] + self._drafts():
            with contextlib.suppress(errors.NotFoundError):
                gfile.remove(unwanted)
        return path

    def restore_or_initialize(self) -> str | None:
        """Restores the latest checkpoint, if there is one, and returns its path."""
        path = self.latest_checkpoint
        self.checkpoint.restore(path)
        return path

    def _drafts(self) -> list[str]:
        """What saves that were killed have left."""
        draft = re.compile(rf"({re.escape(self._name)}-\d+|checkpoint)\.[0-9a-f]{{32}}\.tmp")
        names = filter(draft.fullmatch, gfile.listdir(self.directory or os.curdir))
        return [gfile.join(self.directory, name) for name in names]


def list_variables(ckpt_dir_or_file: PathLike) -> list[tuple[str, list[int]]]:
    """The key and shape of each value in a checkpoint, or in a directory's latest."""
    values = _snapshot_at(ckpt_dir_or_file).values
    return [(key, list(values[key].shape)) for key in sorted(values)]


def load_variable(ckpt_dir_or_file: PathLike, name: str) -> Any:
    """One saved value, as numpy has it."""
    values = _snapshot_at(ckpt_dir_or_file).values
    if name not in values:
        raise errors.NotFoundError(f"{os.fsdecode(ckpt_dir_or_file)} has no value named {name!r}")
    return values[name][()]


def _snapshot_at(location: PathLike) -> Snapshot:
    path = index.latest_checkpoint(location) if gfile.isdir(location) else os.fsdecode(location)
    if path is None:
        raise errors.NotFoundError(f"{os.fsdecode(location)} holds no checkpoint")
    return file_format.read(path)
