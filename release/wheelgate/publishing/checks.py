# SPDX-License-Identifier: Apache-2.0
"""Checks a release against the project's repository and against the gate's last verdict."""

from __future__ import annotations

from collections.abc import Sequence

from wheelgate.config.settings import Settings
from wheelgate.dist import verdicts
from wheelgate.git.runner import Git
from wheelgate.host import console
from wheelgate.publishing import provenance, rules
from wheelgate.publishing.plan import File, Release
from wheelgate.report.findings import NotChecked, Report
from wheelgate.versions.settings import TAG
from wheelgate.versions.tags import Tags


def check_release(files: Sequence[File], settings: Settings) -> Report:
    git = Git(settings.project.root)
    in_repository = settings.project.exists and git.has_commits
    tags = Tags(git, settings[TAG]).on_head() if in_repository else None
    failed = {file.name: verdicts.failed_rules(file.name, file.sha256) for file in files}
    report = rules.RELEASE.run(Release(files, tags, failed))
    if not in_repository:
        report.not_checked.append(NotChecked("tag-content", "not in a project's git repository"))
    elif not report.ok:
        report.not_checked.append(NotChecked("tag-content", f"{report.errors[0].rule} failed"))
    else:
        report.extend(compare_with_head(files, settings))
    return report


def compare_with_head(files: Sequence[File], settings: Settings) -> Report:
    """`files` are those of one release, of which there is at least one."""
    report = Report()
    with console.progress("comparing the files with HEAD"):
        traced = provenance.trace([file.path for file in files], settings)
    for each in traced:
        report.extend(rules.SOURCE.run(each, each.artifact))
    return report
