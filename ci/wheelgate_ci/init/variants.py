# SPDX-License-Identifier: Apache-2.0
"""Sorts a project's test runs into the settings of `tests`, and variants for those that differ."""

from __future__ import annotations

import re
import shlex
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import fields
from typing import Any, TypeVar

from wheelgate_ci.init.existing import pythons
from wheelgate_ci.init.existing.runs import Recipe, Run

T = TypeVar("T", bound=Hashable)
Table = dict[str, Any]

_USUAL_LABELS = ("", "default", "test", "tests", "unit", "pytest")


def default_recipe(runs: Sequence[Run]) -> Recipe:
    """That of the runs without a special label. If each has one, it is what most of them share."""
    usual = [run.recipe for run in runs if run.label in _USUAL_LABELS]
    by_label = list({run.label: run.recipe for run in runs}.values())
    if usual or len(by_label) < 2:
        return _commonest(usual or by_label or [Recipe()])

    def shared(lists: Iterable[Iterable[T]]) -> tuple[T, ...]:
        counts = Counter(item for each in lists for item in dict.fromkeys(each))
        return tuple(item for item, count in counts.items() if count > len(by_label) / 2)

    # Where the runs ask for different versions of a package, the default takes the newest.
    lines = {_package(line): line for line in shared(each.with_ for each in by_label)}
    packages = shared(map(_package, each.with_) for each in by_label)
    return Recipe(
        _commonest([each.command for each in by_label]),
        shared(each.groups for each in by_label),
        shared(each.extras for each in by_label),
        shared(each.requirements for each in by_label),
        tuple(lines.get(package, package) for package in packages),
        shared(each.environment for each in by_label),
    )


def _commonest(items: Sequence[T]) -> T:
    return Counter(items).most_common(1)[0][0]


def _package(line: str) -> str:
    return re.sub(r"^([\w.-]+) *[<>=!~].*", r"\1", line).lower()


def differences(recipe: Recipe, base: Recipe) -> Table:
    """The settings that turn `base` into `recipe`."""
    table: Table = {}
    for field in fields(Recipe):
        value = getattr(recipe, field.name)
        if value != getattr(base, field.name):
            table[field.name.rstrip("_")] = list(value) if isinstance(value, tuple) else value
    if "command" in table:
        table["command"] = shlex.join(recipe.command)
    if "environment" in table:
        table["environment"] = dict(recipe.environment)
    if table.get("resolution") == "":
        table["resolution"] = "highest"
    return table


def tables(
    runs: Sequence[Run], default: Recipe, all_pythons: Sequence[str], all_systems: Sequence[str]
) -> dict[str, Table]:
    """A variant for each recipe but the default, on the Pythons and systems that have it today."""
    grouped = defaultdict(list)
    for run in runs:
        if run.recipe != default and run.python in (None, *all_pythons):
            grouped[run.recipe].append(run)
    labels = Counter(group[0].label for group in grouped.values())
    variants: dict[str, Table] = {}
    for recipe, group in grouped.items():
        table = differences(recipe, default)
        chosen = pythons.in_order(run.python for run in group if run.python)
        if chosen and chosen != list(all_pythons):
            table["pythons"] = chosen
        systems = [each for each in all_systems if any(run.system == each for run in group)]
        if systems and systems != list(all_systems):
            table["systems"] = systems
        label = group[0].label
        if label in _USUAL_LABELS or labels[label] > 1:
            python = chosen[0].replace(".", "") if chosen else "more"
            label += f"-py{python}" if python[0].isdigit() else f"-{python}"
        variants[_unused_name(label, variants)] = table
    return variants


def _unused_name(label: str, taken: Iterable[str]) -> str:
    stem = re.sub(r"[^a-z0-9_]+", "-", label.lower().replace(".", "")).strip("-_") or "more"
    names = (stem, *(f"{stem}-{number}" for number in range(2, len(list(taken)) + 3)))
    return next(name for name in names if name not in taken)
