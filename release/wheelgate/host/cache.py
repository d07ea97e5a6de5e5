# SPDX-License-Identifier: Apache-2.0
"""The user cache: what wheelgate keeps between runs, outside every project."""

from __future__ import annotations

import hashlib
import os
from pathlib import Path

from platformdirs import user_cache_path

from wheelgate.config.project import Project


def user_cache() -> Path:
    """The folder that holds interpreters, environments, mirrors and logs."""
    chosen = os.environ.get("WHEELGATE_CACHE_DIR")
    return Path(chosen).absolute() if chosen else user_cache_path("wheelgate")


def project_cache(project: Project) -> Path:
    """A project's own folder in the user cache. It may not exist yet."""
    digest = hashlib.sha256(os.fsencode(project.root)).hexdigest()[:12]
    return user_cache() / "projects" / f"{project.root.name}-{digest}"


def log_folder(project: Project) -> Path:
    return project_cache(project) / "log"
