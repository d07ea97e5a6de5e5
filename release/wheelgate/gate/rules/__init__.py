# SPDX-License-Identifier: Apache-2.0
"""Every rule of the gate. Importing a module adds its rules to their set."""

from wheelgate.gate.rules import release, sdist  # noqa: F401
from wheelgate.gate.rules.code import dependencies, entry_points, imports, language, version  # noqa: F401
from wheelgate.gate.rules.comparisons import changes, checkout, losses  # noqa: F401
from wheelgate.gate.rules.installed import importing, installing  # noqa: F401
from wheelgate.gate.rules.native import binaries, libraries, loading, search_paths, stable_abi  # noqa: F401
from wheelgate.gate.rules.sets import (
    BASELINE,
    BASELINE_FILES,
    CHECKOUT,
    CODE,
    IGNORES,
    INSTALL,
    REBUILD,
    RELEASE,
    SDIST,
    WHEEL,
)
from wheelgate.gate.rules.wheel import archive, contents, files, metadata, record, tags  # noqa: F401

__all__ = [
    "BASELINE",
    "BASELINE_FILES",
    "CHECKOUT",
    "CODE",
    "IGNORES",
    "INSTALL",
    "REBUILD",
    "RELEASE",
    "SDIST",
    "WHEEL",
]
