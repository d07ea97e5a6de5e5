# SPDX-License-Identifier: Apache-2.0
"""A project's dependency groups: the standard table's, its workspace root's, uv's and Poetry's."""

from __future__ import annotations

from collections.abc import Iterable

import dependency_groups
from packaging.utils import canonicalize_name

from wheelgate.config.project import Project
from wheelgate.config.workspace import Workspace
from wheelgate.errors import UsageError


def owners(project: Project) -> list[Project]:
    """The project, and the root of its uv workspace if that is another."""
    workspace = Workspace.of(project)
    return (
        [project, workspace.root]
        if workspace and workspace.root.root != project.root
        else [project]
    )


def names(project: Project) -> list[str]:
    """The normalised name of every group that the project can use."""
    found = list(poetry_groups(project))
    for owner in owners(project):
        found += own_names(owner)
    return list(dict.fromkeys(found))


def own_names(project: Project) -> list[str]:
    """The groups in this one pyproject.toml, but for Poetry's."""
    legacy = ["dev"] if "dev-dependencies" in project.table("tool.uv") else []
    return [*map(canonicalize_name, project.table("dependency-groups")), *legacy]


def requirements(project: Project, groups: Iterable[str]) -> list[str]:
    """The requirements in these groups, but for Poetry's, which only Poetry can translate."""
    wanted = list(map(canonicalize_name, groups))
    lines: list[str] = []
    for owner in owners(project):
        table = owner.table("dependency-groups")
        present = [name for name in table if canonicalize_name(name) in wanted]
        try:
            lines += dependency_groups.resolve(table, *present)
        except (LookupError, TypeError, ValueError) as error:
            message = f"[dependency-groups] in pyproject.toml is not valid: {error}"
            raise UsageError(message) from None
        if "dev" in wanted:
            lines += owner.table("tool.uv").get("dev-dependencies", [])
    return lines


def poetry_groups(project: Project) -> dict[str, list[str]]:
    """The distributions that each of Poetry's groups names."""
    found: dict[str, list[str]] = {
        canonicalize_name(name): list(group.get("dependencies", ()))
        for name, group in project.table("tool.poetry.group").items()
        if isinstance(group, dict)
    }
    if legacy := project.table("tool.poetry.dev-dependencies"):
        found["dev"] = [*found.get("dev", ()), *legacy]
    return found
