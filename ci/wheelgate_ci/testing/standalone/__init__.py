# SPDX-License-Identifier: Apache-2.0
"""Files that are copied into a project's environment, where wheelgate itself must not be.

They import nothing of ours, and run on Python 3.7 and later, with pytest 6.2 and later.
"""

from __future__ import annotations

import shutil
from pathlib import Path

COVERAGE = "_wheelgate_coverage"
GUARD = "_wheelgate_guard"
PLUGIN = "_wheelgate_pytest"
UNITTEST = "_wheelgate_unittest"


def path(module: str) -> Path:
    return Path(__file__).with_name(f"{module}.py")


def copy(module: str, folder: Path) -> None:
    shutil.copy2(path(module), folder)
