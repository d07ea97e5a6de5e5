# SPDX-License-Identifier: Apache-2.0
"""Asks Poetry what its groups and its lock file say. It is installed for the run."""

from __future__ import annotations

from collections.abc import Sequence

from wheelgate.config.project import Project
from wheelgate.host import process
from wheelgate.host.process import Completed
from wheelgate_ci.testing.environment_cache import tool_environment

_SECONDS = 600
_PRINT_GROUPS = """
import pathlib, sys
from poetry.core.factory import Factory
package = Factory().create_poetry(pathlib.Path.cwd()).package
for name in sys.argv[1:]:
    for dependency in package.dependency_group(name).dependencies:
        print(dependency.to_pep_508())
"""


def requirements(project: Project, groups: Sequence[str]) -> list[str]:
    """These groups as standard requirements: `pytest (>=8,<9)` for `pytest = "^8"`."""
    with tool_environment(project, "poetry-core", "poetry-core>=2") as tools:
        argv = [str(tools.python), "-I", "-c", _PRINT_GROUPS, *groups]
        done = process.run(argv, cwd=project.root, step="read Poetry's groups", timeout=_SECONDS)
    return done.require("reading Poetry's groups").text.splitlines()


def export(project: Project) -> Completed:
    """The whole of poetry.lock as a requirements file. Poetry refuses to export a stale one."""
    with tool_environment(project, "poetry", "poetry>=2", "poetry-plugin-export>=1.9") as tools:
        argv = [str(tools.python), "-I", "-m", "poetry", "export", "--no-ansi", "--no-interaction"]
        argv += ["--all-groups", "--all-extras"]
        return process.run(
            argv, cwd=project.root, env=tools.variables, step="poetry export", timeout=_SECONDS
        )


def is_stale(done: Completed) -> bool:
    return not done.ok and "changed significantly" in done.output
