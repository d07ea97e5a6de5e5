# SPDX-License-Identifier: Apache-2.0
"""Dependencies that live in folders: a workspace's other members, and those given by path.

Each is built into a wheel as it is now, so that neither an index nor an old build stands in for it.
"""

from __future__ import annotations

from collections.abc import Iterable
from contextlib import ExitStack
from pathlib import Path

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from wheelgate.config.project import Project
from wheelgate.config.settings import Settings
from wheelgate.config.workspace import Workspace, is_private
from wheelgate.dist.wheel import Wheel
from wheelgate.host import interpreters
from wheelgate.host.interpreters import Interpreter
from wheelgate_ci.testing import groups, requirements
from wheelgate_ci.testing.building import built
from wheelgate_ci.testing.wheels import open_wheel


def locations(project: Project) -> dict[str, Path]:
    """Where the project says that distributions are, by name."""
    workspace = Workspace.of(project)
    found: dict[str, Path] = {
        canonicalize_name(str(member.table("project").get("name"))): member.root
        for member in (workspace.members if workspace else ())
    }
    for owner in reversed(groups.owners(project)):
        for name, sources in owner.table("tool.uv.sources").items():
            for source in sources if isinstance(sources, list) else [sources]:
                if isinstance(source, dict) and "path" in source:
                    found[canonicalize_name(name)] = (owner.root / source["path"]).resolve()
    return {name: path for name, path in found.items() if path != project.root}


class LocalWheels:
    """Builds the local projects that one cell needs. The wheels last until `stack` is closed."""

    def __init__(self, project: Project, interpreter: Interpreter, stack: ExitStack) -> None:
        self._root = project.root
        self._interpreter = interpreter
        self._stack = stack
        self._followed: set[tuple[str, frozenset[str]]] = set()
        self.locations = locations(project)
        #: What has been built so far, by name.
        self.wheels: dict[str, Wheel] = {}
        #: The folders of those to install in place: private ones, and those given with `-e`. Such
        #: helpers are never shipped, and often look for the checkout's files beside their own.
        self.editable: dict[str, Path] = {}

    def by_name(self, line: str) -> str:
        """The line, with a path such as `./helper[fast]` replaced by the name of its wheel."""
        local = requirements.local_project(line, self._root)
        if not local:
            return line
        wheel = self._build(local.folder, local.editable)
        self.wheels[wheel.filename.name] = wheel
        extras = f"[{','.join(local.extras)}]" if local.extras else ""
        return f"{wheel.filename.name}{extras}{local.marker}"

    def follow(self, needed: Iterable[Requirement]) -> None:
        """Build each local project among `needed`, and those that it needs in turn."""
        for requirement in needed:
            name = canonicalize_name(requirement.name)
            visit = (name, frozenset(requirement.extras))
            if visit in self._followed or name not in {*self.locations, *self.wheels}:
                continue
            self._followed.add(visit)
            if name not in self.wheels:
                self.wheels[name] = self._build(self.locations[name])
            self.follow(requirements.of_wheel(self.wheels[name], visit[1], self._interpreter))

    def _build(self, path: Path, editable: bool = False) -> Wheel:
        if path.suffix == ".whl":
            return open_wheel(path)
        project = Project.at(path)
        theirs = {name: place for name, place in locations(project).items() if place != self._root}
        self.locations = {**theirs, **self.locations}
        builder = interpreters.current() if self._interpreter.is_foreign else self._interpreter
        wheels = self._stack.enter_context(built(Settings(project), builder))
        wheel = wheels.for_interpreter(self._interpreter)
        if editable or is_private(project):
            self.editable[wheel.filename.name] = path
        return wheel
