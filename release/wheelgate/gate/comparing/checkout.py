# SPDX-License-Identifier: Apache-2.0
"""The files that git tracks in a project, under the paths that they would have in its wheel."""

from __future__ import annotations

import os
import re
import shutil
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from wheelgate.dist.layout import Layout, is_accessory, is_test_material
from wheelgate.gate.code.program import Program
from wheelgate.gate.comparing.file_kinds import is_native_source
from wheelgate.gate.comparing.omissions import Omissions
from wheelgate.git.runner import Git

_PROJECT_FILES = ("/pyproject.toml", "/setup.cfg")


def tracked_files(root: Path) -> list[str]:
    """What git tracks below `root`, with submodules. Empty outside a repository, or without git."""
    if not any((folder / ".git").exists() for folder in (root, *root.parents)) or not shutil.which(
        "git"
    ):
        return []
    done = Git(root).run("ls-files", "-z", "--recurse-submodules")
    names = map(os.fsdecode, done.stdout.split(b"\0") if done.ok else ())
    return [name for name in names if os.path.isfile(root / name)]


@dataclass(frozen=True)
class Checkout:
    """A wheel beside the tracked files of the project that it was built from."""

    program: Program
    #: Relative to the project's root.
    tracked: Sequence[str]
    #: Whether the release has a wheel for some particular platform.
    has_platform_wheels: bool = False

    @cached_property
    def source_folders(self) -> dict[str, str]:
        """From each top-level folder of the wheel to the tracked folder that it was made from.

        That is the one with the most files in common, so that no build backend's settings are
        needed: `demo/` may come from `demo/`, `src/demo/` or `python/demo/`.
        """
        votes: dict[str, Counter[str]] = defaultdict(Counter)
        tops = {name.partition(".")[0] for name in self.program.layout.importable}
        places = self._folders_named(tops)
        tracked = set(self.tracked)
        for path in self.program.layout.files:
            top, _, below = path.partition("/")
            for folder in places.get(top, ()) if below else ():
                votes[top][folder] += folder + below in tracked
        best = {
            top: max(found, key=lambda each: (found[each], -len(each)))
            for top, found in votes.items()
        }
        return {f"{top}/": folder for top, folder in best.items() if votes[top][folder]}

    def _folders_named(self, names: set[str]) -> dict[str, set[str]]:
        found = defaultdict(set)
        for folder in {path.rpartition("/")[0] for path in self.tracked}:
            parts = folder.split("/")
            for depth, part in enumerate(parts):
                if part in names and not is_test_material("/".join(["", *parts[:depth], ""])):
                    found[part].add("/".join(parts[: depth + 1]) + "/")
        return dict(found)

    @cached_property
    def sources(self) -> dict[str, str]:
        """From each path that the wheel could have to the tracked file that it would come from."""
        folders = {**self._other_packages(), **self.source_folders}
        # A project inside a package, such as a plug-in or a submodule, makes a wheel of its own.
        nested = {
            path.rpartition("/")[0] + "/" for path in self.tracked if path.endswith(_PROJECT_FILES)
        }
        in_src = [path for path in self.tracked if re.fullmatch(r"src/\w+\.py", path)]
        found = {path.removeprefix("src/"): path for path in in_src if self._uses_src}
        for top, folder in folders.items():
            apart = tuple(
                each
                for each in nested
                if each.startswith(folder)
                and each != folder
                and not is_accessory(top + each.removeprefix(folder))
            )
            for path in self.tracked:
                if path.startswith(folder) and not path.startswith(apart):
                    found[top + path.removeprefix(folder)] = path
        return found

    @cached_property
    def _uses_src(self) -> bool:
        return any(folder == f"src/{top}" for top, folder in self.source_folders.items())

    def _other_packages(self) -> dict[str, str]:
        """Packages that are meant for the wheel: those in `src`, and one named like the project."""
        found = {}
        for path in self.tracked:
            folder = path.removesuffix("__init__.py")
            name = folder.removeprefix("src/").removesuffix("/")
            if folder != path and name.isidentifier():
                in_src = self._uses_src and folder.startswith("src/")
                if in_src or self.program.layout.is_namesake(name):
                    found[f"{name}/"] = folder
        return found

    @cached_property
    def omissions(self) -> Omissions:
        expected = Layout(self.sources, self.program.wheel.filename.name)
        return Omissions(
            expected, self.program, self.sources.keys() - self.program.layout.files.keys()
        )

    @property
    def native_sources(self) -> list[str]:
        """The sources of compiled code, in a package or in `src`, that the wheel does not ship."""
        installed = {tracked: path for path, tracked in self.sources.items()}
        places = ("src/", "csrc/", "rust/", "ext/", *self.source_folders.values())
        return [
            path
            for path in self.tracked
            if is_native_source(path)
            and (path.startswith(places) or "/" not in path)
            and not is_accessory(installed.get(path, path))
            and installed.get(path) not in self.program.layout.files
        ]
