# SPDX-License-Identifier: Apache-2.0
"""Commands, settings and rules register as entry points, so that wheelgate imports none by name."""

from __future__ import annotations

import sys
from functools import cache
from importlib.metadata import EntryPoint, entry_points
from typing import Any, TypeVar

from wheelgate.errors import UsageError

T = TypeVar("T")


@cache
def load(group: str) -> dict[str, Any]:
    """What each entry point in `wheelgate.<group>` refers to, by name."""
    if sys.version_info >= (3, 10):
        found = entry_points(group=f"wheelgate.{group}")
    else:
        found = entry_points().get(f"wheelgate.{group}", ())
    return {entry.name: _loaded(entry) for entry in found}


def _loaded(entry: EntryPoint) -> Any:
    try:
        return entry.load()
    except Exception as error:
        raise UsageError(
            f"cannot load {entry.value}, an entry point of {entry.group}: {error!r}",
            hint="upgrade or uninstall the package that has it",
        ) from error


def declared(group: str, kind: type[T]) -> list[T]:
    """Every instance of `kind` at the top level of the group's modules, once."""
    values = (value for module in load(group).values() for value in vars(module).values())
    return list({id(value): value for value in values if isinstance(value, kind)}.values())
