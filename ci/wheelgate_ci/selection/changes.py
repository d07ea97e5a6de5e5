# SPDX-License-Identifier: Apache-2.0
"""Selects the tests that a change can affect. Whatever it cannot follow selects every test."""

from __future__ import annotations

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from wheelgate.git.runner import Git
from wheelgate_ci.selection.graph import ImportGraph
from wheelgate_ci.testing.results import Results

_LITTER = re.compile(r"(^|/)(__pycache__|\.pytest_cache|\.hypothesis)/")
_PROSE = re.compile(r"(docs?/.*|[^/]*)\.(md|rst)|(LICEN[CS]E|COPYING|AUTHORS|NOTICE)(\.txt)?")
_FILES_NAMED = 3
_GOVERN_EVERY_TEST = ("conftest.py", "setup.py", "sitecustomize.py", "usercustomize.py")


@dataclass(frozen=True)
class Selection:
    tests: list[str]
    reason: str


def since(git: Git, base: str, but: Path | None) -> list[str]:
    """What changed in the whole repository, relative to the project: a neighbour may matter too."""
    git.commit(base)
    top = Git(Path(git.text("rev-parse", "--show-toplevel")))
    files = [top.root / name for name in top.changed_since(base) if not _LITTER.search(name)]
    return [Path(os.path.relpath(file, git.root)).as_posix() for file in files if file != but]


def select(
    root: Path, paths: Sequence[str], changed: Sequence[str], collected: Results
) -> Selection:
    """`paths` are the project's files, and `changed` may add deleted ones."""
    tests = collected.selected or []
    if not changed:
        return Selection([], "nothing has changed")
    code = [path for path in changed if not _PROSE.fullmatch(path)]
    for path in code:
        if not path.endswith(".py") or path.startswith("../"):
            return Selection(tests, f"{path} has changed, and any test may read it")
        if PurePosixPath(path).name in _GOVERN_EVERY_TEST:
            return Selection(tests, f"{path} has changed")

    files = set(map(_file_of, collected.files))
    graph = ImportGraph(root, {*paths, *code, *files})
    conftests = {path for path in graph.references if PurePosixPath(path).name == "conftest.py"}
    followed = graph.used_by(files | conftests)
    for path in code:
        if path not in followed:
            return Selection(tests, f"no test imports {path}, so its use is unknown")

    prose = [path for path in changed if path not in code]
    first = _loaded_first(root, graph, collected)
    in_use = followed | graph.used_by(first)
    unknown = sorted(in_use.intersection(_may_use_anything(root, graph, prose)))
    affected = graph.users_of([*code, *unknown])
    if affected & first:
        path = min(affected & first)
        return Selection(tests, f"{path} may be affected, and is loaded before every test")
    folders = tuple(path.removesuffix("conftest.py") for path in affected & conftests)
    # What a doctest file or a plugin's own kind of test imports is unknown.
    chosen = {f for f in files if f in affected or f.startswith(folders) or not f.endswith(".py")}
    return Selection([test for test in tests if _file_of(test) in chosen], _by_imports(unknown))


def _by_imports(unknown: Sequence[str]) -> str:
    reason = "those that import what changed"
    if not unknown:
        return reason
    more = f" and {len(unknown) - _FILES_NAMED} more" if len(unknown) > _FILES_NAMED else ""
    return f"{reason}, or code that may use any file: {', '.join(unknown[:_FILES_NAMED])}{more}"


def _file_of(test: str) -> str:
    return Path(test.partition("::")[0]).as_posix()


def _may_use_anything(root: Path, graph: ImportGraph, prose: Sequence[str]) -> list[str]:
    """The modules that may depend on what changed without importing it."""
    names = [os.fsencode(PurePosixPath(path).name) for path in prose]

    def mentions_prose(path: str) -> bool:
        source = (root / path).read_bytes() if (root / path).is_file() else b""
        return any(name in source for name in names)

    return [
        path
        for path, references in graph.references.items()
        if references.opaque or (prose and (references.reads_files or mentions_prose(path)))
    ]


def _loaded_first(root: Path, graph: ImportGraph, collected: Results) -> set[str]:
    """Plugins, the first conftests and all that they import, as pytest really loaded them."""
    paths = set()
    for name, file in collected.loaded.items():
        path = Path(os.path.relpath(os.path.realpath(file), root)).as_posix()
        # The project may be installed, and loaded from a copy.
        paths |= {path} if path in graph.references else graph.named(name)
    return paths
