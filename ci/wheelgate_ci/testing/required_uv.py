# SPDX-License-Identifier: Apache-2.0
"""The versions of uv that a project accepts. Any other refuses to work in its folder."""

from __future__ import annotations

from packaging.specifiers import InvalidSpecifier, SpecifierSet

from wheelgate.config.project import Project, parse_toml
from wheelgate.config.workspace import Workspace
from wheelgate.errors import Refusal


def required_uv(project: Project) -> SpecifierSet:
    """Empty if the project, or the root of its workspace, sets no `required-version`."""
    workspace = Workspace.of(project)
    root = workspace.root if workspace else project
    own_file = root.root / "uv.toml"
    table = root.table("tool.uv")
    if own_file.is_file():
        table = parse_toml(own_file.read_bytes(), str(own_file))
    required = str(table.get("required-version", "")).strip()
    try:
        return SpecifierSet(f"=={required}" if required[:1].isdigit() else required)
    except InvalidSpecifier:
        raise Refusal(f"uv's required-version is not a version specifier: {required}") from None
