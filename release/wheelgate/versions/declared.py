# SPDX-License-Identifier: Apache-2.0
"""Finds the version that a project declares, without running its code, and changes it."""

from __future__ import annotations

import configparser
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from packaging.utils import canonicalize_name
from packaging.version import Version

from wheelgate.config.project import Project
from wheelgate.dist.ownership import declared_name
from wheelgate.errors import Refusal, UsageError
from wheelgate.git.runner import Git
from wheelgate.versions import literals
from wheelgate.versions.origin import version_comes_from_git

_TABLES = ("project", "tool.poetry")
_NUMBER = rb"(?P<version>\d[\w.!+-]*)"
_WHOLE_FILE = re.compile(rb"\A(?:\xef\xbb\xbf)?\s*v?" + _NUMBER + rb"\s*\Z")
_IN_SETUP_CFG = re.compile(rb"(?m)^version[ \t]*[=:][ \t]*" + _NUMBER)
_IN_A_CALL = re.compile(rb"""(?<![\w.])version\s*[=:]\s*["']""" + _NUMBER)
_ANYWHERE = re.compile(rb"(?<![\w.])v?(?P<version>\d+(?:\.\w+)+)")


@dataclass(frozen=True)
class Declared:
    version: Version
    path: Path
    #: A table of pyproject.toml, or the pattern that finds the version in `path`.
    place: str | re.Pattern[bytes]


def find(project: Project, further: tuple[str, ...] = ()) -> Declared | None:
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
    for path, pattern in _places(project, further):
        found = pattern.search(path.read_bytes()) if path.is_file() else None
        if found and (version := literals.parse(found["version"])):
            return Declared(version, path, pattern)
    return None


def _places(project: Project, further: tuple[str, ...]) -> Iterator[tuple[Path, re.Pattern[bytes]]]:
    """Where the version may be written, the most certain first."""
    root = project.root
    for name in _named_by_backend(project):
        for pattern in (literals.DUNDER, literals.ASSIGNMENT, _WHOLE_FILE):
            yield root / name, pattern
    yield root / "setup.cfg", _IN_SETUP_CFG
    yield root / "setup.py", _IN_A_CALL
    backend = str(project.table("build-system").get("build-backend"))
    if backend == "maturin":
        yield root / "Cargo.toml", literals.ASSIGNMENT
    if backend == "mesonpy":
        yield root / "meson.build", _IN_A_CALL
    for name in further:
        yield root / name, literals.ASSIGNMENT
        yield root / name, _WHOLE_FILE
    # setup.py and flit read a module's version in more ways than can be followed.
    own = [
        (path, found)
        for path in _modules(root)
        if (found := literals.DUNDER.search(path.read_bytes()))
    ]
    if len({found["version"] for _, found in own}) == 1:
        yield own[0][0], literals.DUNDER
    yield root / "setup.py", literals.ASSIGNMENT
    for name in ("VERSION", "VERSION.txt", "version.txt"):
        yield root / name, _WHOLE_FILE


def _named_by_backend(project: Project) -> Iterator[str]:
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


def _modules(root: Path) -> list[Path]:
    git = Git(root)
    return list(
        literals.own_modules(root, git.paths("ls-files", "-z") if git.is_repository else [])
    )


def change(project: Project, declared: Declared, new: Version, further: tuple[str, ...]) -> None:
    """Set the version where it is declared, and wherever the project repeats it."""
    old = declared.version
    content = declared.path.read_bytes()
    if isinstance(declared.place, str):
        declared.path.write_bytes(_set_in_table(content, declared.place, new))
    else:
        declared.path.write_bytes(literals.replace(content, declared.place, old, new, count=1))
    for module in _modules(project.root):
        content = module.read_bytes()
        if (changed := literals.replace(content, literals.DUNDER, old, new)) != content:
            module.write_bytes(changed)
    for name in further:
        path = project.root / name
        if not path.is_file():
            raise UsageError(f"release.version-files names {name}, which is not a file")
        changed = literals.replace(path.read_bytes(), _ANYWHERE, old, new)
        if str(new).encode() not in changed:
            raise Refusal(f"{name}, which release.version-files names, does not hold {old}")
        path.write_bytes(changed)
    _change_locks(project, old, new)


def _set_in_table(pyproject: bytes, dotted: str, new: Version) -> bytes:
    def assign(table: Any) -> None:
        for key in dotted.split("."):
            table = table[key]
        table["version"] = str(new)

    return literals.edit_toml(pyproject, assign)


def _change_locks(project: Project, old: Version, new: Version) -> None:
    """These record the project's own version, and `--locked` fails once that is stale."""
    name = b"(?i:%s)" % canonicalize_name(declared_name(project)).encode().replace(b"-", b"[-_.]+")
    own_entry = re.compile(rb'(?m)^name = "' + name + rb'"\r?\nversion = "' + _NUMBER)
    for lock in filter(Path.is_file, [project.root / "uv.lock", project.root / "Cargo.lock"]):
        lock.write_bytes(literals.replace(lock.read_bytes(), own_entry, old, new))
