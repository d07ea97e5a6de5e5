# SPDX-License-Identifier: Apache-2.0
"""`wheelgate release check`: says before the build what would stop `publish` after it."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from pathlib import PurePosixPath

from wheelgate.building.ignored import is_left_by_tools
from wheelgate.config.settings import Settings
from wheelgate.dist.artifacts import Artifacts, default_folder
from wheelgate.dist.identity import identify
from wheelgate.dist.ownership import Owner
from wheelgate.errors import Refusal
from wheelgate.git.runner import Git
from wheelgate.publishing import checks, plan
from wheelgate.releasing import branches
from wheelgate.releasing.draft import draft_of
from wheelgate.releasing.settings import BRANCHES
from wheelgate.report.findings import WARNING, NotChecked, Report
from wheelgate.versions.tags import Tag, Tags

_SHOWN_FILES = 10


def check(settings: Settings, tags: Tags) -> Report:
    tag = tags.current()
    branch = branches.holding(tags.git, tag, settings[BRANCHES])
    report = Report(
        notes=[f"{tag.name} lies on {branch}"],
        fields={"tag": tag.name, "version": str(tag.version), "branch": branch},
    )
    require_clean(settings, f"the working tree differs from {tag.name}", ".")
    report.not_checked += _require_version(settings, tag)
    report.extend(_compare_earlier_build(settings, tag))
    return report


def require_clean(settings: Settings, cause: str, *paths: str) -> None:
    """Refuse uncommitted edits and untracked files, other than what no build would take."""
    git = Git(settings.project.root)
    top = (git.root / git.text("rev-parse", "--show-cdup")).resolve()
    options = ["-z", "--no-renames", "--untracked-files=normal", "--ignore-submodules=none"]
    output = default_folder(settings.project)

    def is_source(name: str) -> bool:
        folders = [top / name, *(top / each for each in PurePosixPath(name).parents if each.name)]
        return not any(folder == output or is_left_by_tools(folder) for folder in folders)

    listed = git.paths("--no-optional-locks", "status", "--porcelain", *options, "--", *paths)
    changed = [line for line in listed if not line.startswith("??") or is_source(line[3:])]
    if len(changed) > _SHOWN_FILES:
        changed[_SHOWN_FILES:] = [f"and {len(changed) - _SHOWN_FILES} more"]
    if changed:
        hint = "commit, ignore or remove these first"
        raise Refusal("\n".join([f"{cause}:", *changed]), hint=hint, rule="dirty-tree")


def _require_version(settings: Settings, tag: Tag) -> Sequence[NotChecked]:
    with draft_of(settings) as draft:
        version = draft.built_version()
    if version != tag.version:
        written = draft.written
        agrees = written and written.version == version
        source = f"{written.path.name} declares" if written and agrees else "the backend builds"
        raise Refusal(
            f"HEAD is tagged {tag.name}, but {source} {version}",
            hint="delete the tag, and make the release with `wheelgate release prepare`",
            rule="release-tag",
        )
    return draft.not_checked


def _compare_earlier_build(settings: Settings, tag: Tag) -> Report:
    """Warn of files in dist/ that have the tag's version, but not its content."""
    folder, owner = default_folder(settings.project), Owner.of(settings)
    files = [
        file
        for file in Artifacts.find([folder] if folder.is_dir() else []).files
        if owner.owns(file.name) and (found := identify(file.name)) and found.version == tag.version
    ]
    if not files:
        return Report()
    # The gate is slow to import, and most runs have no earlier build.
    from wheelgate.gate import static

    artifacts = Artifacts.find(files)
    # Only the gate knows which files are safe to open. It has its say later.
    if any(error.artifact for error in static.check(artifacts, settings).errors):
        return Report()
    compared = checks.compare_with_head(plan.in_upload_order(artifacts), settings)
    # The next build replaces them, so they need not stop a release.
    return Report([replace(finding, severity=WARNING) for finding in compared.errors])
