# SPDX-License-Identifier: Apache-2.0
"""`Checkpoint`, and ways to look inside a saved one."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

from tensorlet.checkpoint import file_format
from tensorlet.checkpoint.file_format import Snapshot
from tensorlet.checkpoint.index import Index, is_numbered, latest_checkpoint, lock
from tensorlet.checkpoint.keys import COUNTER
from tensorlet.checkpoint.objects import is_tracked
from tensorlet.checkpoint.restore import Restorer
from tensorlet.checkpoint.roots import CheckpointBase, roots
from tensorlet.checkpoint.saved_tree import SavedTree
from tensorlet.checkpoint.saving import take_snapshot
from tensorlet.checkpoint.status import RestoreStatus
from tensorlet.core import dtypes, errors, nest
from tensorlet.core.context import executing_eagerly, scoped
from tensorlet.io import gfile
from tensorlet.io.backend import PathLike, split
from tensorlet.ops.variable import Variable
from tensorlet.training.module import leaves


class Checkpoint(CheckpointBase):
    """Saves and restores variables, modules, optimizers and the iterators of datasets.

    Args:
        root: A module whose attributes count as the checkpoint's own.
        **kwargs: The objects, by the names that they are saved under. They may be inside lists,
            tuples and dicts.

    >>> weight = tf.Variable(1.0)
    >>> checkpoint = tf.train.Checkpoint(weight=weight)
    >>> path = checkpoint.save("run/ckpt")
    >>> _ = weight.assign(5.0)
    >>> _ = checkpoint.restore(path).assert_consumed()
    >>> path, float(weight)
    ('run/ckpt-1', 1.0)
    """

    def __init__(self, root: Any = None, **kwargs: Any) -> None:
        super().__init__()
        if root is not None:
            kwargs["root"] = root
        for name, value in kwargs.items():
            if name in vars(Checkpoint) or name == COUNTER:
                raise ValueError(f"{name} is the name of one of Checkpoint's own attributes")
            _check_savable(name, value)
            vars(self)[name] = value
        with scoped(graph=None, device=None, variable_creators=()):
            self.save_counter = Variable(0, trainable=False, name=COUNTER, dtype=dtypes.int64)

    if TYPE_CHECKING:  # Its attributes are whatever it was given.

        def __getattr__(self, name: str) -> Any: ...

    def write(self, file_prefix: PathLike) -> str:
        """Writes one file at exactly this path, and returns the path."""
        _refuse_tracing("save")
        path, snapshot = os.fsdecode(file_prefix), self._snapshot()
        gfile.makedirs(split(path)[0])
        file_format.write(path, snapshot)
        return path

    def save(self, file_prefix: PathLike) -> str:
        """Writes `PREFIX-N` for the Nth save, makes it the directory's latest, and returns it."""
        directory, prefix = split(os.fsdecode(file_prefix))
        with self._next_save() as (count, snapshot), lock:
            path = f"{os.fsdecode(file_prefix)}-{count}"
            gfile.makedirs(directory)
            file_format.write(path, snapshot)
            _record(directory, prefix, split(path)[1])
        return path

    def restore(self, save_path: PathLike | None, *, allow_partial: bool = False) -> RestoreStatus:
        """Assigns the saved values; or, if the file is damaged or does not fit, none of them.

        A module that has not made its variables yet gets their values as it makes them.

        Args:
            save_path: The checkpoint. `None`, as from an empty directory, restores nothing.
            allow_partial: Whether to pass over a variable that only one side has.
        """
        _refuse_tracing("restore")
        if save_path is None:
            return RestoreStatus(self, Restorer(SavedTree(None, Snapshot()), allow_partial))
        path = os.fsdecode(save_path)
        if gfile.isdir(path):
            raise errors.NotFoundError(f"{path} is a directory: pass latest_checkpoint({path!r})")
        restorer = Restorer(SavedTree(path, file_format.read(path)), allow_partial)
        restorer.start(self)
        return RestoreStatus(self, restorer)

    read = restore

    def _snapshot(self) -> Snapshot:
        with scoped(device=None, recorders=()):
            return take_snapshot(roots(self))

    @contextmanager
    def _next_save(self) -> Iterator[tuple[int, Snapshot]]:
        """Counts a save, unless it fails, and gives its number and what it is to write."""
        _refuse_tracing("save")
        count = int(self.save_counter)
        self.save_counter.assign(count + 1)
        try:
            yield count + 1, self._snapshot()
        except BaseException:
            self.save_counter.assign(count)
            raise


def _check_savable(name: str, value: Any) -> None:
    """A module may keep settings beside its variables, but all that is named here is state."""
    for leaf in leaves(value, set()):
        if not is_tracked(leaf) and (leaf is not None or leaf is value):
            verb = "holds" if nest.is_nested(value) else "is"
            raise ValueError(
                f"{name} {verb} a {type(leaf).__name__}; a checkpoint holds variables, modules, "
                "optimizers, iterators, and lists, tuples and dicts of them"
            )


def _refuse_tracing(action: str) -> None:
    if not executing_eagerly():
        raise RuntimeError(
            f"A checkpoint cannot {action} inside a tf.function, where that would happen only "
            "while it is traced. Do it outside, or under tf.init_scope() if once is what you want."
        )


def _record(directory: str, prefix: str, name: str) -> None:
    """Lists a checkpoint that no manager may delete, in place of the last such with its prefix."""
    try:
        index = Index.read(directory)
    except errors.DataLossError:
        index = Index(directory)
    for earlier, manager in list(index.managers.items()):
        if manager is None and is_numbered(earlier, prefix):
            del index.managers[earlier]
            index.checkpoints = [each for each in index.checkpoints if each != earlier]
    index.add(name, None)
    index.write()
    index.delete_drafts(prefix)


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
    path = latest_checkpoint(location) if gfile.isdir(location) else os.fsdecode(location)
    if path is None:
        raise errors.NotFoundError(f"{os.fsdecode(location)} holds no checkpoint")
    return file_format.read(path)
