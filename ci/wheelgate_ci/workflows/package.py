# SPDX-License-Identifier: Apache-2.0
"""Which package a project's release and nightly workflows are for."""

from __future__ import annotations

from dataclasses import dataclass

from wheelgate.config.settings import Settings
from wheelgate.config.workspace import PACKAGE, Workspace
from wheelgate.dist.ownership import declared_name
from wheelgate_ci.workflows.steps import Data, literal


@dataclass(frozen=True)
class Package:
    settings: Settings
    #: The variables that make every command work on this package alone, if any are needed.
    env: Data | None = None

    @classmethod
    def of(cls, settings: Settings) -> Package | None:
        """None at the root of a workspace in which no package stands out."""
        workspace = Workspace.at(settings.project)
        if not workspace or not workspace.packages:
            return cls(settings)
        if not workspace.main_package:
            return None
        project = workspace.configured(workspace.main_package)
        name = literal(declared_name(project), "project.name")
        alone = len(workspace.packages) == 1
        return cls(Settings(project, environ={}), None if alone else {PACKAGE.variable: name})
