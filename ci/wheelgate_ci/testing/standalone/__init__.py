# SPDX-License-Identifier: Apache-2.0
"""Files that are copied into a project's environment, where wheelgate itself must not be.

They import nothing of ours, and run on Python 3.7 and later, with pytest 6.2 and later.
"""

from __future__ import annotations

import shutil
from pathlib import Path

GUARD = "_wheelgate_guard"
PLUGIN = "_wheelgate_pytest"


def copy(module: str, folder: Path) -> None:
    shutil.copy2(Path(__file__).with_name(f"{module}.py"), folder)
