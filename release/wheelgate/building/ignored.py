# SPDX-License-Identifier: Apache-2.0
"""Decides which git-ignored files a build may see.

Ignored files are where secrets and local settings live, so they stay out unless `build.include` or
the packaging configuration names them. A broad pattern such as `graft src` names none of them.
"""

from __future__ import annotations

import os
import posixpath
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path, PurePosixPath

from pathspec import GitIgnoreSpec

from wheelgate.building import manifest
from wheelgate.building.settings import INCLUDE
from wheelgate.config.project import Project
from wheelgate.config.settings import Settings
from wheelgate.git.runner import Git

_LEFT_BY_TOOLS = re.compile(r"__pycache__|\.nox|\.tox|\.eggs|.*\.egg-info")
_MARKS_OF_TOOLS = ("pyvenv.cfg", "CACHEDIR.TAG", "conda-meta")
_WILDCARD = re.compile(r"\*+|\?|\[[^]]*\]")
_PLAIN_PATTERN = re.compile(r"[\w.*?\[\]@+ /-]{1,200}")
_PLACEHOLDERS = (".gitignore", ".gitkeep", ".keep")
_MADE_UP_NAME = "wheelgate-probe"


def is_left_by_tools(folder: Path) -> bool:
    """Whether the folder is a virtual environment, a cache or the like."""
    marked = any(os.path.exists(folder / mark) for mark in _MARKS_OF_TOOLS)
    return marked or bool(_LEFT_BY_TOOLS.fullmatch(folder.name))


@dataclass
class IgnoredFiles:
    """What git tracks and ignores in a project, its submodules included. Paths are from `root`."""

    root: Path
    tracked: set[str] = field(default_factory=set)
    #: The ignored files that the project names.
    needed: list[str] = field(default_factory=list)
    #: The other ignored files, and folders that hold nothing else.
    left_out: list[str] = field(default_factory=list)

    @classmethod
    def of(cls, project: Project) -> IgnoredFiles:
        files = cls(project.root)
        ignored = files._list(Git(project.root), "") if _is_in_checkout(project.root) else []
        ignored = [name for name in ignored if not is_left_by_tools(project.root / name)]
        if ignored:
            names = _Names([*Settings(project)[INCLUDE], *files._named(project, ignored)])
            for name in ignored:
                files.left_out += files._sort(name, names)
        return files

    @cached_property
    def packages(self) -> set[str]:
        """The folders below the root that have a tracked module."""
        return {posixpath.dirname(name) for name in self.tracked if name.endswith(".py")} - {""}

    def _list(self, git: Git, prefix: str) -> list[str]:
        """Note a checkout's tracked files, and return its ignored files and folders."""
        tracked = git.paths("ls-files", "-z")
        self.tracked.update(prefix + name for name in tracked)
        options = ["-z", "--others", "--exclude-standard"]
        listed = git.paths("ls-files", *options, "--ignored", "--directory")
        # git lists a folder that holds only ignored files, and then lists those files again.
        ignored: list[str] = []
        for name in sorted(listed):
            if not (ignored and ignored[-1].endswith("/") and name.startswith(ignored[-1])):
                ignored.append(name)
        ignored = [prefix + name.rstrip("/") for name in ignored]
        nested = [name for name in git.paths("ls-files", *options) if name.endswith("/")]
        for name in (*tracked, *nested):
            if os.path.exists(f"{git.root}/{name}/.git") and not (git.root / name).is_symlink():
                ignored += self._list(Git(git.root / name), f"{prefix}{name.rstrip('/')}/")
        return ignored

    def _named(self, project: Project, ignored: list[str]) -> Iterator[str]:
        """The packaging configuration's patterns that are there for ignored files.

        That is so if a pattern takes nothing that is tracked and points away from the code, as
        `demo/static/*` may, or if git ignores any name that fits it, as with `*.mo`.
        """
        above = {str(folder) for name in ignored for folder in PurePosixPath(name).parents}
        bases = {".", *(above & {*self.packages, *map(posixpath.dirname, self.packages)})}
        relative = set(_plain(manifest.from_any_package(project)))
        patterns = set(_plain(manifest.from_root(project)))
        patterns.update(_plain(f"{base}/{pattern}" for base in bases for pattern in relative))
        probes = {}
        for pattern in sorted(patterns):
            fixed = _fixed_part(pattern)
            if not os.path.lexists(self.root / fixed):
                continue
            if self._takes_nothing_tracked(pattern, fixed):
                yield f"/{pattern}"
            elif re.search(r"\*\.\w+$", pattern):
                probes[pattern] = _WILDCARD.sub(_MADE_UP_NAME, pattern)
        if probes:
            request = os.fsencode("\0".join(probes.values()))
            reply = Git(self.root).run("check-ignore", "--no-index", "-z", "--stdin", stdin=request)
            hits = set(os.fsdecode(reply.stdout).split("\0"))
            yield from (f"/{pattern}" for pattern, probe in probes.items() if probe in hits)
        yield from manifest.hatch_artifacts(project)

    def _takes_nothing_tracked(self, pattern: str, fixed: str) -> bool:
        near = [name for name in self.tracked if not fixed or f"{name}/".startswith(f"{fixed}/")]
        if not fixed or any(name.endswith(".py") for name in near):
            return False
        content = (name for name in near if not name.endswith(_PLACEHOLDERS))
        return not any(GitIgnoreSpec.from_lines([f"/{pattern}"]).match_files(content))

    def _sort(self, name: str, names: _Names) -> list[str]:
        """Add what is named at or below an ignored path to `needed`, and return the rest."""
        path = self.root / name
        if path.is_symlink() or not path.is_dir():
            if not names.match(name):
                return [name]
            self.needed.append(name)
            return []
        if is_left_by_tools(path) or not names.may_match_below(name):
            return [name]
        before = len(self.needed)
        children = sorted(set(os.listdir(path)) - {".git"})
        rest = [left for child in children for left in self._sort(f"{name}/{child}", names)]
        return rest if len(self.needed) > before else [name]


class _Names:
    """Patterns in the syntax of .gitignore."""

    def __init__(self, patterns: list[str]) -> None:
        self.match = GitIgnoreSpec.from_lines(patterns).match_file
        # A pattern without a slash before its end may match at any depth.
        self._starts = {
            _fixed_part(pattern.strip("/")) if "/" in pattern.rstrip("/") else ""
            for pattern in patterns
        }

    def may_match_below(self, folder: str) -> bool:
        """This spares us a walk through a data set or node_modules."""
        return any(
            not start or f"{start}/".startswith(f"{folder}/") or folder.startswith(f"{start}/")
            for start in self._starts
        )


def _is_in_checkout(root: Path) -> bool:
    """A project that its repository ignores altogether, as an unpacked sdist, is not part of it."""
    if not any((folder / ".git").exists() for folder in (root, *root.parents)):
        return False
    return bool(Git(root).read("ls-files", "--cached", "--others", "--exclude-standard"))


def _plain(patterns: Iterable[str]) -> Iterator[str]:
    """Those that may be paths inside the project, without `./` or slashes at either end."""
    for pattern in filter(_PLAIN_PATTERN.fullmatch, patterns):
        normal = posixpath.normpath(pattern.strip("/") or ".")
        if normal.partition("/")[0] not in (".", ".."):
            yield normal


def _fixed_part(pattern: str) -> str:
    """The leading parts of a pattern that have no wildcard."""
    wildcard = _WILDCARD.search(pattern)
    return pattern[: wildcard.start()].rpartition("/")[0] if wildcard else pattern
