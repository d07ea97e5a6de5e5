# SPDX-License-Identifier: Apache-2.0
"""`wheelgate publish`. It keeps no state: the index itself says what is left to do."""

from __future__ import annotations

import argparse
import tempfile
from collections.abc import Sequence
from pathlib import Path

from wheelgate.building.output import find_built
from wheelgate.config.settings import Settings
from wheelgate.config.values import format_size
from wheelgate.errors import Refusal, UsageError
from wheelgate.gate import static
from wheelgate.gate.settings import SIZE_LIMIT, WHEELS
from wheelgate.git.runner import Git
from wheelgate.host import console
from wheelgate.publishing import plan, rules
from wheelgate.publishing.destination import Destination
from wheelgate.publishing.plan import File, Release
from wheelgate.publishing.settings import INDEX_URL, REPOSITORY, REPOSITORY_URL
from wheelgate.publishing.upload import await_files, compare, upload
from wheelgate.report.findings import ERROR, WARNING, Finding, NotChecked, Report, Table
from wheelgate.versions.settings import TAG
from wheelgate.versions.tags import Tag, Tags


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "dist", nargs="*", metavar="DIST", help="a folder or files; by default the project's dist/"
    )
    REPOSITORY.add_flag(parser, "--repository", metavar="NAME")
    REPOSITORY_URL.add_flag(parser, "--repository-url", metavar="URL")
    INDEX_URL.add_flag(parser, "--index-url", metavar="URL")
    WHEELS.add_flag(parser, "--wheels", metavar="N")
    SIZE_LIMIT.add_flag(parser, "--size-limit", metavar="SIZE")
    parser.add_argument("--dry-run", action="store_true", help="do all but upload")


def run(args: argparse.Namespace, settings: Settings) -> Report:
    given = find_built(args.dist, settings.project)
    destination = Destination(settings, may_prompt=True)
    if destination.is_default and settings[INDEX_URL]:
        raise UsageError(
            "an index is given but no repository, so the files would go to PyPI",
            hint="add --repository-url, or --repository pypi if that is what you mean",
        )
    with tempfile.TemporaryDirectory(prefix="wheelgate-publish-") as folder:
        artifacts = plan.snapshot(given, Path(folder))
        report = static.check(artifacts, settings, for_pypi=destination.is_pypi)
        report.fields.update(repository=destination.url, dry_run=args.dry_run, files=[])
        if report.ok:
            files = plan.in_upload_order(artifacts)
            report.extend(rules.RELEASE.run(Release(files, _head_tags(settings))))
        if report.ok:
            _Publication(destination, files, report).run(args.dry_run)
        else:
            report.not_checked.append(NotChecked("index-conflict", "the files are not fit"))
            report.notes.append("nothing was uploaded")
    return report


def _head_tags(settings: Settings) -> list[Tag] | None:
    git = Git(settings.project.root)
    in_repository = settings.project.exists and git.has_commits
    return Tags(git, settings[TAG]).on_head() if in_repository else None


class _Publication:
    """Takes sound files to the index, and reports how far each one got."""

    def __init__(self, destination: Destination, files: Sequence[File], report: Report) -> None:
        self._destination = destination
        self._files = files
        self._report = report
        self._states = {file.name: "not uploaded" for file in files}

    def run(self, dry_run: bool) -> None:
        try:
            self._publish(dry_run)
        except Refusal as stop:
            self._report.findings.append(Finding(stop.rule, ERROR, stop.message, hint=stop.hint))
        rows = [[file.name, self._states[file.name], file.sha256] for file in self._files]
        self._report.tables.append(Table(["file", "state", "sha256"], rows))
        self._report.fields["files"] = [dict(zip(["name", "state", "sha256"], r)) for r in rows]

    def _publish(self, dry_run: bool) -> None:
        packages = {file.name: self._destination.read(file.path) for file in self._files}
        missing = self._compare()
        if not self._report.ok or not missing:
            return
        if dry_run:
            self._rehearse(missing)
            return
        if self._destination.login_failure:
            raise self._destination.login_failure
        for number, file in enumerate(missing, 1):
            size = format_size(file.path.stat().st_size)
            console.say(f"uploading {file.name} ({size}), {number} of {len(missing)}")
            self._states[file.name] = "upload failed"
            upload(self._destination, file, packages[file.name])
            self._states[file.name] = "unconfirmed"
        self._confirm(missing)

    def _compare(self) -> list[File]:
        index = self._destination.index
        with console.progress(f"comparing with {index.url}"):
            comparison = compare(index, self._files)
        self._report.extend(rules.BEFORE.run(comparison))
        for file in self._files:
            if file.name in comparison.hashes:
                same = comparison.hashes[file.name] == file.sha256
                self._states[file.name] = "skipped" if same else "conflict"
        return comparison.missing

    def _rehearse(self, missing: Sequence[File]) -> None:
        self._states.update((file.name, "would upload") for file in missing)
        self._report.not_checked.append(NotChecked("upload", "this is a dry run"))
        if failure := self._destination.login_failure:
            warning = Finding(failure.rule, WARNING, failure.message, hint=failure.hint)
            self._report.findings.append(warning)

    def _confirm(self, uploaded: Sequence[File]) -> None:
        with console.progress("waiting for the index to list each file"):
            comparison = await_files(self._destination.index, self._files)
        self._report.extend(rules.AFTER.run(comparison))
        for file in uploaded:
            if comparison.hashes.get(file.name) == file.sha256:
                self._states[file.name] = "uploaded"
