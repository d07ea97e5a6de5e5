# SPDX-License-Identifier: Apache-2.0
"""What a project asks of its pull requests. It is read from the base, which they cannot alter."""

from __future__ import annotations

import posixpath
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from pathspec import GitIgnoreSpec

from wheelgate.config.project import Project, parse_toml
from wheelgate.config.settings import Settings
from wheelgate.errors import UsageError
from wheelgate.git.store import ObjectStore
from wheelgate_ci.review import codeowners, description
from wheelgate_ci.review.agreement import Signers
from wheelgate_ci.review.codeowners import CodeOwners
from wheelgate_ci.review.settings import CLA, COMPONENTS, DCO, SOURCES, TESTS

_PYPROJECT = "pyproject.toml"


@dataclass(frozen=True)
class ReviewPolicy:
    settings: Settings
    #: None unless `review.cla` names a file that the base has.
    signers: Signers | None
    owners: CodeOwners
    templates: Sequence[str]
    components: Mapping[str, GitIgnoreSpec]
    sources: GitIgnoreSpec
    tests: GitIgnoreSpec

    @classmethod
    def read(cls, store: ObjectStore, base: str, forge: str | None = None) -> ReviewPolicy:
        """`forge` is `github` or `gitea`. By default, the base's folders tell which."""
        paths = store.entries(base)
        forge = forge or _likely_forge(paths)
        templates = list(filter(description.TEMPLATE_PATH.fullmatch, paths))
        files = store.files(base, [_PYPROJECT, *codeowners.LOCATIONS[forge], *templates])
        settings = _settings(files.get(_PYPROJECT, b""))
        return cls(
            settings,
            _signers(store, base, settings[CLA]),
            _owners(files, forge),
            [_text(files, path) for path in templates if path in files],
            {name: _spec(COMPONENTS.key, each) for name, each in settings[COMPONENTS].items()},
            _spec(SOURCES.key, settings[SOURCES]),
            _spec(TESTS.key, settings[TESTS]),
        )

    def is_test(self, path: str) -> bool:
        return self.tests.match_file(path)

    def is_source(self, path: str) -> bool:
        return self.sources.match_file(path) and not self.is_test(path)


def decode(content: bytes, source: str) -> str:
    """Logins and most words are ASCII, so they outlast a file that is in some code page."""
    if b"\0" in content:
        raise UsageError(f"{source} holds NUL bytes, as UTF-16 does", hint="save it as UTF-8")
    return content.decode("utf-8-sig", "replace")


def _text(files: Mapping[str, bytes], path: str) -> str:
    return decode(files[path], f"{path} of the base")


def _likely_forge(paths: Iterable[str]) -> str:
    folders = {path.partition("/")[0] for path in paths}
    return "gitea" if ".gitea" in folders and ".github" not in folders else "github"


def _owners(files: Mapping[str, bytes], forge: str) -> CodeOwners:
    for path in codeowners.LOCATIONS[forge]:
        if path in files:
            return CodeOwners.parse(_text(files, path), codeowners.syntax_of(path, forge))
    return CodeOwners()


def _settings(pyproject: bytes) -> Settings:
    table = parse_toml(pyproject, f"{_PYPROJECT} of the base")
    try:
        return Settings(Project(Path(), table))
    except UsageError as error:
        raise UsageError(f"in the base: {error.message}", hint=error.hint) from None


def _signers(store: ObjectStore, base: str, cla: str | None) -> Signers | None:
    if cla in (None, DCO):
        return None
    # Normalised as if from the root, no path leads out of the repository.
    path = posixpath.normpath("/" + str(cla).replace("\\", "/")).lstrip("/")
    files = store.files(base, [path])
    return Signers.parse(_text(files, path)) if files else None


def _spec(key: str, patterns: tuple[str, ...]) -> GitIgnoreSpec:
    try:
        return GitIgnoreSpec.from_lines(pattern.removeprefix("./") for pattern in patterns)
    except ValueError as error:
        raise UsageError(f"in the base: {key}: {error}") from None
