# SPDX-License-Identifier: Apache-2.0
"""Removes what nothing has used for a month from the user cache, which would only grow."""

from __future__ import annotations

import os
import shutil
import time
from contextlib import suppress
from pathlib import Path

from filelock import FileLock

from wheelgate.host.cache import user_cache

_DAY = 24 * 3600
_UNUSED_SECONDS = 30 * _DAY
# The job log and sync's mirrors are in the cache too, and are not ours to remove.
_PRUNED = ("interpreters/*", "projects/*/environments/*", "projects/*/wheels/*")


def mark_used(folder: Path) -> None:
    """Keep a folder of the cache for another month."""
    # A cache that is shared between users may be read-only.
    with suppress(OSError):
        os.utime(folder)


def prune() -> None:
    """Remove the unused interpreters, environments and wheels. It looks at most once a day."""
    stamp = user_cache() / "pruned"
    with suppress(OSError):
        if stamp.exists() and _age(stamp) < _DAY:
            return
        stamp.touch()
        for pattern in _PRUNED:
            for folder in list(user_cache().glob(pattern)):
                _remove_if_unused(folder)


def _remove_if_unused(folder: Path) -> None:
    # Timeout is an OSError: whoever holds the lock is using the folder.
    with suppress(OSError):
        if folder.is_dir() and _age(folder) > _UNUSED_SECONDS:
            with FileLock(f"{folder}.lock", timeout=0):
                # Renamed first, so that an interrupted removal leaves nothing that looks whole.
                shutil.rmtree(folder.rename(folder.with_name(f"unused-{folder.name}")))


def _age(path: Path) -> float:
    return time.time() - path.stat().st_mtime
