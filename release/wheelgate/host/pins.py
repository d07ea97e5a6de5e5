# SPDX-License-Identifier: Apache-2.0
"""The versions to which a project holds wheelgate's dependencies and the tools that it runs.

`wheelgate init` writes them to a constraints file, which the project commits.
"""

from __future__ import annotations

import re

from wheelgate.config.project import Project

FILE = "wheelgate-constraints.txt"


def constraints(project: Project) -> list[str]:
    """The installer's arguments that hold a tool to its pin. Empty if the project has no pins."""
    file = project.root / FILE
    return ["--constraint", file.as_uri()] if file.is_file() else []


def pinned(project: Project, name: str) -> str | None:
    """The version of a package, if it is pinned to the same one on every Python and system."""
    file = project.root / FILE
    text = file.read_text("utf-8-sig", "replace") if file.is_file() else ""
    versions = set(re.findall(rf"^{re.escape(name)}==([\w.!+]+)", text, re.MULTILINE))
    return versions.pop() if len(versions) == 1 else None
