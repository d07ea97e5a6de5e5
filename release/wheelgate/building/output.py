# SPDX-License-Identifier: Apache-2.0
"""The output folder, into which files are copied whole or not at all."""

from __future__ import annotations

import os
import shutil
from collections.abc import Sequence
from pathlib import Path

from wheelgate.config.project import Project
from wheelgate.dist.artifacts import Artifacts, default_folder
from wheelgate.dist.identity import Identity, identify
from wheelgate.errors import UsageError
from wheelgate.git.runner import Git


def check_folder(folder: Path) -> None:
    existing = next(path for path in (folder, *folder.parents) if os.path.lexists(path))
    if not existing.is_dir():
        raise UsageError(f"cannot write to {folder}: {existing} is not a folder")


def not_source(project: Project, folder: Path) -> list[Path]:
    """Earlier output, which a backend that packs all it finds would put into the next sdist."""
    artifacts = [file for file in folder.glob("*") if identify(file.name)]
    return [default_folder(project), folder, *artifacts]


def make_folder(folder: Path) -> None:
    """Make a folder for our own output, which `git status` will not show."""
    check_folder(folder)
    folder.mkdir(parents=True, exist_ok=True)
    git = Git(folder.resolve())
    unused = not any(folder.iterdir())
    if unused and git.has_commits and not git.run("check-ignore", "-q", "any.whl").ok:
        (folder / ".gitignore").write_text("*\n")


def deliver(files: Sequence[Path], folder: Path) -> list[Path]:
    """Copy `files` into `folder`, each whole or not at all."""
    make_folder(folder)
    for file in files:
        partial = folder / f".{file.name}.part"
        try:
            shutil.copyfile(file, partial)
            partial.replace(folder / file.name)
        finally:
            partial.unlink(missing_ok=True)
    return [folder / file.name for file in files]


def others(folder: Path, delivered: Sequence[Path]) -> dict[Path, Identity]:
    """The wheels and sdists that `folder` holds beside those just delivered."""
    return {
        path: identity
        for path in Artifacts.find([folder]).files
        # Where letter case is folded, an earlier name can be a new file's.
        if (identity := identify(path.name)) and not any(map(path.samefile, delivered))
    }
