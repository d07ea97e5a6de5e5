# SPDX-License-Identifier: Apache-2.0
"""A private clone in which commits are checked out, so that the user's checkout is only read."""

from __future__ import annotations

import itertools
import os
import shutil
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from filelock import FileLock, Timeout

from wheelgate.config.project import Project
from wheelgate.config.repository import Repository
from wheelgate.config.settings import Settings
from wheelgate.config.workspace import Workspace
from wheelgate.errors import Refusal
from wheelgate.git.runner import Git
from wheelgate.host.cache import project_cache

_MOMENTS = itertools.count(int(time.time()) - 1, -1)
_IDENTITY = ["-c", "user.name=wheelgate", "-c", "user.email=bisect@wheelgate.invalid"]


@dataclass(frozen=True)
class Clone:
    git: Git
    #: The project in the user's checkout.
    original: Project
    #: HEAD, or a commit on top of it that holds the uncommitted changes.
    tip: str
    has_uncommitted: bool

    def check_out(self, commit: str) -> Settings:
        """The project's settings at that commit, or today's if it had none yet."""
        top = Repository.of(self.original)
        changed = self.git.paths("diff", "-z", "--name-only", "HEAD", commit, "--", "*.py")
        self.git.read("checkout", "--quiet", "--force", "--detach", commit)
        # Python trusts bytecode whose source has the same size and second.
        moment = next(_MOMENTS)
        for file in filter(Path.is_file, (self.git.root / name for name in changed)):
            os.utime(file, (moment, moment))
        self.git.read("clean", "--quiet", "-dffx")
        if (self.git.root / ".gitmodules").is_file():
            self._update_submodules(top.root)
        project = Project.at(self.git.root / top.folder_of(self.original)).require()
        if workspace := Workspace.of(project):
            project = workspace.configured(project)
        if not project.table("tool.wheelgate"):
            tool = {**project.table("tool"), "wheelgate": self.original.table("tool.wheelgate")}
            project = replace(project, pyproject={**project.pyproject, "tool": tool})
        return Settings(project)

    def _update_submodules(self, top: Path) -> None:
        """They come from the user's own copies, which need no network and no credentials."""
        listed = self.git.run("config", "-z", "-f", ".gitmodules", "--get-regexp", r"\.path$")
        options = ["-c", "protocol.file.allow=always"]
        for key, _, path in (each.partition("\n") for each in listed.text.split("\0") if each):
            if (top / path / ".git").exists():
                options += ["-c", f"{key.removesuffix('.path')}.url={top / path}"]
        self.git.read(*options, "submodule", "update", "--init", "--force", "--quiet")


@contextmanager
def private_clone(project: Project) -> Iterator[Clone]:
    """It is always in the same folder, so that the environments kept for it stay warm."""
    folder, source = project_cache(project) / "bisect", Git(Repository.of(project).root)
    folder.parent.mkdir(parents=True, exist_ok=True)
    try:
        lock = FileLock(f"{folder}.lock").acquire(blocking=False)
    except Timeout:
        raise Refusal("another bisect of this project is under way") from None
    with lock:
        shutil.rmtree(folder, ignore_errors=True)
        try:
            yield _clone(source, folder, project)
        finally:
            shutil.rmtree(folder, ignore_errors=True)


def _clone(source: Git, folder: Path, project: Project) -> Clone:
    common = source.root / source.text("rev-parse", "--git-common-dir")
    options = [
        "-c",
        f"core.hooksPath={folder / '.git/no-hooks'}",
        "-c",
        f"lfs.storage={common}/lfs",
    ]
    source.read("clone", "--quiet", "--shared", "--no-checkout", *options, source.root, folder)
    git, head = Git(folder), source.commit("HEAD")
    git.read("checkout", "--quiet", "--detach", head)
    for name in source.changed_since("HEAD"):
        saved, copy = source.root / name, folder / name
        if saved.is_dir() and not saved.is_symlink():
            continue  # A submodule is tested as it is committed.
        copy.unlink(missing_ok=True)
        if saved.is_symlink() or saved.exists():
            copy.parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(saved, copy, follow_symlinks=False)
    git.read("add", "--all")
    has_uncommitted = not git.run("diff", "--cached", "--quiet").ok
    if has_uncommitted:
        git.read(*_IDENTITY, "commit", "--quiet", "--no-gpg-sign", "-m", "uncommitted changes")
    return Clone(git, project, git.commit("HEAD"), has_uncommitted)
