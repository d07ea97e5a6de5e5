# SPDX-License-Identifier: Apache-2.0
"""What a job must fetch beside the commit itself, since `actions/checkout` does only if told."""

from __future__ import annotations

import re

from wheelgate.config.repository import Repository
from wheelgate.git.runner import Git

_LFS_PATTERN = re.compile(rb"^[ \t]*[^#\s].*\sfilter=lfs(\s|$)", re.MULTILINE)


def uses_lfs(repository: Repository) -> bool:
    git, names = Git(repository.root), [".gitattributes"]
    if git.is_repository:
        listed = ["ls-files", "-z", "--cached", "--others", "--exclude-standard"]
        names = git.paths(*listed, "--", ":(glob)**/.gitattributes")
    files = (repository.root / name for name in names)
    return any(file.is_file() and _LFS_PATTERN.search(file.read_bytes()) for file in files)


def has_submodules(repository: Repository) -> bool:
    file = repository.root / ".gitmodules"
    return file.is_file() and b"[submodule" in file.read_bytes().lower()
