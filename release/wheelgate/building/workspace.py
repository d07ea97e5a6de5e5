# SPDX-License-Identifier: Apache-2.0
"""Throwaway copies of the project, since backends write into the tree that they build."""

from __future__ import annotations

import os
import shutil
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from urllib.parse import quote

from wheelgate.building.ignored import IgnoredFiles, is_left_by_tools
from wheelgate.config.project import Project
from wheelgate.config.repository import Repository
from wheelgate.errors import Refusal
from wheelgate.git.checkout import check_out, submodules
from wheelgate.git.runner import Git


def copy_project(ignored: IgnoredFiles, scratch: Path, leave_out: Iterable[Path] = ()) -> Path:
    """Copy a project below `scratch`, where git sees it as it sees the original.

    Uncommitted and untracked files are copied. Ignored ones are only if the project needs them.
    """
    root, git = ignored.root, Git(ignored.root)
    top = (root / git.text("rev-parse", "--show-cdup")).resolve() if git.has_commits else root
    tracked = {root / name for name in ignored.tracked}
    kept = {folder for file in tracked for folder in file.parents}
    unwanted = {*(root / name for name in ignored.left_out), *(p.resolve() for p in leave_out)}

    mirror = scratch / (top.name or "root")
    copy = mirror / root.relative_to(top)
    _Copier(top, unwanted - kept - tracked, kept, scratch / ".git-modules").folder(root, copy)
    if top != root:
        _surround(root, top, mirror)
    return copy


@contextmanager
def committed_copy(project: Project) -> Iterator[Project]:
    """The project as HEAD has it, in a temporary checkout of its repository."""
    git = Git(project.root)
    with scratch_folder() as scratch:
        # Some backends take the project's name from its folder.
        name = Repository.of(project).root.name or "root"
        copy = Project.at(check_out(git, git.commit("HEAD"), scratch / name))
        yield with_settings_of(project, copy)


def with_settings_of(original: Project, copy: Project) -> Project:
    """`copy`, under the original's wheelgate settings, which may come from its workspace."""
    tool = {**copy.table("tool"), "wheelgate": original.table("tool.wheelgate")}
    return replace(copy, pyproject={**copy.pyproject, "tool": tool})


def add_needed_files(project: Project, copy: Project) -> None:
    """Give a committed copy the git-ignored files without which the project may not build."""
    for name in IgnoredFiles.of(project).needed:
        if not os.path.lexists(copy.root / name):
            (copy.root / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy2(project.root / name, copy.root / name, follow_symlinks=False)


def require_submodules(git: Git, prefix: str = "") -> None:
    """Refuse a submodule that was never checked out, since its files would be missing unnoticed."""
    for name in submodules(git):
        folder = git.root / name
        if (folder / ".git").exists() and any(path.name != ".git" for path in folder.iterdir()):
            require_submodules(Git(folder), f"{prefix}{name}/")
        elif not (folder.is_dir() and set(os.listdir(folder)) - {".git"}) and _is_wanted(git, name):
            raise Refusal(
                f"the submodule {prefix}{name} is empty, so its files would be missing",
                hint="run `git submodule update --init --recursive`",
                rule="empty-submodule",
                path=prefix + name,
            )


def _is_wanted(git: Git, submodule: str) -> bool:
    """Whether `git submodule update` would fill it. .gitmodules can say `update = none`."""
    listing = git.run("config", "-z", "--blob", "HEAD:.gitmodules", "--list").text
    settings = dict(record.partition("\n")[::2] for record in listing.split("\0"))
    keys = [key for key, value in settings.items() if value == git.prefix + submodule]
    return all(settings.get(key.removesuffix("path") + "update") != "none" for key in keys)


@contextmanager
def scratch_folder() -> Iterator[Path]:
    with tempfile.TemporaryDirectory(prefix="wheelgate-build-") as name:
        yield Path(name).resolve()


@dataclass(frozen=True)
class _Copier:
    top: Path
    left_out: set[Path]
    #: Folders with tracked files, which are copied whatever they look like.
    kept: set[Path]
    #: Where git's state for submodules goes, so that a backend cannot pack it.
    modules: Path

    def folder(self, source: Path, target: Path) -> None:
        target.mkdir(parents=True)
        for path in source.iterdir():
            if path in self.left_out:
                continue
            if path.name == ".git":
                self._git(source, target)
            elif path.is_symlink():
                self._link(path, target / path.name)
            elif path.is_dir() and (path in self.kept or not is_left_by_tools(path)):
                self.folder(path, target / path.name)
            elif path.is_file():
                shutil.copy2(path, target / path.name)
                # The umask of a checkout must not reach the artifacts.
                (target / path.name).chmod(0o755 if path.stat().st_mode & 0o100 else 0o644)

    def _git(self, source: Path, target: Path) -> None:
        if source == self.top:
            _attach_git(source, target / ".git")
            return
        state = self.modules / quote(source.relative_to(self.top).as_posix(), safe="")
        if _attach_git(source, state):
            (target / ".git").write_text(f"gitdir: {os.path.relpath(state, target)}\n", "utf-8")

    def _link(self, link: Path, target: Path) -> None:
        written = os.readlink(link)
        destination = Path(os.path.normpath(link.parent / written))
        target.symlink_to(written if destination.is_relative_to(self.top) else destination)


def _attach_git(source: Path, state: Path) -> bool:
    """Make `state` the git folder of a new worktree of `source`, which never learns of it.

    Returns whether `source` is a repository at all.
    """
    located = Git(source).run("rev-parse", "--git-dir", "--git-common-dir")
    if not located.ok:
        return False
    own, common = (source / os.fsdecode(line) for line in located.stdout.splitlines())
    state.mkdir(parents=True)
    (state / "commondir").write_bytes(os.fsencode(common.resolve()) + b"\n")
    for pattern in ("HEAD", "index", "sharedindex.*", "reftable/*"):
        for file in own.glob(pattern):
            (state / file.relative_to(own)).parent.mkdir(exist_ok=True)
            shutil.copy2(file, state / file.relative_to(own))
    return True


def _surround(root: Path, top: Path, mirror: Path) -> None:
    """Link in the rest of a larger repository, so that `../README.md` still resolves."""
    _attach_git(top, mirror / ".git")
    for folder in root.relative_to(top).parents:
        for path in (top / folder).iterdir():
            twin = mirror / folder / path.name
            if path.name.startswith(".git") and path.is_file() and not twin.exists():
                shutil.copy2(path, twin)
            elif not os.path.lexists(twin):
                twin.symlink_to(path)
    # Without this git takes the links for changes, and a version from git turns dirty.
    git = Git(mirror)
    outside = git.read("ls-files", "-z", "--", f":(exclude,literal){root.relative_to(top)}", ".")
    git.read("update-index", "-z", "--assume-unchanged", "--stdin", stdin=outside)
