# SPDX-License-Identifier: Apache-2.0
"""What must hold before the first byte is uploaded, and after the last."""

from __future__ import annotations

from collections.abc import Iterator

from wheelgate.dist.ownership import is_nightly
from wheelgate.publishing.plan import Comparison, Release
from wheelgate.publishing.provenance import Provenance
from wheelgate.report.findings import WARNING
from wheelgate.report.rules import Problem, RuleSet, Skip, Verdict

_MOST_SHOWN = 10

RELEASE = RuleSet[Release]("publish: the release")
SOURCE = RuleSet[Provenance]("publish: each file against the tag")
BEFORE = RuleSet[Comparison]("publish: before uploading")
AFTER = RuleSet[Comparison]("publish: after uploading")


@RELEASE.rule("release-tag")
def release_tag(release: Release) -> Iterator[Verdict]:
    """In a project, the files have the version of the tag on HEAD. Nightlies are exempt.

    Usually dist/ is left from an earlier build, or HEAD has moved on since the tag. Check out the
    tag, and publish the files that were built from it.
    """
    files = [file for file in release.files if not is_nightly(file.identity.version)]
    if release.head_tags is None:
        if files:
            yield Skip("not in a project's git repository, so there is no tag to compare with")
        return
    tagged = {tag.version for tag in release.head_tags}
    names = ", ".join(tag.name for tag in release.head_tags)
    head = f"HEAD is tagged {names}" if names else "HEAD has no release tag"
    for file in files:
        if file.identity.version not in tagged:
            yield Problem(
                f"{file.name} is version {file.identity.version}, but {head}",
                hint="check out the tag that these files were built from; "
                "`wheelgate release prepare` makes one",
            )


@RELEASE.rule("gate-failed")
def gate_failed(release: Release) -> Iterator[Verdict]:
    """No file failed `wheelgate verify` when its very bytes were last verified on this machine.

    `publish` runs only the static gate, so it would not see a wheel that fails to install or to
    import. If the machine was at fault, verify the files again: a pass clears the record.
    """
    for name, failed in release.failed_rules.items():
        if failed:
            yield Problem(
                f"{name} failed `wheelgate verify`: {', '.join(failed)}",
                hint="mend the fault and build again, or run `wheelgate verify` until it passes",
            )


@SOURCE.rule("tag-content")
def tag_content(file: Provenance) -> Iterator[Verdict]:
    """In a project, each file holds what the tag's tree holds. A nightly is compared with HEAD.

    Usually it was built with uncommitted edits or untracked files, or from an earlier commit. A
    member that the tag lacks must be metadata, compiled, ignored by the tag's .gitignore files, or
    made again by building the tag.
    """
    differences = [
        *(f"{path} has other content" for path in file.changed),
        *(f"{path} is not in the commit" for path in file.added),
        *(f"{path} is missing" for path in file.missing),
        *(f"the metadata differs in its {part}" for part in file.metadata),
    ]
    failure = f"building HEAD again, to see what its backend makes, failed: {file.build_failure}"
    if differences:
        lines = [f"{file.artifact} was not built from HEAD:", *_first(differences)]
        hint = "build again from a clean checkout; list a file that you generate in .gitignore"
        yield Problem("\n".join([*lines, failure] if file.build_failure else lines), hint=hint)
    elif file.build_failure:
        yield Skip(f"its metadata and whether it lacks a file, since {failure}")
    if file.unreproduced:
        names = ", ".join(_first(file.unreproduced))
        hint = "look for a date, a path or another version of the backend in them"
        message = f"building HEAD again generates other content for {names}"
        yield Problem(message, hint=hint, severity=WARNING)
    if file.private:
        names = ", ".join(_first(file.private))
        hint = "`wheelgate build` leaves them out; if they belong, name them in build.include"
        yield Problem(
            f"it holds git-ignored files from your tree: {names}", hint=hint, severity=WARNING
        )
    for kind, paths in (("compiled", file.compiled), ("ignored by git", file.ignored)):
        if paths:
            yield Skip(f"{kind}, so not compared with the commit: {', '.join(_first(paths))}")


def _first(items: list[str]) -> list[str]:
    rest = len(items) - _MOST_SHOWN
    return [*items[:_MOST_SHOWN], f"and {rest} more"] if rest > 0 else items


@BEFORE.rule("index-conflict")
def index_conflict(comparison: Comparison) -> Iterator[Verdict]:
    """The index has no other bytes under the name of one of the files.

    The version was built again after some of it was uploaded, or was released before. An upload
    cannot be replaced: publish the files of the first build, or release a new version.
    """
    for file in comparison.files:
        theirs = comparison.hashes.get(file.name, file.sha256)
        if theirs != file.sha256:
            yield Problem(
                f"{file.name} is on the index with other bytes\n"
                f"sha256 here:  {file.sha256}\nsha256 there: {theirs}",
                hint="publish the very files of the first attempt, or release a new version",
            )


@BEFORE.rule("index-extra", severity=WARNING)
def index_extra(comparison: Comparison) -> Iterator[Verdict]:
    """The index has no further files of this version.

    They are harmless if you add wheels to a release on purpose. Otherwise another build was
    published under this version, and users will get a mix of the two.
    """
    for name in comparison.others:
        yield Problem(f"the index also has {name}, which is not among these files")


@AFTER.rule("index-confirmed")
def index_confirmed(comparison: Comparison) -> Iterator[Verdict]:
    """After the upload, the index lists each file with the hash of the bytes that were checked.

    A missing file is usually an index that lags: run the same command again, or raise
    publish.lag. If it never appears, --index-url is not the index of that repository.
    """
    for file in comparison.files:
        theirs = comparison.hashes.get(file.name)
        if theirs is None:
            yield Problem(
                f"the index does not list {file.name}",
                hint="run the same command again in a while; if that fails too, check --index-url",
            )
        elif theirs != file.sha256:
            yield Problem(
                f"{file.name} has sha256 {file.sha256}, but the index has {theirs}",
                hint="yank this version, find out who else uploaded it, and release a new one",
            )
