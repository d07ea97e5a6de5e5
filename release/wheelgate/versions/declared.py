# SPDX-License-Identifier: Apache-2.0
"""Finds the version that a project declares, without running its code."""

from __future__ import annotations

import configparser
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from packaging.version import Version

from wheelgate.config.project import Project
from wheelgate.errors import UsageError
from wheelgate.git.runner import Git
from wheelgate.versions import literals
from wheelgate.versions.literals import NUMBER
from wheelgate.versions.origin import version_comes_from_git

Place = tuple[Path, re.Pattern[bytes]]

_TABLES = ("project", "tool.poetry")
_WHOLE_FILE = re.compile(rb"\A(?:\xef\xbb\xbf)?\s*v?" + NUMBER + rb"\s*\Z")
_IN_SETUP_CFG = re.compile(rb"(?m)^version[ \t]*[=:][ \t]*" + NUMBER)
_IN_A_CALL = re.compile(rb"""(?<![\w.])version\s*[=:]\s*["']""" + NUMBER)
_AFTER_THE_WORD = re.compile(rb"""(?i)version\w*["']?[ \t]*[=: ][ \t]*["']?v?""" + NUMBER)
_NAME_IN_A_CALL = re.compile(rb"(?<![\w.])version\s*=\s*([A-Za-z_]\w*)\s*[,)]")
_BUILD_FILES = ("setup.py", "setup.cfg", "CMakeLists.txt", "package.json", "Cargo.toml")


@dataclass(frozen=True)
class Declared:
    version: Version
    path: Path
    #: A table of pyproject.toml, or the pattern that finds the version in `path`.
    place: str | re.Pattern[bytes]


def find(project: Project, version_files: Sequence[str] = ()) -> Declared | None:
    """The version in the project's files; None if it comes from git, or cannot be found."""
    if version_comes_from_git(project):
        return None
    for table in _TABLES:
        text = project.table(table).get("version")
        if isinstance(text, str):
            version = literals.parse(text)
            if version is None:
                raise UsageError(f"{table}.version in pyproject.toml is not a version: {text!r}")
            return Declared(version, project.root / "pyproject.toml", table)
    for path, pattern in _likely_places(project, version_files):
        found = pattern.search(path.read_bytes()) if path.is_file() else None
        if found and (version := literals.parse(found["version"])):
            return Declared(version, path, pattern)
    return None


def candidates(project: Project, version: Version) -> Iterator[Declared]:
    """Every place that spells out `version` and that a backend might read, the likeliest first.

    This is for a project whose code computes its version, where `find` can be wrong.
    """
    root = project.root
    places: list[Place] = [(root / name, _AFTER_THE_WORD) for name in _BUILD_FILES]
    for path in tracked_modules(root):
        places += [(path, literals.ASSIGNMENT), (path, literals.TUPLE)]
    for name in _tracked(root):
        if re.fullmatch(r"(?i)[._]*version(\.txt)?", name.rpartition("/")[2]):
            places.append((root / name, _WHOLE_FILE))
    for path, pattern in sorted(places, key=lambda place: len(place[0].parts)):
        if path.is_file() and literals.matches(path.read_bytes(), pattern, version):
            yield Declared(version, path, pattern)


def tracked_modules(root: Path) -> list[Path]:
    """The project's Python files, without its tests, examples and vendored code."""
    return list(literals.own_modules(root, _tracked(root)))


def _tracked(root: Path) -> list[str]:
    git = Git(root)
    in_git = any((folder / ".git").exists() for folder in (root, *root.parents))
    return git.paths("ls-files", "-z") if in_git else []


def _likely_places(project: Project, version_files: Sequence[str]) -> Iterator[Place]:
    """Where the version may be written, the most certain first."""
    root = project.root
    for name in _named_by_backend(project):
        for pattern in (literals.DUNDER, literals.ASSIGNMENT, _WHOLE_FILE):
            yield root / name, pattern
    yield root / "setup.cfg", _IN_SETUP_CFG
    yield from _in_setup_py(root / "setup.py")
    backend = str(project.table("build-system").get("build-backend"))
    if backend == "maturin":
        yield root / "Cargo.toml", literals.ASSIGNMENT
    if backend == "mesonpy":
        yield root / "meson.build", _IN_A_CALL
    for name in version_files:
        yield root / name, literals.ASSIGNMENT
        yield root / name, _WHOLE_FILE
    # setup.py and flit read a module's version in more ways than can be followed.
    own = [
        (path, found)
        for path in tracked_modules(root)
        if literals.is_version_module(root, path)
        and (found := literals.DUNDER.search(path.read_bytes()))
    ]
    if len({found["version"] for _, found in own}) == 1:
        yield own[0][0], literals.DUNDER
    yield root / "setup.py", literals.ASSIGNMENT
    for name in ("VERSION", "VERSION.txt", "version.txt"):
        yield root / name, _WHOLE_FILE


def _in_setup_py(setup: Path) -> Iterator[Place]:
    """`setup(version="1.0")`, or the constant that `setup(version=NAME)` refers to."""
    for name in _NAME_IN_A_CALL.findall(setup.read_bytes()) if setup.is_file() else ():
        yield setup, re.compile(rb"""(?m)^%s[ \t]*(?::[^=\n]+)?=[ \t]*u?["']""" % name + NUMBER)
    yield setup, _IN_A_CALL


def _named_by_backend(project: Project) -> Iterator[str]:
    """The files from which the backend's settings say that it reads the version."""
    for tool in ("hatch", "pdm"):
        yield str(project.table(f"tool.{tool}.version").get("path", ""))
    source = {**_setup_cfg_source(project.root), **project.table("tool.setuptools.dynamic.version")}
    files = source.get("file", [])
    yield from [files] if isinstance(files, str) else files
    module = str(source.get("attr", "")).rpartition(".")[0]
    if "flit" in str(project.table("build-system").get("build-backend")):
        default = str(project.table("project").get("name", "")).replace("-", "_")
        module = project.table("tool.flit.module").get("name", default)
    for folder in ("", "src/", "lib/") if module else ():
        yield f"{folder}{module.replace('.', '/')}.py"
        yield f"{folder}{module.replace('.', '/')}/__init__.py"


def _setup_cfg_source(root: Path) -> dict[str, Any]:
    """`version = attr: x.y` or `version = file: x`, as pyproject.toml would have it."""
    parser = configparser.ConfigParser(interpolation=None)
    with suppress(configparser.Error, UnicodeError):
        parser.read(root / "setup.cfg", "utf-8-sig")
    kind, _, value = parser.get("metadata", "version", fallback="").partition(":")
    return {kind: value.strip()}
