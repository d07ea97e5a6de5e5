# SPDX-License-Identifier: Apache-2.0
"""Finds out, by content, whether a release's files were built from HEAD.

Each member of an artifact is first compared with the commit's files, which runs nothing. Only if
that leaves a doubt is the commit built again, to learn what its backend generates or leaves out.
"""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from wheelgate.building import workspace
from wheelgate.config.settings import Settings
from wheelgate.errors import Refusal
from wheelgate.git.runner import Git
from wheelgate.publishing.contents import Contents, Member
from wheelgate.publishing.source import Source


@dataclass
class Provenance:
    """How one artifact differs from the commit. The lists hold paths in the artifact."""

    artifact: str
    #: With other content than the commit has.
    changed: list[str] = field(default_factory=list)
    #: Neither in the commit, nor made by building it.
    added: list[str] = field(default_factory=list)
    #: In a build of the commit, but not in the artifact.
    missing: list[str] = field(default_factory=list)
    #: The parts of the metadata in which it differs from a build of the commit.
    metadata: list[str] = field(default_factory=list)
    #: Made by building the commit, but with other content.
    unreproduced: list[str] = field(default_factory=list)
    #: Accepted, though there is nothing to compare them with.
    ignored: list[str] = field(default_factory=list)
    compiled: list[str] = field(default_factory=list)
    #: Those of the ignored ones that lie in the user's tree, and that the project does not name.
    private: list[str] = field(default_factory=list)
    #: Why the commit could not be built again, where that was needed.
    build_failure: str = ""


def trace(files: Sequence[Path], settings: Settings) -> list[Provenance]:
    """Compare each file of one release with HEAD of the project's repository."""
    contents = {file.name: Contents.read(file) for file in files}
    sdist = next((each for each in contents.values() if not each.wheel), None)
    release = next(iter(contents.values())).metadata
    with workspace.committed_copy(settings.project) as copy, workspace.scratch_folder() as out:
        source = Source(settings, copy, release, out)
        traced = [_Comparison(name, each, sdist, source).run() for name, each in contents.items()]
        if any(each.added for each in traced):
            # The files may be a submodule's, which only has to be checked out.
            workspace.require_submodules(Git(copy.root))
    return traced


class _Comparison:
    def __init__(
        self, name: str, artifact: Contents, sdist: Contents | None, source: Source
    ) -> None:
        self._artifact = artifact
        #: The release's own sdist, which is compared with the commit too.
        self._sdist = sdist
        self._source = source
        self._result = Provenance(name)
        #: For each top-level name in the artifact, the folders of the commit that it was found in.
        self._homes: dict[str, Counter[str]] = defaultdict(Counter)

    def run(self) -> Provenance:
        doubtful = self._without_ignored(self._unmatched())
        lacking = self._lacking()
        vouched_for = self._sdist and not self._artifact.metadata_differences(self._sdist)
        try:
            if self._artifact.is_native and (doubtful or not vouched_for):
                # Compiling takes long, and the sdist often explains everything.
                sdist = self._source.rebuilt("sdist")
                doubtful = {k: m for k, m in doubtful.items() if not _is_taken_from(sdist, m)}
                vouched_for = vouched_for or not self._artifact.metadata_differences(sdist)
            if doubtful or lacking or not vouched_for:
                kind = "wheel" if self._artifact.wheel else "sdist"
                self._settle(doubtful, lacking, self._source.rebuilt(kind))
        except Refusal as failure:
            self._result.build_failure = failure.message
            for member in doubtful.values():
                self._refuse(member)
        return self._result

    def _places(self, member: Member) -> list[str]:
        """The commit's files that the member may be a copy of."""
        if self._artifact.wheel:
            return self._source.ending_in(member.path)
        return [member.path] if member.path in self._source.paths else []

    def _unmatched(self) -> dict[str, Member]:
        """The members that are neither the commit's own files nor compiled."""
        unmatched = {}
        for key, member in self._artifact.members.items():
            places = self._places(member)
            if found := self._source.find(member, places):
                self._homes[key.partition("/")[0]][found.removesuffix(member.path)] += 1
            # auditwheel and its like also patch the libraries that a repository tracks.
            elif member.is_compiled and (self._artifact.is_native or not places):
                self._result.compiled.append(member.path)
            else:
                unmatched[key] = member
        return unmatched

    def _home(self, key: str) -> str:
        """The commit's folder that holds a member's top-level package, such as `src/`."""
        modules = [homes for top, homes in self._homes.items() if not top.startswith(".")]
        homes = self._homes.get(key.partition("/")[0]) or sum(modules, Counter())
        return homes.most_common(1)[0][0] if homes else ""

    def _without_ignored(self, members: dict[str, Member]) -> dict[str, Member]:
        absent = {self._home(k) + m.path: k for k, m in members.items() if not self._places(m)}
        paths = self._source.ignored(absent) if absent else set()
        ignored = {absent[path] for path in paths}
        self._result.ignored = sorted(members[key].path for key in ignored)
        self._result.private = sorted(filter(self._source.is_private, paths))
        return {key: member for key, member in members.items() if key not in ignored}

    def _lacking(self) -> list[str]:
        """The commit's files that the artifact lacks, in folders from which it takes modules."""
        members = self._artifact.members
        tops = {key.partition("/")[0] for key in members if key.endswith(".py") and "/" in key}
        lacking = []
        for top in sorted(tops):
            home = self._home(top)
            inside = (path for path in self._source.paths if path.startswith(f"{home}{top}/"))
            for path in inside:
                # A native wheel's sources are not worth a compilation, nor what its sdist has.
                is_settled = self._artifact.is_native and (
                    not path.endswith(".py") or (self._sdist and path in self._sdist.members)
                )
                if path.removeprefix(home) not in members and not is_settled:
                    lacking.append(path.removeprefix(home))
        return sorted(lacking)

    def _settle(self, doubtful: dict[str, Member], lacking: list[str], rebuilt: Contents) -> None:
        for key, member in doubtful.items():
            made = rebuilt.members.get(key)
            if made is None:
                self._refuse(member)
            elif made.digest == member.digest:
                continue
            # The backend may have taken the file from a folder of another name.
            elif self._places(member) or self._source.find(made, self._source.paths):
                self._result.changed.append(member.path)
            else:
                self._result.unreproduced.append(member.path)
        self._result.missing = [path for path in lacking if path in rebuilt.members]
        self._result.metadata = self._artifact.metadata_differences(rebuilt)

    def _refuse(self, member: Member) -> None:
        (self._result.changed if self._places(member) else self._result.added).append(member.path)


def _is_taken_from(sdist: Contents, member: Member) -> bool:
    same = (each for each in sdist.members.values() if each.digest == member.digest)
    return any(f"/{each.path}".endswith(f"/{member.path}") for each in same)
