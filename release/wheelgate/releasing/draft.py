# SPDX-License-Identifier: Apache-2.0
"""Makes a release's edits in a temporary checkout, where a failure costs the user nothing."""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import islice

from packaging.version import Version

from wheelgate.building import workspace
from wheelgate.building.backend import Backend
from wheelgate.building.settings import TIMEOUT
from wheelgate.config.project import Project
from wheelgate.config.repository import Repository
from wheelgate.config.settings import Settings
from wheelgate.errors import Refusal
from wheelgate.git.runner import Git
from wheelgate.host import process
from wheelgate.releasing.settings import VERSION_FILES
from wheelgate.report.findings import NotChecked, Report
from wheelgate.versions import declared
from wheelgate.versions.bump import bump
from wheelgate.versions.declared import Declared

#: Each costs a question to the backend.
_MOST_CANDIDATES = 8
_NOBODY = {
    f"GIT_{role}_{field}": "wheelgate"
    for role in ("AUTHOR", "COMMITTER")
    for field in ("NAME", "EMAIL")
}


@contextmanager
def draft_of(settings: Settings) -> Iterator[Draft]:
    with workspace.committed_copy(settings.project) as copy:
        workspace.add_needed_files(settings.project, copy)
        yield Draft(settings, copy)


class Draft:
    """A checkout of HEAD, in which the version is set and the changelog is written."""

    def __init__(self, settings: Settings, copy: Project) -> None:
        self._settings = settings
        self.project = copy
        #: Runs at the top of the checkout, which may be above the project.
        self.git = Git(Repository.of(copy).root, _NOBODY)
        self._start = self.git.commit("HEAD")
        #: Where HEAD declares the version, as far as that shows without running anything.
        self.written = declared.find(copy, settings[VERSION_FILES])
        self.not_checked: list[NotChecked] = []
        #: What the build was given from outside the commit, and must not become part of it.
        self._given = set(self.git.paths("ls-files", "-z", "--others"))

    def built_version(self) -> Version | None:
        """Ask the backend which version it would build from the checkout as it is now."""
        project = workspace.with_settings_of(self.project, Project.at(self.project.root))
        try:
            return Backend(project, timeout=self._settings[TIMEOUT]).version()
        except Refusal as failure:
            # A version in [project] binds the backend, so it can stand in, as when offline.
            if "version" not in project.table("project"):
                raise
            reason = f"the backend could not be asked for its version: {failure.message}"
            self.not_checked = [NotChecked("release-tag", reason)]
            return Version(project.table("project")["version"])

    def set_version(self, version: Version, tag: str) -> Report:
        """Edit the files so that the backend builds `version` under `tag`, or else refuse."""
        report = self._bump(self.written, version)
        built = self._version_under(tag)
        if built == version:
            return report
        # The version is computed. Find the place that it comes from by changing each in turn.
        self._revert()
        places = (
            list(islice(declared.candidates(self.project, built), _MOST_CANDIDATES))
            if built
            else []
        )
        for place in places:
            report = self._bump(place, version)
            if self._version_under(tag) == version:
                return report
            self._revert()
        raise Refusal(
            f"the backend would build {built} under the tag {tag}, and not {version}",
            hint="name the file that holds the version in release.version-files, or commit the new "
            "version yourself first; if it comes from git, check release.tag",
            rule="release-tag",
        )

    def run(self, command: Sequence[str]) -> None:
        """Run the project's changelog command, with its ignored files, such as .venv, at hand."""
        original = self._settings.project.root
        absent = set(os.listdir(original)) - set(os.listdir(self.project.root)) - {".git"}
        links = [self.project.root / name for name in absent]
        for link in links:
            link.symlink_to(original / link.name, (original / link.name).is_dir())
        try:
            done = process.run(command, cwd=self.project.root, step="changelog")
        finally:
            for link in links:
                link.unlink(missing_ok=True)
        done.require("the changelog command")

    def changes(self) -> list[str]:
        """The files that differ from HEAD, from the top of the repository."""
        self.git.read("add", "--all")
        options = ["-z", "--cached", "--name-only", "--no-renames"]
        changed = self.git.paths("diff-index", *options, self._start)
        return [name for name in changed if name not in self._given]

    def _bump(self, written: Declared | None, version: Version) -> Report:
        if not written or written.version == version:
            return Report()
        others = bump(self.project, written, version, self._settings[VERSION_FILES])
        return Report(
            notes=[
                f"{path.relative_to(self.project.root)} keeps its __version__, {written.version}; "
                "if that is the project's, name the file in release.version-files"
                for path in others
            ]
        )

    def _version_under(self, tag: str) -> Version | None:
        """What the backend says once the edits are committed and tagged, in the draft alone."""
        self.git.read("add", "--update")
        tree = self.git.text("write-tree")
        commit = self.git.text("commit-tree", "--no-gpg-sign", "-p", self._start, "-m", tag, tree)
        self.git.read("update-ref", "--no-deref", "HEAD", commit)
        unsigned = ["-c", "tag.gpgSign=false", "-c", "tag.forceSignAnnotated=false"]
        self.git.read(*unsigned, "tag", "--annotate", "--message", tag, tag)
        try:
            return self.built_version()
        finally:
            self.git.read("tag", "--delete", tag)
            self.git.read("update-ref", "--no-deref", "HEAD", self._start)

    def _revert(self) -> None:
        self.git.read("read-tree", "--reset", "-u", "--no-recurse-submodules", self._start)
