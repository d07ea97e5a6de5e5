# SPDX-License-Identifier: Apache-2.0
"""A throwaway copy of the project, since backends write into the tree that they build."""

from __future__ import annotations

import os
import re
import shutil
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from wheelgate.git.runner import Git

_PACKAGING_FILES = ("pyproject.toml", "setup.py", "setup.cfg", "MANIFEST.in")
_LEFT_BY_TOOLS = re.compile(r"__pycache__|\.nox|\.tox|\.eggs|.*\.egg-info")
_MARKS_OF_TOOLS = ("pyvenv.cfg", "CACHEDIR.TAG", "conda-meta")


def copy_project(root: Path, scratch: Path, leave_out: Iterable[Path] = ()) -> Path:
    """Copy the project below `scratch`, where git sees it as it sees the original."""
    git = Git(root)
    if git.has_commits:
        top = (root / git.text("rev-parse", "--show-cdup")).resolve()
        tracked = {root / name for name in git.paths("ls-files", "-z")}
        unused = set(_unused_ignored_folders(git))
    else:
        top, tracked, unused = root, set(), set()
    kept = {folder for file in tracked for folder in file.parents}
    left_out = {*unused, *(path.resolve() for path in leave_out)} - kept - tracked

    mirror = scratch / (top.name or "root")
    copy = mirror / root.relative_to(top)
    _Copier(top, left_out, kept).folder(root, copy)
    if top != root:
        _surround(root, top, mirror)
    return copy


def _unused_ignored_folders(git: Git) -> Iterable[Path]:
    """Top-level folders that git ignores and no packaging file names: data sets, old builds."""
    files = [git.root / name for name in _PACKAGING_FILES]
    packaging = "\n".join(file.read_text("utf-8", "replace") for file in files if file.is_file())
    options = ["-z", "--others", "--ignored", "--exclude-standard", "--directory"]
    for name in git.paths("ls-files", *options):
        folder, slash, below = name.partition("/")
        named = re.search(rf"(?<![\w.-]){re.escape(folder)}(?![\w.-])", packaging)
        if slash and not below and not named:
            yield git.root / folder


@dataclass(frozen=True)
class _Copier:
    top: Path
    left_out: set[Path]
    #: Folders with tracked files, which are copied whatever they look like.
    kept: set[Path]

    def folder(self, source: Path, target: Path) -> None:
        target.mkdir(parents=True)
        for path in source.iterdir():
            if path.name == ".git":
                _attach_git(source, target)
            elif path.is_symlink():
                self._link(path, target / path.name)
            elif path.is_dir() and self._wanted(path):
                self.folder(path, target / path.name)
            elif path.is_file() and path not in self.left_out:
                shutil.copy2(path, target / path.name)
                # The umask of a checkout must not reach the artifacts.
                (target / path.name).chmod(0o755 if path.stat().st_mode & 0o100 else 0o644)

    def _wanted(self, folder: Path) -> bool:
        if folder in self.left_out:
            return False
        marked = any(os.path.exists(folder / mark) for mark in _MARKS_OF_TOOLS)
        return folder in self.kept or not (marked or _LEFT_BY_TOOLS.fullmatch(folder.name))

    def _link(self, link: Path, target: Path) -> None:
        written = os.readlink(link)
        destination = Path(os.path.normpath(link.parent / written))
        target.symlink_to(written if destination.is_relative_to(self.top) else destination)


def _attach_git(source: Path, target: Path) -> None:
    """Make `target` a worktree of the repository at `source`, which never learns of it."""
    located = Git(source).run("rev-parse", "--git-dir", "--git-common-dir")
    if not located.ok:
        return
    own, common = (source / os.fsdecode(line) for line in located.stdout.splitlines())
    state = target / ".git"
    state.mkdir()
    (state / "commondir").write_bytes(os.fsencode(common.resolve()) + b"\n")
    for pattern in ("HEAD", "index", "sharedindex.*", "reftable/*"):
        for file in own.glob(pattern):
            (state / file.relative_to(own)).parent.mkdir(exist_ok=True)
            shutil.copy2(file, state / file.relative_to(own))


def _surround(root: Path, top: Path, mirror: Path) -> None:
    """Link in the rest of a larger repository, so that `../README.md` still resolves."""
    _attach_git(top, mirror)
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
