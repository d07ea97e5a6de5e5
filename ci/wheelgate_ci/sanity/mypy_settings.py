# SPDX-License-Identifier: Apache-2.0
"""What a project's mypy configuration says about the files to check."""

from __future__ import annotations

import configparser
import re
from collections.abc import Mapping
from contextlib import suppress
from pathlib import PurePosixPath
from typing import Any

from pathspec import GitIgnoreSpec

from wheelgate.config.project import Project
from wheelgate_ci.sanity import declared


def read(project: Project) -> Mapping[str, Any] | None:
    """The general section of the file that mypy would take, or None if there is none."""
    for name in ("mypy.ini", ".mypy.ini", "pyproject.toml", "setup.cfg"):
        if name == "pyproject.toml":
            if "mypy" in project.table("tool"):
                return project.table("tool.mypy")
            continue
        parser = configparser.RawConfigParser()
        # mypy reports a file that is broken.
        with suppress(configparser.Error, UnicodeDecodeError):
            parser.read(project.root / name, "utf-8-sig")
        if "mypy" in parser:
            return parser["mypy"]
        if name != "setup.cfg" and (project.root / name).is_file():
            return {}
    return None


def is_used(project: Project) -> bool:
    """Whether the project configures mypy, or lists it among its tools."""
    lists = (declared.groups(project), declared.extras(project), declared.files(project))
    is_listed = any(declared.listing("mypy", each) for each in lists)
    return read(project) is not None or is_listed or bool(declared.pre_commit(project, "mypy"))


def names_its_files(section: Mapping[str, Any]) -> bool:
    return any(section.get(key) for key in ("files", "packages", "modules"))


def covers(section: Mapping[str, Any], path: str, module: str) -> bool:
    """Whether a source file is among those that the configuration leaves to mypy."""
    excluded = section.get("exclude") or []
    patterns = [excluded] if isinstance(excluded, str) else excluded
    with suppress(re.error):
        if any(re.search(pattern.strip(), path) for pattern in patterns):
            return False
    files = [PurePosixPath(each).as_posix() for each in _listed(section, "files")]
    return (
        not names_its_files(section)
        or module in _listed(section, "modules")
        or any(f"{module}.".startswith(f"{each}.") for each in _listed(section, "packages"))
        or "." in files
        or GitIgnoreSpec.from_lines(f"/{each}" for each in files).match_file(path)
    )


def _listed(section: Mapping[str, Any], key: str) -> list[str]:
    value = section.get(key) or []
    names = value.split(",") if isinstance(value, str) else map(str, value)
    return [re.sub(r"^\$MYPY_CONFIG_FILE_DIR/?", "./", name.strip()) for name in names]
