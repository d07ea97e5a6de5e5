# SPDX-License-Identifier: Apache-2.0
"""The settings of `wheelgate release`."""

from __future__ import annotations

from wheelgate.config import values
from wheelgate.config.settings import Setting
from wheelgate.versions.settings import TAG

__all__ = ["BOTS", "BRANCHES", "CHANGELOG", "CHANGELOG_COMMAND", "TAG", "VERSION_FILES"]

BRANCHES = Setting(
    "release.branches",
    values.list_of(values.text),
    ("main", "master", "release/*"),
    "patterns for the branches that releases are made from",
)
CHANGELOG: Setting[str | None] = Setting(
    "release.changelog",
    values.text,
    None,
    "the changelog (Markdown, reST or text); by default the one that exists, else CHANGELOG.md",
)
CHANGELOG_COMMAND: Setting[tuple[str, ...]] = Setting(
    "release.changelog-command",
    values.command,
    (),
    "a command that writes the changelog instead; {version} and {tag} are filled in",
)
VERSION_FILES: Setting[tuple[str, ...]] = Setting(
    "release.version-files",
    values.list_of(values.text),
    (),
    "further files in which `release prepare` replaces the version",
)
BOTS: Setting[tuple[str, ...]] = Setting(
    "release.bots",
    values.list_of(values.text),
    (),
    "patterns for the names or addresses of further bots, which the notes do not thank",
)
