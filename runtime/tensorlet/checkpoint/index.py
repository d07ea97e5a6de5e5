# SPDX-License-Identifier: Apache-2.0
"""The file named `checkpoint`, which lists a directory's checkpoints from the oldest."""

from __future__ import annotations

import json
import os
from collections.abc import Sequence

from tensorlet.core import errors
from tensorlet.io import gfile
from tensorlet.io.atomic import write_atomically
from tensorlet.io.backend import PathLike, split

_NAME = "checkpoint"


def listed(directory: str) -> list[str]:
    path = gfile.join(directory, _NAME)
    if not gfile.exists(path):
        return []
    with gfile.GFile(path, encoding="utf-8-sig") as file:
        try:
            names = json.load(file)["checkpoints"]
            # A manager deletes what is listed, so nothing outside the directory may be.
            if not isinstance(names, list) or any(split(name)[1] != name for name in names):
                raise ValueError("it must list plain file names")
        except (KeyError, TypeError, ValueError) as error:
            message = f"{path} is damaged, or is not tensorlet's ({error!r})"
            raise errors.DataLossError(f"{message}; restore a checkpoint by its path") from error
    return [gfile.join(directory, name) for name in names]


def record(directory: str, paths: Sequence[str]) -> None:
    index = {"version": 1, "checkpoints": [split(path)[1] for path in paths]}
    write_atomically(gfile.join(directory, _NAME), [json.dumps(index, indent=2).encode()])


def latest_checkpoint(checkpoint_dir: PathLike) -> str | None:
    """The path of the last checkpoint that was saved in a directory, if there is one."""
    paths = listed(os.fsdecode(checkpoint_dir))
    return paths[-1] if paths else None
