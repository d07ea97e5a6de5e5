# SPDX-License-Identifier: Apache-2.0
"""The project that a command works on: its folder and its pyproject.toml."""

from __future__ import annotations

import sys
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from wheelgate.errors import UsageError

if sys.version_info >= (3, 11):
    import tomllib
else:
    import tomli as tomllib

_PROJECT_FILES = ("pyproject.toml", "setup.py", "setup.cfg")


def parse_toml(content: bytes, source: str) -> dict[str, Any]:
    try:
        return tomllib.loads(content.decode("utf-8-sig"))
    except UnicodeDecodeError as error:
        raise UsageError(f"{source} is not UTF-8: {error}", hint="save it as UTF-8") from None
    except tomllib.TOMLDecodeError as error:
        raise UsageError(f"{source} is not valid TOML: {error}") from None


@dataclass(frozen=True)
class Project:
    root: Path
    pyproject: Mapping[str, Any] = field(default_factory=dict)
    #: Where its wheels go, if not to its own dist/. A workspace's members share the root's.
    dist: Path | None = None

    @classmethod
    def find(cls, start: Path | None = None) -> Project:
        return cls.at(find_root(start))

    @classmethod
    def at(cls, root: Path) -> Project:
        file = root / "pyproject.toml"
        return cls(root, parse_toml(file.read_bytes(), str(file)) if file.is_file() else {})

    @property
    def exists(self) -> bool:
        return _holds_project(self.root)

    def require(self) -> Project:
        if not self.exists:
            raise UsageError(
                f"no pyproject.toml or setup.py in {self.root} or above it",
                hint="run this command inside a Python project",
            )
        return self

    def table(self, dotted: str) -> Mapping[str, Any]:
        """A table of pyproject.toml, such as `tool.ruff`; empty if there is none."""
        table = self.pyproject
        for key in dotted.split("."):
            table = table.get(key, {})
            if not isinstance(table, dict):
                raise UsageError(f"{dotted} in pyproject.toml must be a table")
        return table


def _holds_project(folder: Path) -> bool:
    return any((folder / name).is_file() for name in _PROJECT_FILES)


def find_root(start: Path | None = None) -> Path:
    """The nearest project's folder at or above `start` in its repository, else `start` itself."""
    start = (start or Path.cwd()).resolve()
    for folder in (start, *start.parents):
        if _holds_project(folder):
            return folder
        if (folder / ".git").exists():
            break
    return start
