# SPDX-License-Identifier: Apache-2.0
"""The branches that releases are made from."""

from __future__ import annotations

from fnmatch import fnmatchcase

from wheelgate.errors import Refusal
from wheelgate.git.runner import Git
from wheelgate.versions.tags import Tag


def current(git: Git) -> str:
    head = git.run("symbolic-ref", "-q", "HEAD")
    if not head.ok:
        raise Refusal("HEAD is on no branch", hint="switch to one", rule="release-branch")
    return head.text.strip().removeprefix("refs/heads/")


def require_release_branch(branch: str, patterns: tuple[str, ...]) -> None:
    if not _matches(branch, patterns):
        raise Refusal(
            f"{branch} is not a release branch ({', '.join(patterns)})",
            hint="switch to one, use --no-tag for a release pull request, or set release.branches",
            rule="release-branch",
        )


def holding(git: Git, tag: Tag, patterns: tuple[str, ...]) -> str:
    """A release branch, here or on origin, whose history has the tag."""
    homes = ("refs/heads/", "refs/remotes/origin/")
    refs = git.text("for-each-ref", "--format=%(refname)", f"--contains={tag.ref}", *homes)
    names = [
        ref.removeprefix(home) for ref in refs.split("\n") for home in homes if ref.startswith(home)
    ]
    for name in names:
        if _matches(name, patterns):
            return name
    git.require_history(f"the branches that hold {tag.name} cannot be seen")
    raise Refusal(
        f"{tag.name} lies on no release branch ({', '.join(patterns)})",
        hint="merge and push the commit first, or delete the tag; see also release.branches",
        rule="release-branch",
    )


def _matches(branch: str, patterns: tuple[str, ...]) -> bool:
    return any(fnmatchcase(branch, pattern) for pattern in patterns)
