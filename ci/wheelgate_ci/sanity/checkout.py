# SPDX-License-Identifier: Apache-2.0
"""The model that sanity's rules read: a project's files, and those under review."""

from __future__ import annotations

import re
import tempfile
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from pathspec import GitIgnoreSpec

from wheelgate.config.settings import Settings
from wheelgate.errors import UsageError
from wheelgate.git.runner import Git
from wheelgate_ci.sanity.environments import Environments
from wheelgate_ci.sanity.settings import EXCLUDE, SOURCES
from wheelgate_ci.sanity.sources import Source, locate

# A change to one of these can change the verdict on any file, or the version of a tool.
_CONFIGURATION = re.compile(
    r"pyproject\.toml|setup\.cfg|\.?ruff\.toml|\.?mypy\.ini|\.pre-commit-config\.yaml"
    r"|.*\.lock|pylock.*\.toml|.*(requirements|constraints).*\.txt"
)
_GENERATED = ("__pycache__/", ".nox/", ".tox/", ".venv/", "*.egg-info/", "/build/", "/dist/")


class NotApplicable(Exception):
    """A check has nothing to judge here. It is shown as skipped, for this reason."""


@dataclass(frozen=True)
class Checkout:
    settings: Settings
    environments: Environments
    #: Every file that is or would be committed, relative to the root.
    files: Sequence[str]
    #: What changed, deleted files included. None when everything is under review.
    changed: frozenset[str] | None = None

    @classmethod
    def read(
        cls, settings: Settings, environments: Environments, base: str | None = None
    ) -> Checkout:
        git = Git(settings.project.root)
        changed = frozenset(git.changed_since(base)) if base else None
        if changed and any(_CONFIGURATION.fullmatch(PurePosixPath(name).name) for name in changed):
            changed = None
        for source in settings[SOURCES]:
            if not (git.root / source).exists():
                raise UsageError(f"sanity.sources names {source}, which does not exist")
        return cls(settings, environments, _files(git), changed)

    @property
    def root(self) -> Path:
        return self.settings.project.root

    def included(self, names: Iterable[str]) -> list[str]:
        """The names that `sanity.exclude` does not match."""
        excluded = GitIgnoreSpec.from_lines(self.settings[EXCLUDE])
        return [name for name in names if not excluded.match_file(name)]

    def matching(self, *patterns: str) -> list[str]:
        """The regular files that match a gitignore-style pattern, changed or not."""
        wanted = GitIgnoreSpec.from_lines(patterns)
        paths = {name: self.root / name for name in self.files if wanted.match_file(name)}
        return self.included(
            n for n, path in paths.items() if path.is_file() and not path.is_symlink()
        )

    def under_review(self, *patterns: str) -> list[str]:
        """The matching files, or under `--changed` those that changed. None is NotApplicable."""
        names = [n for n in self.matching(*patterns) if self.changed is None or n in self.changed]
        if not names:
            qualifier = "" if self.changed is None else "changed "
            raise NotApplicable(f"there is no {qualifier}file of its kind")
        return names

    def sources(self, *, changed_or_not: bool = False) -> list[Source]:
        """Every source, as soon as one is under review, because a module can break its users."""
        entries = self.settings[SOURCES]
        touched = self.changed is None or any(
            PurePosixPath(name).is_relative_to(entry) for name in self.changed for entry in entries
        )
        found = list(locate(self.root, entries))
        if not (found or changed_or_not):
            raise NotApplicable("no source was found; set sanity.sources")
        if not (touched or changed_or_not):
            raise NotApplicable("no source changed")
        return found

    def modules(self, sources: Iterable[Source]) -> dict[str, str]:
        """The name of each Python module of `sources`, by its path from the root."""
        files = [self.root / name for name in self.matching("*.py", "*.pyi")]
        return {
            self.relative(file): source.module(file)
            for source in sources
            for file in files
            if file.is_relative_to(source.path)
        }

    def relative(self, path: str | Path) -> str:
        """A path that a tool reported, as findings give it."""
        full = self.root / path
        return (full.relative_to(self.root) if full.is_relative_to(self.root) else full).as_posix()


def _files(git: Git) -> list[str]:
    listed = git.files() if git.is_repository else []
    if listed:
        return listed
    # An unpacked sdist has no repository. An empty one lets git apply its ignore files.
    with tempfile.TemporaryDirectory() as empty:
        git.read("init", "-q", "--bare", empty)
        place = [f"--git-dir={empty}", f"--work-tree={git.root}"]
        excludes = ["--exclude-standard", *(f"--exclude={name}" for name in _GENERATED)]
        return sorted(git.paths(*place, "ls-files", "-z", "--others", *excludes))
