# SPDX-License-Identifier: Apache-2.0
"""Runs the `check` command on an import that is not yet pushed."""

from __future__ import annotations

import os
import re
import tempfile
from collections.abc import Collection
from pathlib import Path

from wheelgate.git.environment import without_configuration, without_git_variables
from wheelgate.git.runner import Git
from wheelgate.host import console, process
from wheelgate.host.redaction import redact
from wheelgate_ci.sync.history.pair import Pair
from wheelgate_ci.sync.history.refusals import Rejection

_CREDENTIAL = re.compile(
    r"(?i)TOKEN(?!IZ)|PASSWORD|PASSPHRASE|SECRET|CREDENTIAL|_(KEY|PAT)$|^NETRC$|^SSH_(AUTH|ASK)"
    r"|^ACTIONS_|^GITHUB_(ENV|PATH|OUTPUT|STATE|STEP_SUMMARY)$"
)


def run_check(pair: Pair, commit: str) -> None:
    """In a checkout of its own: nothing that the check writes reaches the commit."""
    config = pair.config
    with tempfile.TemporaryDirectory(prefix="wheelgate-check-") as scratch:
        _check_out(pair, commit, Path(scratch))
        with console.progress("running the check"):
            done = process.run(
                config.check,
                step="check",
                cwd=Path(scratch, config.path),
                env=dict.fromkeys(_withheld(config.check_secrets)),
            )
    if not done.ok:
        raise Rejection(
            "check",
            "the internal checks failed",
            detail=done.failure("the command"),
            hint="nothing was pushed; `wheelgate log --job sync` has the whole output",
        )


def _withheld(allowed: Collection[str]) -> list[str]:
    """The variables that hold a credential by their name, or a known secret under any name."""
    suspects = [
        name
        for name, value in os.environ.items()
        if _CREDENTIAL.search(name) or redact(value) != value
    ]
    return [name for name in (*suspects, *without_git_variables()) if name not in allowed]


def _check_out(pair: Pair, commit: str, folder: Path) -> None:
    """A repository with no remote, so that no address with a password is in its configuration."""
    git = Git(folder, without_configuration())
    git.read("init", "--template=")
    alternates = folder / ".git/objects/info/alternates"
    alternates.write_bytes(os.fsencode(pair.internal.folder / "objects"))
    git.read("checkout", "--quiet", "--detach", commit)
