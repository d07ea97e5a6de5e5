# SPDX-License-Identifier: Apache-2.0
"""The paths and patterns that a project's packaging configuration asks its backend to pack.

Nothing is run, and what the configuration excludes is passed over. Only the tables of backends are
read, so a file that a linter's settings mention is not taken for part of the package.
"""

from __future__ import annotations

import ast
import configparser
import re
import warnings
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from wheelgate.config.project import Project

_ROOT_TABLES = (
    "tool.flit",
    "tool.hatch.build",
    "tool.hatch.metadata",
    "tool.hatch.version",
    "tool.maturin",
    "tool.pdm.build",
    "tool.pdm.version",
    "tool.scikit-build",
    "tool.setuptools_scm",
    "tool.uv.build-backend",
    "tool.versioningit",
)
_POETRY_KEYS = ("include", "packages", "readme", "build")
_PROJECT_KEYS = ("readme", "license", "license-files")
#: Tables whose keys are the source paths.
_MAPPINGS = ("force-include", "shared-data", "shared-scripts", "extra-metadata")
_EXCLUDING = re.compile(r"exclude|ignore|prune|build[-_]dir|directory$|target[-_]dir")


def from_root(project: Project) -> Iterator[str]:
    """The patterns that start at the project's folder."""
    yield from _manifest_in(project.root / "MANIFEST.in")
    for table in _ROOT_TABLES:
        yield from _strings(project.table(table))
    yield from _strings([project.table("project").get(key) for key in _PROJECT_KEYS])
    yield from _strings([project.table("tool.poetry").get(key) for key in _POETRY_KEYS])


def from_any_package(project: Project) -> Iterator[str]:
    """setuptools' patterns, which may also start at a package or at the folder above one."""
    texts = [
        *_strings(project.table("tool.setuptools")),
        *_setup_cfg(project.root / "setup.cfg"),
        *_setup_py(project.root / "setup.py"),
    ]
    for text in texts:
        yield text
        if all(map(str.isidentifier, text.split("."))):
            module = text.replace(".", "/")
            yield from (module, f"{module}.py")


def hatch_artifacts(project: Project) -> Iterator[str]:
    """hatchling's own list of git-ignored files to pack, in the syntax of .gitignore."""
    targets = project.table("tool.hatch.build.targets").values()
    for table in (project.table("tool.hatch.build"), *targets):
        if isinstance(table, dict):
            yield from _strings(table.get("artifacts"))


def _strings(value: object) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, list):
        for each in value:
            yield from _strings(each)
    elif isinstance(value, dict):
        for key, each in value.items():
            if key in _MAPPINGS and isinstance(each, dict):
                yield from each
            elif not _EXCLUDING.search(key):
                yield from _strings(each)


def _manifest_in(file: Path) -> Iterator[str]:
    text = file.read_text("utf-8-sig", "replace") if file.is_file() else ""
    for line in text.replace("\\\n", " ").splitlines():
        command, *words = line.partition("#")[0].split() or [""]
        if command in ("include", "graft"):
            yield from words
        elif command == "global-include":
            yield from (f"**/{pattern}" for pattern in words)
        elif command == "recursive-include":
            yield from (f"{words[0].rstrip('/')}/**/{pattern}" for pattern in words[1:])


def _setup_cfg(file: Path) -> Iterator[str]:
    parser = configparser.ConfigParser(interpolation=None)
    with suppress(configparser.Error, UnicodeError):
        parser.read(file, "utf-8-sig")
    for section in parser.sections():
        if section.startswith(("metadata", "options")):
            for key, value in parser.items(section):
                is_prose = section == "metadata" and not re.match("file:|attr:", value)
                if not _EXCLUDING.search(f"{section} {key}") and not is_prose:
                    yield from re.split(r"[\s,]+", value)


def _setup_py(file: Path) -> Iterator[str]:
    def visit(node: ast.AST) -> Iterator[str]:
        if isinstance(node, ast.Constant) and isinstance(node.value, str):
            yield node.value
        elif not (isinstance(node, ast.keyword) and _EXCLUDING.search(node.arg or "")):
            for child in ast.iter_child_nodes(node):
                yield from visit(child)

    with suppress(OSError, SyntaxError, ValueError), warnings.catch_warnings():
        warnings.simplefilter("ignore")
        return visit(ast.parse(file.read_bytes()))
    return iter(())
