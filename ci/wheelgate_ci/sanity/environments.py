# SPDX-License-Identifier: Apache-2.0
"""The environments that hold a project's own tools. Each is made when a check first needs it."""

from __future__ import annotations

import re
import shutil
import sys
import threading
from collections import defaultdict
from collections.abc import Callable
from contextlib import ExitStack
from importlib import metadata
from pathlib import Path
from typing import Any, TypeVar

from wheelgate.config.settings import Settings
from wheelgate.errors import Refusal, WheelgateError
from wheelgate.host.environments import Environment
from wheelgate_ci.sanity import declared
from wheelgate_ci.sanity.settings import COMMANDS, GROUPS, SKIP, WITH
from wheelgate_ci.testing.environment import project_environment
from wheelgate_ci.testing.environment_cache import tool_environment

T = TypeVar("T")

_FOR_TYPES = re.compile(r"mypy|typ(e|es|ing)([-_]?check(s|ing)?)?")
# No other name is installed unless the project lists it: a typing error could fetch anything.
_WELL_KNOWN = """
    bandit black codespell deptry flake8 interrogate isort pre-commit pylint pyright ruff ty typos
    vulture yamllint zizmor
""".split()  # noqa: SIM905


class Environments(ExitStack):
    """They are this run's alone until it is closed. Checks in several threads can share them."""

    def __init__(self, settings: Settings, *, isolated: bool = False) -> None:
        super().__init__()
        #: Whether checks get environments made for them, instead of taking what is at hand.
        self.isolated = isolated
        self._settings = settings
        self._made: dict[str, Any] = {}
        self._locks: dict[str, threading.Lock] = defaultdict(threading.Lock)

    def python_with(self, tool: str) -> Path:
        """A Python that has `tool` in the project's version: ours if that fits."""
        environment = self._once(tool, lambda: self._holding(tool))
        return environment.python if environment else Path(sys.executable)

    def of_project(self) -> Environment:
        """The project's wheel, with what its tests, its types and its own checks need."""
        return self._once("project", self._make_for_project)

    def _once(self, name: str, make: Callable[[], T]) -> T:
        """What `make` gave, or raised, when this name was first asked for."""
        with self._locks[name]:
            if name not in self._made:
                try:
                    self._made[name] = make()
                except WheelgateError as failure:
                    self._made[name] = failure
        made: T | WheelgateError = self._made[name]
        if isinstance(made, WheelgateError):
            raise made
        return made

    def _wanted(self, tool: str) -> str:
        """Our version of `tool` if the project allows it, else the project's, else its pin."""
        asked, ours = declared.requirement(self._settings, tool), _our_version(tool)
        if ours and (not asked or asked.specifier.contains(ours, prereleases=True)):
            return f"{tool}=={ours}"
        chosen = asked or declared.pin(self._settings.project, tool)
        return f"{tool}{chosen.specifier}" if chosen else tool

    def _holding(self, tool: str) -> Environment | None:
        wanted, ours = self._wanted(tool), _our_version(tool)
        if wanted == f"{tool}=={ours}":
            return None
        if not (ours or self.isolated or declared.requirement(self._settings, tool)):
            raise Refusal(
                f"{tool} is not installed, so this check could not run",
                hint="run `nox -s sanity`, or install wheelgate with its `sanity` extra",
            )
        return self.enter_context(tool_environment(self._settings.project, tool, wanted))

    def _make_for_project(self) -> Environment:
        needs = [self._needs_of(tool) for tool in self._tools()]
        groups, extras, lines = ([x for each in needs for x in each[n]] for n in range(3))
        chosen = self._settings[GROUPS]
        made = project_environment(
            self._settings,
            name="sanity",
            groups=groups if chosen is None else chosen,
            extras=extras,
            lines=[*lines, *self._settings[WITH]],
        )
        return self.enter_context(made)

    def _needs_of(self, tool: str) -> tuple[list[str], list[str], list[str]]:
        """The groups, extras and further requirements that go with a tool."""
        project = self._settings.project
        is_ours_to_add = tool == "mypy" or (tool in _WELL_KNOWN and not shutil.which(tool))
        itself = [self._wanted(tool)] if is_ours_to_add else []
        all_groups, all_extras = declared.groups(project), declared.extras(project)
        groups = [name for name in all_groups if _is_for(tool, name)]
        extras = [name for name in all_extras if _is_for(tool, name)]
        if groups or extras:
            return groups, extras, itself
        if groups := declared.listing(tool, all_groups):
            return groups, [], itself
        if extras := declared.listing(tool, all_extras):
            return [], extras, itself
        files = declared.files(project)
        listed = [each for name in declared.listing(tool, files) for each in files[name]]
        return [], [], [*map(str, listed or declared.pre_commit(project, tool)), *itself]

    def _tools(self) -> list[str]:
        """The programs of the checks that run in the project's environment."""
        commands = {**self._settings[COMMANDS], "types": ("mypy",)}
        running = [words for name, words in commands.items() if name not in self._settings[SKIP]]
        return [words[2] if words[1:2] == ("-m",) and words[2:] else words[0] for words in running]


def _is_for(tool: str, group: str) -> bool:
    return group == tool or (tool == "mypy" and bool(_FOR_TYPES.fullmatch(group)))


def _our_version(tool: str) -> str | None:
    try:
        return metadata.version(tool)
    except metadata.PackageNotFoundError:
        return None
