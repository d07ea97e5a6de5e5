# SPDX-License-Identifier: Apache-2.0
"""Which cells the settings describe, and the settings that hold in each of them."""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Sequence

from wheelgate.config.settings import Setting, Settings
from wheelgate.config.targets import ARCHS, PYTHONS, SYSTEMS
from wheelgate.errors import UsageError, suggestion
from wheelgate_ci.testing.cell import DEFAULT_VARIANT, Cell
from wheelgate_ci.testing.settings import (
    ENVIRONMENT,
    EXCLUDE,
    VARIANT_KEYS,
    VARIANTS,
    Exclusion,
)

# Runners and wheels for the other architecture of these systems are scarce.
_USUAL_ARCH = {"macos": "arm64", "windows": "x86_64"}


def settings_of(settings: Settings, variant: str) -> Settings:
    """The settings with a variant's keys laid over those of `tests`. Flags still win.

    `environment` and `exclude` add to what `tests` has. The other keys replace it.
    """
    table = settings[VARIANTS].get(variant, {})
    own = {VARIANT_KEYS[key]: value for key, value in table.items()}
    laid_over = {key: value for key, value in own.items() if not settings.is_overridden(key)}
    if ENVIRONMENT in own:
        laid_over[ENVIRONMENT] = {**settings[ENVIRONMENT], **own[ENVIRONMENT]}
    if EXCLUDE in own:
        laid_over[EXCLUDE] = (*settings[EXCLUDE], *own[EXCLUDE])
    return settings.with_values(laid_over)


def cells(settings: Settings, variants: Sequence[str] = ()) -> list[Cell]:
    """The cells of these variants, or of all, but for the excluded ones. No host changes this."""
    left_out = excluded(settings, variants)
    chosen = [cell for cell in _grid(settings, variants) if cell not in left_out]
    if left_out and not chosen:
        names = ", ".join(map(str, left_out))
        raise UsageError(f"{EXCLUDE.key} leaves out every cell that was asked for: {names}")
    if not chosen:
        raise UsageError(
            f"{', '.join(variants) or 'the matrix'} has no such cell",
            hint="`wheelgate matrix --list` shows the cells",
        )
    return chosen


def excluded(settings: Settings, variants: Sequence[str] = ()) -> dict[Cell, Exclusion]:
    return {
        cell: exclusion
        for cell in _grid(settings, variants)
        for exclusion in settings_of(settings, cell.variant)[EXCLUDE]
        if exclusion.matches(cell)
    }


def _grid(settings: Settings, variants: Sequence[str]) -> Iterator[Cell]:
    known = list(dict.fromkeys([DEFAULT_VARIANT, *settings[VARIANTS]]))
    for name in variants:
        if name not in known:
            raise UsageError(f"there is no variant named {name}", hint=suggestion(name, known))
    for variant in dict.fromkeys(variants or known):
        pythons, systems = (_axis(settings, variant, each) for each in (PYTHONS, SYSTEMS))
        for python, system in itertools.product(pythons, systems):
            for arch in _archs(settings, variant, system):
                yield Cell(python, arch, system, variant)


def _axis(settings: Settings, variant: str, setting: Setting[tuple[str, ...]]) -> Sequence[str]:
    """A variant's own list stands in for the project's, and a flag then chooses from it."""
    own: Sequence[str] | None = settings[VARIANTS].get(variant, {}).get(setting.key)
    if own is None:
        return settings[setting]
    if settings.is_overridden(setting):
        return [each for each in own if each in settings[setting]]
    return own


def _archs(settings: Settings, variant: str, system: str) -> Sequence[str]:
    archs = _axis(settings, variant, ARCHS)
    is_spelled_out = ARCHS.key in settings[VARIANTS].get(variant, {})
    usual = _USUAL_ARCH.get(system)
    return [usual] if usual and usual in archs and not is_spelled_out else archs
