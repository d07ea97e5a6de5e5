# SPDX-License-Identifier: Apache-2.0
"""Which installed package requires which."""

from __future__ import annotations

from collections.abc import Mapping
from importlib.metadata import distributions
from pathlib import Path

from packaging.utils import canonicalize_name

from wheelgate.host.environments import Environment
from wheelgate_ci.testing import requirements


class RequirementGraph:
    def __init__(self, environment: Path, versions: Mapping[str, str]) -> None:
        self._needs: dict[str, list[str]] = {name: [] for name in versions}
        #: What a package needs only for an extra, which may not have been asked for.
        self._optional: set[tuple[str, str]] = set()
        for each in distributions(path=[str(Environment(environment).site_packages)]):
            name = canonicalize_name(each.metadata["Name"])
            for line in each.requires or ():
                needed = requirements.name_of(line)
                if needed in versions and name in versions:
                    self._needs[name].append(str(needed))
                    if "extra" in line.partition(";")[2]:
                        self._optional.add((name, str(needed)))

    def needed_first(self) -> list[str]:
        """Every package, each after those that it needs as far as cycles allow."""
        order: list[str] = []
        visited: set[str] = set()

        def place(name: str) -> None:
            if name not in visited:
                visited.add(name)
                for needed in self._required(name):
                    place(needed)
                order.append(name)

        for name in self._needs:
            place(name)
        return order

    def route_to(self, target: str, project: str) -> list[str]:
        """The packages through which `target` comes in, from the one that was asked for."""
        if target in self._needs.get(project, ()):
            return []
        required = {needed for name in self._needs for needed in self._required(name)}
        tools = [name for name in self._needs if name not in required and name != project]
        for starts in (self._needs.get(project, []), tools):
            routes, seen = [[name] for name in starts], set(starts)
            for route in routes:
                if route[-1] == target:
                    return route[:-1]
                following = [name for name in self._required(route[-1]) if name not in seen]
                seen.update(following)
                routes += [[*route, name] for name in following]
        return []

    def _required(self, name: str) -> list[str]:
        return [each for each in self._needs[name] if (name, each) not in self._optional]
