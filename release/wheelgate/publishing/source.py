# SPDX-License-Identifier: Apache-2.0
"""The commit that is being released: its files, and what building it again gives."""

from __future__ import annotations

import os
import posixpath
from collections import defaultdict
from collections.abc import Iterable
from functools import cached_property
from pathlib import Path, PurePosixPath

from wheelgate.building import nightly, workspace
from wheelgate.building.backend import Backend, without_backend_warnings
from wheelgate.building.ignored import IgnoredFiles
from wheelgate.building.settings import TIMEOUT
from wheelgate.config.project import Project
from wheelgate.config.settings import Settings
from wheelgate.dist.metadata import Metadata
from wheelgate.dist.ownership import is_nightly
from wheelgate.errors import Refusal
from wheelgate.git.checkout import ignored_by_commit
from wheelgate.publishing.contents import Contents, Member


class Source:
    """`copy` is a clean checkout of the project that `settings` are for."""

    def __init__(self, settings: Settings, copy: Project, release: Metadata, out: Path) -> None:
        self._settings = settings
        self._copy = copy
        self._release = release
        self._out = out
        self._backend = Backend(copy, timeout=settings[TIMEOUT], without_secrets=True)
        self._rebuilt: dict[str, Contents | Refusal] = {}
        #: The path of each file in the project's folder. A link counts if it leads to a file.
        self.paths = set(_files_below(copy.root))
        self._by_name: dict[str, list[str]] = defaultdict(list)
        for path in sorted(self.paths, key=len):
            self._by_name[posixpath.basename(path)].append(path)

    def ending_in(self, path: str) -> list[str]:
        """The files that a wheel may have at `path`, as `src/demo/a.py` for `demo/a.py`."""
        named = self._by_name[posixpath.basename(path)]
        return [each for each in named if f"/{each}".endswith(f"/{path}")]

    def find(self, member: Member, paths: Iterable[str]) -> str | None:
        """The first of `paths` that has the member's content."""
        return next((path for path in paths if member.equals(self._copy.root / path)), None)

    def ignored(self, paths: Iterable[str]) -> set[str]:
        return ignored_by_commit(self._copy.root, paths)

    def is_private(self, path: str) -> bool:
        """Whether the user's tree has an ignored file there, which `build` would leave out."""
        left_out = self._left_out.intersection(map(str, (path, *PurePosixPath(path).parents)))
        return bool(left_out) and (self._settings.project.root / path).exists()

    @cached_property
    def _left_out(self) -> set[str]:
        return set(IgnoredFiles.of(self._settings.project).left_out)

    def rebuilt(self, kind: str) -> Contents:
        """The commit's `sdist` or `wheel`, built on first use. A failure is a Refusal."""
        if kind not in self._rebuilt:
            try:
                with without_backend_warnings():
                    file = self._sdist if kind == "sdist" else self._wheel()
                self._rebuilt[kind] = Contents.read(file)
            except Refusal as failure:
                self._rebuilt[kind] = failure
        outcome = self._rebuilt[kind]
        if isinstance(outcome, Refusal):
            raise outcome
        return outcome

    @cached_property
    def _sdist(self) -> Path:
        workspace.add_needed_files(self._settings.project, self._copy)
        sdist = self._backend.sdist(self._out)
        version = self._release.version
        if version and is_nightly(version):
            return nightly.convert(sdist, self._release.raw["name"], version)
        return sdist

    def _wheel(self) -> Path:
        self.rebuilt("sdist")
        return self._backend.wheel(self._sdist, self._out)


def _files_below(root: Path) -> Iterable[str]:
    for folder, subfolders, names in os.walk(root):
        subfolders[:] = [name for name in subfolders if name != ".git"]
        for name in names:
            if os.path.isfile(os.path.join(folder, name)):
                yield Path(folder, name).relative_to(root).as_posix()
