# SPDX-License-Identifier: Apache-2.0
"""Settings: a flag, else the environment, else `[tool.wheelgate]`, else a default.

Each feature declares its own in a module that the `wheelgate.settings` entry points name, and
reads one, with its type, as `settings[SIZE_LIMIT]`. Every command loads all of those modules, so a
function that derives a default imports what it needs only when it is called.
"""

from __future__ import annotations

import argparse
import copy
import difflib
import os
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import cache
from typing import Any, Generic, TypeVar

from wheelgate.config import plugins
from wheelgate.config.project import Project, parse_toml
from wheelgate.errors import UsageError, suggestion

T = TypeVar("T")
T_co = TypeVar("T_co", covariant=True)

_VARIABLE_PREFIX = "WHEELGATE_"


@dataclass(frozen=True, eq=False)
class Setting(Generic[T_co]):
    #: Dotted, below `tool.wheelgate`: `wheel.size-limit`.
    key: str
    parse: Callable[[object], T_co]
    #: The value, or a function that derives it from the project.
    default: T_co | Callable[[Project], T_co]
    doc: str

    @property
    def variable(self) -> str:
        return _VARIABLE_PREFIX + self.key.upper().replace(".", "_").replace("-", "_")

    def add_flag(self, parser: argparse.ArgumentParser, flag: str, **options: Any) -> None:
        """Let `flag` override this setting. `options` are argparse's."""
        options.setdefault("help", self.doc.replace("%", "%%"))
        parser.add_argument(flag, dest=f"setting:{self.key}:{flag}", default=None, **options)


@dataclass(frozen=True)
class Given:
    """A value as the user wrote it, and where."""

    value: object
    origin: str


class Settings:
    """Every given value is checked on construction, so a mistake stops any command at once."""

    def __init__(
        self,
        project: Project,
        flags: argparse.Namespace | None = None,
        environ: Mapping[str, str] | None = None,
    ) -> None:
        self.project = project
        self.given = {
            **dict(_from_file(project.table("tool.wheelgate"))),
            **dict(_from_environment(os.environ if environ is None else environ)),
            **dict(_from_flags(flags or argparse.Namespace())),
        }
        self._values = {key: _parse(known()[key], given) for key, given in self.given.items()}

    def __getitem__(self, setting: Setting[T]) -> T:
        if setting.key not in self._values:
            default = setting.default
            self._values[setting.key] = default(self.project) if callable(default) else default
        value: T = self._values[setting.key]
        return value

    def origin(self, setting: Setting[Any]) -> str:
        """The flag, variable or file that gave the value, or `default`."""
        return self.given[setting.key].origin if setting.key in self.given else "default"

    def is_overridden(self, setting: Setting[Any]) -> bool:
        """Whether a flag or an environment variable gave the value."""
        return self.origin(setting).startswith(("-", _VARIABLE_PREFIX))

    def with_values(self, values: Mapping[Setting[Any], object]) -> Settings:
        """A copy in which these settings have these values, which are parsed already."""
        changed = copy.copy(self)
        changed._values = {**self._values, **{each.key: value for each, value in values.items()}}
        return changed


@cache
def known() -> dict[str, Setting[Any]]:
    return {setting.key: setting for setting in plugins.declared("settings", Setting)}


def _parse(setting: Setting[Any], given: Given) -> Any:
    try:
        return setting.parse(given.value)
    except ValueError as error:
        raise UsageError(f"{setting.key} (from {given.origin}): {error}") from None


def _from_file(table: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Given]]:
    for name, value in table.items():
        key = prefix + name
        is_section = any(each.startswith(f"{key}.") for each in known())
        if key in known():
            yield key, Given(value, "pyproject.toml")
        elif is_section and not isinstance(value, dict):
            raise UsageError(f"tool.wheelgate.{key} in pyproject.toml must be a table")
        elif is_section or (isinstance(value, dict) and value and not prefix):
            yield from _from_file(value, f"{key}.")
        else:
            misplaced = [each for each in known() if each.rpartition(".")[2] == name]
            raise UsageError(
                f"unknown setting {key} in [tool.wheelgate] of pyproject.toml",
                hint=suggestion(key, misplaced or known()),
            )


def _from_environment(environ: Mapping[str, str]) -> Iterator[tuple[str, Given]]:
    keys = {setting.variable: key for key, setting in known().items()}
    for variable, text in environ.items():
        if not variable.startswith(_VARIABLE_PREFIX) or not text:
            continue
        if variable in keys:
            is_toml = text.startswith(("[", "{"))
            value = parse_toml(os.fsencode(f"v = {text}"), variable)["v"] if is_toml else text
            yield keys[variable], Given(value, variable)
        elif difflib.get_close_matches(variable, keys, cutoff=0.9):
            # Other variables share the prefix, so only a near miss is taken for a mistake.
            raise UsageError(f"unknown setting {variable}", hint=suggestion(variable, keys))


def _from_flags(flags: argparse.Namespace) -> Iterator[tuple[str, Given]]:
    for destination, value in vars(flags).items():
        if destination.startswith("setting:") and value is not None:
            _, key, flag = destination.split(":")
            yield key, Given(value, flag)
