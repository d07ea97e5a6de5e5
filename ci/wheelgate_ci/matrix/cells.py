# SPDX-License-Identifier: Apache-2.0
"""Which cells this host runs, and the interpreter of each."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from wheelgate.config.settings import Settings
from wheelgate.config.targets import SYSTEMS, PythonName
from wheelgate.errors import Refusal, UsageError
from wheelgate.host import fetching, interpreters
from wheelgate.host.interpreters import Interpreter
from wheelgate_ci.testing import variants
from wheelgate_ci.testing.cell import Cell
from wheelgate_ci.testing.settings import EXCLUDE, FETCH, JOBS

T = TypeVar("T")


def here(settings: Settings, names: Sequence[str]) -> tuple[list[Cell], dict[Cell, str]]:
    """The cells that this host runs, and the reason why it runs none of the others."""
    host, described = interpreters.host_system(), variants.cells(settings, names)
    own = [cell for cell in described if cell.system == host]
    if not own and not settings.is_overridden(SYSTEMS):
        # A project that CI tests on Linux alone can still be tried on a Mac.
        widened = variants.cells(settings.with_values({SYSTEMS: (host,)}), names)
        own = [cell for cell in widened if cell.system == host]
    if not own:
        systems = " and ".join(dict.fromkeys(cell.system for cell in described))
        raise UsageError(f"these cells run on {systems}, and this machine runs {host}")
    not_run = {cell: f"needs a {cell.system} machine" for cell in described if cell not in own}
    for cell, exclusion in variants.excluded(settings, names).items():
        not_run[cell] = exclusion.reason or f"left out by {EXCLUDE.key}"
    return own, not_run


def side_by_side(
    settings: Settings, chosen: Sequence[Cell], work: Callable[[Cell], T]
) -> dict[Cell, T]:
    jobs = min(variants.settings_of(settings, cell.variant)[JOBS] for cell in chosen)
    with ThreadPoolExecutor(jobs) as pool:
        return dict(zip(chosen, pool.map(work, chosen)))


def obtain_interpreters(
    settings: Settings, chosen: Sequence[Cell]
) -> dict[Cell, Interpreter | Refusal]:
    """Each cell's Python, or why there is none. One that variants share is fetched once."""

    def obtain(cell: Cell) -> Interpreter | Refusal:
        fetch = variants.settings_of(settings, cell.variant)[FETCH]
        try:
            return fetching.obtain(cell.python, cell.arch, fetch=fetch)
        except Refusal as refusal:
            return refusal

    first = {(cell.python, cell.arch): cell for cell in reversed(chosen)}
    found = side_by_side(settings, list(first.values()), obtain)
    return {cell: found[first[cell.python, cell.arch]] for cell in chosen}


def builder(available: Iterable[Interpreter]) -> Interpreter:
    """The newest native cell's Python, since the project may not support the one that runs us."""
    native = [each for each in available if not each.is_foreign]
    return max(native, key=lambda each: preference(each.name), default=interpreters.current())


def preference(python: str) -> tuple[bool, bool, int]:
    """Sorts the newest ordinary CPython last."""
    name = PythonName.parse(python)
    return name.implementation == "cpython", not name.free_threaded, name.minor
