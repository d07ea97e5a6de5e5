# SPDX-License-Identifier: Apache-2.0
"""Resolves each of a wheel's extras with its requirements. Nothing is installed."""

from __future__ import annotations

from concurrent.futures import ThreadPoolExecutor

from wheelgate.dist.metadata import Metadata, extras_of
from wheelgate.gate.trials.installer import ONLY_WHEELS, Installer

_SIDE_BY_SIDE = 4


def resolvable(metadata: Metadata) -> list[str]:
    """The extras that require something."""
    return sorted({name for each in metadata.requirements for name in extras_of(each)})


def unresolved(metadata: Metadata, installer: Installer) -> dict[str, str]:
    """What uv said of each extra that it could not resolve."""
    extras = resolvable(metadata)
    # Most often all resolve together and from wheels alone, which proves that each one does.
    together = [installer.requirement(extras)]
    if not extras or installer.resolve(together, *ONLY_WHEELS, step="resolve all extras").ok:
        return {}

    def failure(extra: str) -> str:
        done = installer.resolve([installer.requirement([extra])], step=f"resolve [{extra}]")
        return "" if done.ok else done.output.strip() or f"uv {done.outcome}"

    with ThreadPoolExecutor(_SIDE_BY_SIDE) as pool:
        return {name: said for name, said in zip(extras, pool.map(failure, extras)) if said}
