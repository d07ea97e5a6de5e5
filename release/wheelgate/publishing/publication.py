# SPDX-License-Identifier: Apache-2.0
"""Takes files that have passed the checks to the index, and reports how far each one got."""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from wheelgate.config.values import format_size
from wheelgate.errors import Refusal
from wheelgate.host import console
from wheelgate.publishing import rules
from wheelgate.publishing.destination import Destination
from wheelgate.publishing.plan import File
from wheelgate.publishing.upload import await_files, compare, upload
from wheelgate.report.findings import ERROR, WARNING, Finding, NotChecked, Report, Table


class Publication:
    def __init__(self, destination: Destination, files: Sequence[File], report: Report) -> None:
        self._destination = destination
        self._files = files
        self._report = report
        self._states = {file.name: "not uploaded" for file in files}

    def publish(self, *, dry_run: bool) -> None:
        """Upload the files that the index lacks, unless it has other bytes for any of them."""
        with self._reporting():
            twine = self._destination.twine
            packages = {file.name: twine.read(file.path) for file in self._files}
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
            self._await(missing, "uploaded")

    def confirm(self) -> None:
        """Wait until the index lists the files, which something else has uploaded."""
        with self._reporting():
            self._states = dict.fromkeys(self._states, "unconfirmed")
            self._await(self._files, "confirmed")

    @contextmanager
    def _reporting(self) -> Iterator[None]:
        """Add each file's state to the report, even if a refusal ends the work."""
        try:
            yield
        except Refusal as stop:
            self._report.findings.append(Finding(stop.rule, ERROR, stop.message, hint=stop.hint))
        rows = [[file.name, self._states[file.name], file.sha256] for file in self._files]
        self._report.tables.append(Table(["file", "state", "sha256"], rows))
        self._report.fields["files"] = [dict(zip(["name", "state", "sha256"], r)) for r in rows]

    def _compare(self) -> list[File]:
        """Returns the files that the index lacks."""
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
        if os.environ.get("GITHUB_ACTIONS") == "true":
            reason = "in a workflow, only the job that uploads has them"
            self._report.not_checked.append(NotChecked("credentials", reason))
        elif failure := self._destination.login_failure:
            warning = Finding(failure.rule, WARNING, failure.message, hint=failure.hint)
            self._report.findings.append(warning)

    def _await(self, expected: Sequence[File], state_once_listed: str) -> None:
        with console.progress("waiting for the index to list each file"):
            comparison = await_files(self._destination.index, self._files, self._destination.lag)
        self._report.extend(rules.AFTER.run(comparison))
        for file in expected:
            if comparison.hashes.get(file.name) == file.sha256:
                self._states[file.name] = state_once_listed
