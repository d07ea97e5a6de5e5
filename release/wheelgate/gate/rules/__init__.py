# SPDX-License-Identifier: Apache-2.0
"""Every rule of the gate. Importing a module adds its rules to their set."""

from wheelgate.gate.rules import (  # noqa: F401
    archive,
    baseline,
    binaries,
    contents,
    imports,
    install,
    language,
    libraries,
    metadata,
    record,
    release,
    sdist,
    tags,
)
from wheelgate.gate.rules.sets import (
    BASELINE,
    CODE,
    IGNORES,
    INSTALL,
    REBUILD,
    RELEASE,
    SDIST,
    WHEEL,
)

__all__ = ["BASELINE", "CODE", "IGNORES", "INSTALL", "REBUILD", "RELEASE", "SDIST", "WHEEL"]
