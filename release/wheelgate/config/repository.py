# SPDX-License-Identifier: Apache-2.0
"""The repository around a project. It holds `.github/`, and may hold several projects."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path

from wheelgate.config.project import Project


@dataclass(frozen=True)
class Repository:
    root: Path

    @classmethod
    def of(cls, project: Project) -> Repository:
        """The git working tree that holds `project`. Outside git, the project's own folder."""
        folders = (project.root, *project.root.parents)
        return cls(next((each for each in folders if (each / ".git").exists()), project.root))

    def folder_of(self, project: Project) -> str:
        """The path from the top of the repository to `project`; empty for one at the top."""
        return "/".join(project.root.relative_to(self.root).parts)
