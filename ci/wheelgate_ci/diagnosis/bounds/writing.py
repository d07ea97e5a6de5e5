# SPDX-License-Identifier: Apache-2.0
"""Writes floors into pyproject.toml, and changes nothing else in it."""

from __future__ import annotations

import re
from collections.abc import Mapping

import tomlkit
from tomlkit.items import Array

from wheelgate.config.project import Project
from wheelgate.host.interpreters import Interpreter
from wheelgate.versions.literals import edit_toml
from wheelgate_ci.testing import requirements

_PARTS = re.compile(r"(\s*[\w.-]+(?:\s*\[[^]]*\])?(?:\s*\()?)([^;)]*?)(\s*(?:[;)].*)?)", re.DOTALL)
_FLOOR = re.compile(r">=?(\s*)[^\s,]+")


def with_floor(line: str, version: str) -> str:
    parts = _PARTS.fullmatch(line)
    assert parts, "the line is a valid requirement"
    name, specifier, rest = parts.groups()
    if _FLOOR.search(specifier):
        specifier = _FLOOR.sub(rf">=\g<1>{version}", specifier)
    else:
        specifier = ",".join(filter(None, [f">={version}", specifier.strip()]))
    return name + specifier + rest


def write(project: Project, floors: Mapping[str, str], python: Interpreter) -> set[str]:
    """Returns the names that were written. A line whose marker rules `python` out is left alone."""
    written: set[str] = set()

    def change(document: tomlkit.TOMLDocument) -> None:
        lines = document.get("project", {}).get("dependencies")
        for index, line in enumerate(lines) if isinstance(lines, Array) else ():
            name = requirements.name_of(str(line))
            if name and name in floors and requirements.applying([str(line)], python):
                is_literal = line.as_string().startswith("'")
                lines[index] = tomlkit.string(with_floor(line, floors[name]), literal=is_literal)
                written.add(name)

    file = project.root / "pyproject.toml"
    if floors and file.is_file():
        file.write_bytes(edit_toml(file.read_bytes(), change))
    return written
