# SPDX-License-Identifier: Apache-2.0
"""Commands, settings and rules register as entry points, so that wheelgate imports none by name."""

from __future__ import annotations

import sys
from functools import cache
from importlib.metadata import entry_points
from typing import Any, TypeVar

T = TypeVar("T")


@cache
def load(group: str) -> dict[str, Any]:
    """What each entry point in `wheelgate.<group>` refers to, by name."""
    if sys.version_info >= (3, 10):
        found = entry_points(group=f"wheelgate.{group}")
    else:
        found = entry_points().get(f"wheelgate.{group}", ())
    return {entry.name: entry.load() for entry in found}


def declared(group: str, kind: type[T]) -> list[T]:
    """Every instance of `kind` at the top level of the group's modules, once."""
    values = (value for module in load(group).values() for value in vars(module).values())
    return list({id(value): value for value in values if isinstance(value, kind)}.values())
