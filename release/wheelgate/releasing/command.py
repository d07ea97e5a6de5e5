# SPDX-License-Identifier: Apache-2.0
"""`wheelgate release`."""

from __future__ import annotations

import argparse
from collections.abc import Callable
from datetime import date
from pathlib import Path
from typing import Optional

from packaging.version import Version

from wheelgate.config.settings import Settings
from wheelgate.dist.artifacts import find_built
from wheelgate.dist.identity import identify, sha256
from wheelgate.errors import Refusal, UsageError
from wheelgate.git.runner import Git
from wheelgate.host import console
from wheelgate.publishing.settings import INDEX_URL, REPOSITORY, REPOSITORY_URL
from wheelgate.releasing import baseline, check, history, notes, prepare
from wheelgate.releasing.notes import Notes
from wheelgate.releasing.settings import BOTS, TAG, VERSION_FILES
from wheelgate.report.findings import Report
from wheelgate.versions import declared
from wheelgate.versions.tags import Tag, Tags

Step = Callable[[argparse.Namespace, Settings], Optional[Report]]


def configure(parser: argparse.ArgumentParser) -> None:
    steps = parser.add_subparsers(metavar="STEP", required=True)

    def step(name: str, action: Step) -> argparse.ArgumentParser:
        subparser = steps.add_parser(name, help=action.__doc__, description=action.__doc__)
        subparser.set_defaults(step=action)
        return subparser

    notes_step = step("notes", _notes)
    notes_step.add_argument("--since", metavar="TAG", help="start here, not at the last release")
    notes_step.add_argument(
        "--current", action="store_true", help="describe the release that HEAD is tagged as"
    )
    prepare_step = step("prepare", _prepare)
    prepare_step.add_argument("version", metavar="VERSION")
    prepare_step.add_argument(
        "--no-tag", action="store_true", help="only commit, on any branch, for a pull request"
    )
    step("check", _check)
    baseline_step = step("baseline", _baseline)
    baseline_step.add_argument("--out", type=Path, required=True, metavar="DIR", help="the folder")
    INDEX_URL.add_flag(baseline_step, "--index-url", metavar="URL", help="the simple index to ask")
    REPOSITORY.add_flag(baseline_step, "--repository", metavar="NAME", help="a section of .pypirc")
    REPOSITORY_URL.add_flag(
        baseline_step, "--repository-url", metavar="URL", help="the upload address beside the index"
    )
    checksums_step = step("checksums", _checksums)
    describe_step = step("describe", _describe)
    INDEX_URL.add_flag(describe_step, "--index-url", metavar="URL")
    REPOSITORY.add_flag(describe_step, "--repository", metavar="NAME")
    for each in (baseline_step, checksums_step, describe_step):
        each.add_argument("dist", nargs="*", metavar="DIST", help="by default the project's dist/")
    for each in (notes_step, checksums_step, describe_step):
        each.add_argument("--output", type=Path, metavar="FILE", help="write here; do not print")


def run(args: argparse.Namespace, settings: Settings) -> Report | None:
    step: Step = args.step
    return step(args, settings)


def _notes(args: argparse.Namespace, settings: Settings) -> Report | None:
    """write Markdown notes for the commits since the last release, and suggest a version"""
    tags = _tags(settings)
    current = tags.current() if args.current else None
    previous = None
    start: str | None
    if args.since:
        since, start = args.since, tags.git.commit(args.since)
    else:
        own = tags.on_head() if current else []
        previous = history.previous_release(tags, current.version if current else None, own)
        since, start = (previous.name, previous.ref) if previous else (None, None)
    commits = history.commits_since(tags.git, start)
    if since is None:
        console.say(f"no earlier final release has a tag like {tags.pattern}, so all commits count")
    elif not commits and not current:
        console.say(f"there is no commit since {since}; --current describes the tag on HEAD")
    collected = notes.collect(tags.git, commits, settings[BOTS])
    suggested = (
        _suggest(settings, previous, collected) if previous and commits and not current else None
    )
    markdown = collected.markdown()
    fields = {"contributors": collected.contributors, "next_version": suggested}
    return _emit(args, markdown, since=since, notes=markdown, **fields)


def _suggest(settings: Settings, previous: Tag, collected: Notes) -> str | None:
    # Loading griffe takes longer than writing the notes.
    from wheelgate.releasing.next_version import suggest

    tags = _tags(settings)
    try:
        version, reason = suggest(tags.git, previous, collected, date.today())
    except Refusal as failure:
        console.say(f"no version can be suggested: {failure.message}")
        return None
    # Candidates have named the coming version already.
    last = tags.last(tags.behind_head())
    if last and last.version > version:
        version, reason = Version(last.version.base_version), f"{last.name} leads up to it"
    written = declared.find(settings.project, settings[VERSION_FILES])
    if written and written.version > version:
        version, reason = Version(written.version.base_version), f"{written.path.name} declares it"
    console.say(f"suggested version: {version} ({reason})")
    return str(version)


def _prepare(args: argparse.Namespace, settings: Settings) -> Report:
    """set the version, add the notes to the changelog, commit and tag; push nothing"""
    return prepare.prepare(settings, _tags(settings), args.version, make_tag=not args.no_tag)


def _check(args: argparse.Namespace, settings: Settings) -> Report:
    """check that HEAD's tag lies on a release branch, and is what a build would make"""
    return check.check(settings, _tags(settings))


def _baseline(args: argparse.Namespace, settings: Settings) -> Report:
    """fetch the previous release's wheels from the index, for `verify --baseline`"""
    # Loading twine takes longer than any of the other steps.
    from wheelgate.publishing.destination import Destination

    git, built = Git(settings.project.root), find_built(args.dist, settings.project)
    tagged = Tags(git, settings[TAG]).behind_head() if git.has_commits else []
    return baseline.fetch(Destination(settings).index, built, args.out, tagged)


def _checksums(args: argparse.Namespace, settings: Settings) -> Report | None:
    """write each artifact's sha256, as `sha256sum --check` reads it"""
    hashes = {file.name: sha256(file) for file in find_built(args.dist, settings.project).files}
    lines = "".join(f"{digest}  {name}\n" for name, digest in hashes.items())
    return _emit(args, lines, sha256=hashes)


def _describe(args: argparse.Namespace, settings: Settings) -> Report | None:
    """write what a workflow must know of a release, as the key=value lines of GITHUB_OUTPUT"""
    from wheelgate.publishing.destination import Destination

    first = find_built(args.dist, settings.project).files[0]
    identity = identify(first.name)
    if identity is None:
        raise Refusal(f"{first.name} is not a valid name for a wheel or an sdist")
    version = identity.version
    finals = [tag.version for tag in _tags(settings).all() if not tag.version.is_prerelease]
    facts = {
        "version": str(version),
        "prerelease": version.is_prerelease,
        "latest": not version.is_prerelease and version >= max(finals, default=version),
        "index": Destination(settings).index.url,
    }
    words = {key: str(v).lower() if isinstance(v, bool) else v for key, v in facts.items()}
    lines = "".join(f"{key}={value}\n" for key, value in words.items())
    return _emit(args, lines, **facts)


def _tags(settings: Settings) -> Tags:
    git = Git(settings.project.root)
    if not git.has_commits:
        raise UsageError(f"{git.root} is not in a git repository that has a commit")
    return Tags(git, settings[TAG])


def _emit(args: argparse.Namespace, text: str, **fields: object) -> Report | None:
    """Send a document to --output, or else to standard output unless that is for JSON."""
    if args.output:
        args.output.parent.mkdir(parents=True, exist_ok=True)
        args.output.write_bytes(text.encode())
        return Report(notes=[f"wrote {args.output}"], fields=fields)
    if args.format == "json":
        return Report(fields=fields)
    print(console.printable(text), end="")
    return None
