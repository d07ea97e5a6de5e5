# SPDX-License-Identifier: Apache-2.0
"""`wheelgate release prepare`: the version, the changelog, a commit and a tag, or none of them."""

from __future__ import annotations

import shlex
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime, timezone

from packaging.version import Version

from wheelgate.config.settings import Settings
from wheelgate.errors import Refusal, UsageError
from wheelgate.git.objects import Commit
from wheelgate.git.runner import Git
from wheelgate.host import process
from wheelgate.releasing import branches, changelog, history, notes
from wheelgate.releasing.settings import BOTS, BRANCHES, CHANGELOG, CHANGELOG_COMMAND, VERSION_FILES
from wheelgate.report.findings import Report
from wheelgate.versions import declared, literals
from wheelgate.versions.declared import Declared
from wheelgate.versions.origin import version_comes_from_git
from wheelgate.versions.tags import Tags

_SHOWN_FILES = 10


def commit_subject(version: Version) -> str:
    return f"Release {version}"


def prepare(settings: Settings, tags: Tags, wanted: str, *, make_tag: bool) -> Report:
    git, version = tags.git, _parse(wanted)
    project = settings.project.require()
    _require_clean(git)
    branch = branches.current(git)
    if make_tag:
        branches.require_release_branch(branch, settings[BRANCHES])
    git.require_history("earlier releases may be missing from it")
    written = _written_version(settings)
    _require_rise(version, written, tags)

    tag = tags.name(version)
    with _all_or_nothing(git):
        _update_changelog(settings, tags, version)
        if written and written.version != version:
            declared.change(project, written, version, settings[VERSION_FILES])
        git.read("add", "--all")
        if git.text("status", "--porcelain"):
            git.run("commit", "-m", commit_subject(version), step="commit").require("git commit")
            _require_clean(git, "a commit hook has changed files")
        if make_tag:
            git.run("tag", "-a", "-m", commit_subject(version), tag, step="tag").require("git tag")

    if make_tag:
        next_step = "to release: " + shlex.join(["git", "push", "--atomic", "origin", branch, tag])
    else:
        next_step = f"once this is merged, tag it there with: wheelgate release prepare {version}"
    commit = git.commit("HEAD")
    return Report(
        notes=[
            f"{version} is prepared as {commit[:12]} on {branch}; nothing is pushed\n{next_step}"
        ],
        fields={"version": str(version), "tag": tag if make_tag else None, "commit": commit},
    )


def _parse(wanted: str) -> Version:
    version = literals.parse(wanted)
    if version is None:
        raise UsageError(f"{wanted!r} is not a version", hint="write it like 1.4.0 or 2.0rc1")
    if version.local:
        raise UsageError(
            f"{version} is a local version, which PyPI refuses", hint="drop the + part"
        )
    return version


def _require_clean(git: Git, cause: str = "the working tree is dirty") -> None:
    options = ["--porcelain", "--untracked-files=normal", "--ignore-submodules=none"]
    changed = git.read("status", *options).decode(errors="replace").splitlines()
    if changed:
        more = [f"and {len(changed) - _SHOWN_FILES} more"] * (len(changed) > _SHOWN_FILES)
        raise Refusal(
            "\n".join([f"{cause}:", *changed[:_SHOWN_FILES], *more]),
            hint="commit, ignore or remove these first",
            rule="dirty-tree",
        )


def _written_version(settings: Settings) -> Declared | None:
    """None where the tag alone sets the version."""
    if version_comes_from_git(settings.project):
        return None
    written = declared.find(settings.project, settings[VERSION_FILES])
    if written is None:
        raise Refusal(
            "cannot find where this project's version is written",
            hint='name the file with it, alone or as version = "...", in release.version-files',
        )
    return written


def _require_rise(version: Version, written: Declared | None, tags: Tags) -> None:
    """An untagged version may be declared already: a first release, or a merged pull request."""
    # Releases on other branches do not count, or 1.4.1 could not follow 2.0.
    earlier = [tag for tag in tags.all() if tag.version == version] or tags.behind_head()
    if earlier and version <= earlier[-1].version:
        above = f"{earlier[-1].version}, which is tagged {earlier[-1].name}"
    elif written and version < written.version:
        above = f"{written.version}, which {written.path.name} declares"
    else:
        return
    raise Refusal(
        f"{version} does not rise above {above}", hint="choose a higher one", rule="version-order"
    )


def _update_changelog(settings: Settings, tags: Tags, version: Version) -> None:
    git = tags.git
    last = tags.behind_head()[-1:]
    commits = history.commits_since(git, last[0].ref if last else None)
    if settings[CHANGELOG_COMMAND]:
        # After a release pull request the command has run, and has used up its fragments.
        if not any(is_release_commit(commit, version) for commit in commits):
            words = [
                word.replace("{version}", str(version)).replace("{tag}", tags.name(version))
                for word in settings[CHANGELOG_COMMAND]
            ]
            process.run(words, cwd=git.root, step="changelog").require("the changelog command")
        return
    path = changelog.locate(git.root, settings[CHANGELOG])
    if not changelog.has_section(path, version):
        today = datetime.now(timezone.utc).date()
        changelog.add(path, version, today, notes.collect(git, commits, settings[BOTS]))


def is_release_commit(commit: Commit, version: Version) -> bool:
    """Whether `prepare` made it. A squash merge adds the pull request's number."""
    return commit.subject.partition(" (#")[0] == commit_subject(version)


@contextmanager
def _all_or_nothing(git: Git) -> Iterator[None]:
    """The tree was clean, so going back to where it started loses nothing."""
    start = git.commit("HEAD")
    try:
        yield
    except BaseException:
        with process.despite_interruption():
            git.run("add", "--all")
            git.run("reset", "--hard", start, step="undo the preparation")
        raise
