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
# Code, and the settings of tools. What those name is an entry point or a plug-in, and is followed.
_NOT_DATA = re.compile(
    r".*\.(pyi?|pyx|pxd|c|cc|cpp|h|hpp|rs|lock)|\.(?!env).*|docs?/.*|(.*/)?(pyproject\.toml"
    r"|setup\.cfg|(tox|mypy|mkdocs)\.\w+|MANIFEST\.in|Makefile|CMakeLists\.txt|meson\.build"
    r"|CHANGE\w*(\.txt)?|[^/]*(requirements|constraints)[^/]*\.txt)"
)
_FILES_NAMED = 3
_GOVERN_EVERY_TEST = ("conftest.py", "setup.py", "sitecustomize.py", "usercustomize.py")


@dataclass(frozen=True)
class Selection:
    tests: list[str]
    reason: str


def since(git: Git, base: str, ignored: Path | None) -> list[str]:
    """List the files that changed since `base`, by their paths from the project's root.

    The whole repository is searched, because the tests may use a neighbouring folder.
    """
    git.commit(base)
    top = Git(Path(git.text("rev-parse", "--show-toplevel")))
    files = [top.root / name for name in top.changed_since(base) if not _LITTER.search(name)]
    return [Path(os.path.relpath(file, git.root)).as_posix() for file in files if file != ignored]


def select(
    root: Path, paths: Sequence[str], changed: Sequence[str], collected: Results
) -> Selection:
    """Choose the collected tests that the changed files can affect, and say why.

    `paths` are the project's files as they are now. `changed` may also name deleted ones.
    """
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
    unknown = sorted(in_use.intersection(_may_use_anything(graph, files | conftests, prose)))
    affected = graph.users_of([*code, *unknown])
    if unowned := _follow_data(graph, paths, in_use, affected):
        return Selection(tests, f"{unowned} names an affected module, and any test may read it")
    if affected & first:
        path = min(affected & first)
        return Selection(tests, f"{path} may be affected, and is loaded before every test")
    folders = tuple(path.removesuffix("conftest.py") for path in affected & conftests)
    # What a doctest file or a plugin's own kind of test imports is unknown.
    chosen = {f for f in files if f in affected or f.startswith(folders) or not f.endswith(".py")}
    return Selection([test for test in tests if _file_of(test) in chosen], _by_imports(unknown))


def _follow_data(
    graph: ImportGraph, paths: Sequence[str], in_use: set[str], affected: set[str]
) -> str | None:
    """Add to `affected` the code that may read a data file which names an affected module.

    Returns such a file if no code mentions it, since then a library must be finding it.
    """
    data = {path for path in paths if not _NOT_DATA.fullmatch(path) and not _PROSE.fullmatch(path)}
    while naming := graph.naming(affected, sorted(data)):
        used = (each for path, each in graph.references.items() if path in in_use)
        known = {name for each in used for name in each.file_names}
        for path in naming:
            if PurePosixPath(path).name not in known:
                return path
        affected |= graph.users_of(in_use & _may_read(graph, naming))
        data -= set(naming)
    return None


def _by_imports(unknown: Sequence[str]) -> str:
    reason = "those that import what changed"
    if not unknown:
        return reason
    more = f" and {len(unknown) - _FILES_NAMED} more" if len(unknown) > _FILES_NAMED else ""
    return f"{reason}, or code that may use any file: {', '.join(unknown[:_FILES_NAMED])}{more}"


def _file_of(test: str) -> str:
    return Path(test.partition("::")[0]).as_posix()


def _may_use_anything(graph: ImportGraph, tests: set[str], prose: Sequence[str]) -> set[str]:
    """The modules that may depend on what changed without importing it."""
    return _may_read(graph, prose) | {
        path
        for path, references in graph.references.items()
        if references.opaque or (references.composes and path in tests)
    }


def _may_read(graph: ImportGraph, paths: Sequence[str]) -> set[str]:
    """The modules that name one of these files, or that read any file."""
    readers = {path for path, references in graph.references.items() if references.reads_files}
    return readers | _mentioning(graph, paths) if paths else set()


def _mentioning(graph: ImportGraph, paths: Sequence[str]) -> set[str]:
    names = {PurePosixPath(path).name for path in paths}
    return {
        path
        for path, references in graph.references.items()
        if not (names.isdisjoint(references.file_names) and names.isdisjoint(references.words))
    }


def _loaded_first(root: Path, graph: ImportGraph, collected: Results) -> set[str]:
    """Plugins, the first conftests and all that they import, as pytest really loaded them."""
    paths = set()
    for name, file in collected.loaded.items():
        path = Path(os.path.relpath(os.path.realpath(file), root)).as_posix()
        # The project may be installed, and loaded from a copy.
        paths |= {path} if path in graph.references else graph.named(name)
    return paths
