# SPDX-License-Identifier: Apache-2.0
"""Remembers which files `verify` has failed, so that `publish` does not upload them.

The record is a small file in the user cache, named by the artifact's name and hash.
"""

from __future__ import annotations

from contextlib import suppress
from pathlib import Path

from wheelgate.dist.artifacts import Artifacts
from wheelgate.dist.identity import sha256
from wheelgate.host.cache import user_cache
from wheelgate.report.findings import Report


def remember(artifacts: Artifacts, report: Report, *, static: bool) -> None:
    """Record each file's errors, in place of those that an earlier run found.

    A static run installs nothing, so it cannot clear what a full run found.
    """
    for file in artifacts.files:
        failed = sorted({error.rule for error in report.errors if error.artifact == file.name})
        # Most files pass and have no record, and then need not be hashed.
        if not failed and not _folder(file.name).exists():
            continue
        digest = sha256(file)
        # A cache that cannot be written must not hide the gate's own report.
        with suppress(OSError):
            for kind in ("static",) if static else ("static", "full"):
                (_folder(file.name) / f"{digest}.{kind}").unlink(missing_ok=True)
            if failed:
                record = _folder(file.name) / f"{digest}.{'static' if static else 'full'}"
                record.parent.mkdir(parents=True, exist_ok=True)
                record.write_text("\n".join(failed), "utf-8")


def failed_rules(filename: str, digest: str) -> list[str]:
    """The rules that these very bytes failed when they were last verified on this machine."""
    records = _folder(filename).glob(f"{digest}.*")
    return sorted({rule for record in records for rule in record.read_text("utf-8").split()})


def _folder(filename: str) -> Path:
    return user_cache() / "failed-artifacts" / filename
