# SPDX-License-Identifier: Apache-2.0
"""`wheelgate release prepare`: the version, the changelog, a commit and a tag, or none of them."""

from __future__ import annotations

import re
import shlex
from datetime import datetime, timezone

from packaging.version import Version

from wheelgate.building.workspace import scratch_folder
from wheelgate.config.repository import Repository
from wheelgate.config.settings import Settings
from wheelgate.errors import Refusal, UsageError
from wheelgate.git.runner import Git
from wheelgate.host import console
from wheelgate.releasing import branches, history, notes
from wheelgate.releasing.changelog.document import Changelog, locate
from wheelgate.releasing.check import require_clean
from wheelgate.releasing.draft import Draft, draft_of
from wheelgate.releasing.settings import BOTS, BRANCHES, CHANGELOG, CHANGELOG_COMMAND
from wheelgate.releasing.transaction import Transaction, locked
from wheelgate.report.findings import Report
from wheelgate.versions import literals
from wheelgate.versions.declared import Declared
from wheelgate.versions.tags import Tags

_DIFF_HEADER = re.compile(r"(?m)^(diff --git|index|new file mode|deleted file mode) .*\n")


def prepare(settings: Settings, tags: Tags, wanted: str, *, make_tag: bool) -> Report:
    version, tag = _parse(wanted), None
    git = Git(Repository.of(settings.project.require()).root)
    with locked(git):
        require_clean(settings, "the working tree is dirty")
        branch, start = branches.current(git), git.commit("HEAD")
        if make_tag:
            branches.require_release_branch(branch, settings[BRANCHES])
            tag = tags.name(version)
        git.require_history("earlier releases may be missing from it")
        with draft_of(settings) as draft, scratch_folder() as scratch:
            _require_rise(version, draft.written, tags)
            report = draft.set_version(version, tags.name(version))
            report.not_checked += draft.not_checked
            _update_changelog(settings, tags, draft, version)
            commit = Transaction(git, branch, start, scratch).apply(
                draft.git.root, draft.changes(), history.release_subject(version), tag
            )

    if tag:
        next_step = "to release: " + shlex.join(["git", "push", "--atomic", "origin", branch, tag])
    else:
        next_step = f"once this is merged, tag it there with: wheelgate release prepare {version}"
    diff = _DIFF_HEADER.sub("", git.text("diff-tree", "-r", "-U0", "--no-prefix", start, commit))
    report.notes[:0] = [diff] if diff else []
    report.notes.append(
        f"{version} is prepared as {commit[:12]} on {branch}; nothing is pushed\n{next_step}"
    )
    report.fields.update(version=str(version), tag=tag, commit=commit, diff=diff)
    return report


def _parse(wanted: str) -> Version:
    version = literals.parse(wanted)
    if version is None:
        raise UsageError(f"{wanted!r} is not a version", hint="write it like 1.4.0 or 2.0rc1")
    if version.local:
        raise UsageError(
            f"{version} is a local version, which PyPI refuses", hint="drop the + part"
        )
    return version


def _require_rise(version: Version, written: Declared | None, tags: Tags) -> None:
    """An untagged version may be declared already: a first release, or a merged pull request."""
    # Releases on other branches do not count, or 1.4.1 could not follow 2.0.
    taken = [tag for tag in tags.all() if tag.version == version]
    last = taken[0] if taken else tags.last(tags.behind_head())
    if last and version <= last.version:
        above = f"{last.version}, which is tagged {last.name}"
    elif written and version < written.version:
        above = f"{written.version}, which {written.path.name} declares"
    else:
        return
    raise Refusal(
        f"{version} does not rise above {above}", hint="choose a higher one", rule="version-order"
    )


def _update_changelog(settings: Settings, tags: Tags, draft: Draft, version: Version) -> None:
    previous = history.previous_release(tags, version)
    commits = history.commits_since(tags.git, previous.ref if previous else None)
    if command := settings[CHANGELOG_COMMAND]:
        # After a release pull request the command has run, and has used up its fragments.
        if version not in map(history.version_released_by, commits):
            words = [word.replace("{version}", str(version)) for word in command]
            draft.run([word.replace("{tag}", tags.name(version)) for word in words])
        return
    for tool in {"towncrier", "scriv"} & settings.project.table("tool").keys():
        console.say(f"to have {tool} write the changelog instead, set release.changelog-command")
    path = locate(draft.project.root, settings[CHANGELOG])
    if not path.resolve().is_relative_to(draft.git.root):
        raise UsageError(
            f"the changelog {settings[CHANGELOG] or path.name} is outside the repository"
        )
    changelog = Changelog(path, {tag.version for tag in tags.behind_head()})
    if not changelog.has_section(version):
        today = datetime.now(timezone.utc).date()
        changelog.add(version, today, notes.collect(tags.git, commits, settings[BOTS]))
        draft.git.read("add", "--force", "--", path.resolve())
