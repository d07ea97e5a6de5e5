# SPDX-License-Identifier: Apache-2.0
"""A uv workspace: projects that share one root, with its lock file and dependency groups."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path

from wheelgate.config import values
from wheelgate.config.project import Project
from wheelgate.config.repository import Repository
from wheelgate.errors import UsageError


@dataclass(frozen=True)
class Workspace:
    root: Project
    #: In order of path. The root is one of them if it has a `[project]` table.
    members: tuple[Project, ...]

    @classmethod
    def at(cls, project: Project) -> Workspace | None:
        """The workspace of which `project` is the root."""
        if "workspace" not in project.table("tool.uv"):
            return None
        folders = _matching(project, "members") - _matching(project, "exclude") - {project.root}
        members = [Project.at(each) for each in sorted(folders)]
        return cls(project, tuple(each for each in (project, *members) if each.table("project")))

    @classmethod
    def of(cls, project: Project) -> Workspace | None:
        """The workspace of which `project` is the root or a member."""
        top = Repository.of(project).root
        for folder in (project.root, *project.root.parents):
            if workspace := cls.at(Project.at(folder)):
                roots = {each.root for each in (workspace.root, *workspace.members)}
                return workspace if project.root in roots else None
            if folder == top and (top / ".git").exists():
                break
        return None

    @property
    def packages(self) -> tuple[Project, ...]:
        """The members that build a wheel. The others only gather dependencies."""
        return tuple(each for each in self.members if _is_package(each))


def _is_package(project: Project) -> bool:
    has_backend = "build-system" in project.pyproject or (project.root / "setup.py").is_file()
    return bool(project.table("tool.uv").get("package", has_backend))


def _matching(root: Project, key: str) -> set[Path]:
    try:
        patterns = values.list_of(values.text)(root.table("tool.uv.workspace").get(key, []))
        # pathlib takes no pattern that is only a dot.
        return {
            folder.resolve()
            for pattern in patterns
            for folder in (root.root.glob(pattern) if Path(pattern).parts else [root.root])
            if folder.is_dir()
        }
    except (ValueError, NotImplementedError) as error:
        raise UsageError(f"tool.uv.workspace.{key} in pyproject.toml: {error}") from None
