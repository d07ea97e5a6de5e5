# SPDX-License-Identifier: Apache-2.0
"""A uv workspace: projects that share one root, with its lock file and dependency groups."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Optional

from wheelgate.config import values
from wheelgate.config.project import Project
from wheelgate.config.repository import Repository
from wheelgate.config.settings import Setting
from wheelgate.errors import UsageError

PACKAGE = Setting[Optional[str]](
    "package", values.text, None, "at the root of a uv workspace, the one member to work on"
)

_ALWAYS_INHERITED = ("pythons", "archs", "systems", "publish")
# At a root that builds a wheel of its own, these speak of that wheel.
_INHERITED_FROM_VIRTUAL_ROOT = ("tests", "variants", "build", "wheel", "release")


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

    @property
    def shipped(self) -> tuple[Project, ...]:
        """The packages without the private helpers among them. If all are private, all of them."""
        return tuple(each for each in self.packages if not is_private(each)) or self.packages

    @property
    def main_package(self) -> Project | None:
        """The root if it builds a wheel, else the only member that does."""
        packages = self.shipped
        return packages[0] if len(packages) == 1 or self.root in packages else None

    def configured(self, member: Project) -> Project:
        """`member`, with the root's wheelgate settings where it has none of its own."""
        if member.root == self.root.root:
            return member
        keys = [*_ALWAYS_INHERITED]
        if self.root not in self.packages:
            keys += _INHERITED_FROM_VIRTUAL_ROOT
        inherited = {k: v for k, v in self.root.table("tool.wheelgate").items() if k in keys}
        if isinstance(tests := inherited.get("tests"), dict):
            # The root's command runs the root's own tests.
            inherited["tests"] = {k: v for k, v in tests.items() if k != "command"}
        merged = _merged({"tool": {"wheelgate": inherited}}, member.pyproject)
        return replace(member, pyproject=merged) if inherited else member


def _merged(below: Mapping[str, Any], above: Mapping[str, Any]) -> dict[str, Any]:
    merged = {**below, **above}
    for key in below.keys() & above.keys():
        if isinstance(below[key], dict) and isinstance(above[key], dict):
            merged[key] = _merged(below[key], above[key])
    return merged


def is_private(project: Project) -> bool:
    """Whether it has the classifier with which indexes refuse it, so that no wheel is shipped."""
    return any(
        each.startswith("Private ::") for each in project.table("project").get("classifiers", ())
    )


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
