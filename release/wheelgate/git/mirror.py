# SPDX-License-Identifier: Apache-2.0
"""A bare copy of a remote repository, kept in the cache. Several runs can share it."""

from __future__ import annotations

import hashlib
import os
import tempfile
import uuid
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from wheelgate.errors import Refusal
from wheelgate.git.environment import without_configuration
from wheelgate.git.objects import encode_path
from wheelgate.git.runner import Git
from wheelgate.git.writing import WritableStore
from wheelgate.host.process import Completed

_FETCH = [
    "fetch",
    "--quiet",
    "--no-tags",
    "--no-prune",
    "--no-recurse-submodules",
    "--no-write-fetch-head",
    "--no-write-commit-graph",
]
_PUSH = ["--porcelain", "--no-verify", "--no-follow-tags", "--no-signed", "--recurse-submodules=no"]
_RACE_SIGNS = ("[rejected]", "cannot lock ref", "failed to update ref", "incorrect old value")
_HEADER_VARIABLE = "_WHEELGATE_GIT_HEADER"


class MissingRef(Refusal):
    """The remote repository has no ref of that name."""

    default_rule = "fetch"


class Mirror(WritableStore):
    """The copy of `url` in the folder `cache`. It holds only what has been fetched into it.

    `name` stands for the repository in messages, since its address may hold a password, and `hint`
    is the advice given when it cannot be read. `header` is an HTTP header with credentials; without
    one, git uses the user's own.
    """

    def __init__(self, cache: Path, name: str, url: str, *, hint: str, header: str = "") -> None:
        super().__init__(cache / f"{name}-{_digest(url)}.git")
        self.name = name
        self._url, self._hint, self._header = url, hint, header
        if not self.folder.exists():
            _create(self.folder)

    def refs(self, pattern: str) -> dict[str, str]:
        """The commit of each remote ref that matches `pattern`. Nothing is fetched."""
        done = self._connect("ls-remote", "--refs", "--", self._url, pattern)
        self._require(done)
        return {ref: commit for commit, ref in map(str.split, done.text.splitlines())}

    def fetch(self, ref: str) -> str | None:
        """Fetch one ref and return its commit, or None if the remote has no such ref."""
        try:
            return self.fetch_all([ref])[ref]
        except MissingRef:
            return None

    def fetch_all(self, refs: Sequence[str]) -> dict[str, str]:
        """Fetch these refs over one connection, and return the commit of each."""
        # Refs that no other run uses: neither a race nor a killed run's lock can block them.
        landings = {ref: f"refs/fetched/{uuid.uuid4().hex}" for ref in refs}
        wanted = "".join(f"{ref}:{landing}\n" for ref, landing in landings.items())
        self._require(self._connect(*_FETCH, "--stdin", "--", self._url, stdin=encode_path(wanted)))
        commits = {}
        described = self._describe([f"{landing}^{{commit}}" for landing in landings.values()])
        for ref, words in zip(landings, described):
            if words[1] != b"commit":
                raise Refusal(
                    f"{ref} of the {self.name} repository is not a commit with its whole history",
                    hint="a shallow clone cannot be mirrored",
                )
            commits[ref] = words[0].decode()
        self._remember(commits, forget=list(landings.values()))
        return commits

    def fetch_commit(self, commit: str) -> bool:
        """Try to get a commit that no ref may lead to any more, and say whether it is here now."""
        return self.has(commit) or self._connect(*_FETCH, "--", self._url, commit).ok

    def push(self, commit: str, ref: str) -> None:
        """Move the remote's `ref` forward to `commit`. This is never forced."""
        refspec = f"{commit}:{ref}"
        done = self._connect("push", *_PUSH, "--", self._url, refspec, step=f"push {self.name}")
        if not done.ok and any(sign in done.output for sign in _RACE_SIGNS):
            raise Refusal(
                done.failure(f"another push reached {ref} of the {self.name} repository: git push"),
                hint="nothing was changed; run this command again",
                rule="push",
            )
        done.require(f"git push to the {self.name} repository", rule="push")
        self._remember({ref: commit})

    def configured_committer(self) -> bytes | None:
        """The committer line from the user's git configuration, if that names somebody."""
        done = self._connect("-c", "user.useConfigOnly=true", "var", "GIT_COMMITTER_IDENT")
        return done.stdout if done.ok else None

    def _remember(self, commits: dict[str, str], forget: Sequence[str] = ()) -> None:
        """Keep a ref to each commit, so that the next fetch is short. This may safely fail."""
        # Flat names, since a cached `release` would stand in the way of a later `release/1.0`.
        lines = [f"update refs/seen/{_digest(ref)} {commit}\n" for ref, commit in commits.items()]
        lines += [f"delete {ref}\n" for ref in forget]
        self.git.run("update-ref", "--stdin", stdin="".join(lines).encode())

    def _connect(self, *args: str, stdin: bytes = b"", step: str | None = None) -> Completed:
        """Run git with the user's credentials, proxies and URL rewrites, but not their hooks."""
        options = ["-c", f"core.hooksPath={os.devnull}", "-c", "push.pushOption="]
        env = {"GIT_DIR": str(self.folder), "LC_ALL": "C"}
        if self._header:
            # Passed by variable, the token shows in no list of processes.
            options.append(f"--config-env=http.{self._url}.extraHeader={_HEADER_VARIABLE}")
            env.update({_HEADER_VARIABLE: self._header, "GIT_TERMINAL_PROMPT": "0"})
        return Git(Path.cwd(), env).run(*options, *args, stdin=stdin, step=step)

    def _require(self, done: Completed) -> None:
        what = f"reading the {self.name} repository: git"
        if not done.ok and "couldn't find remote ref" in done.output:
            raise MissingRef(done.failure(what))
        done.require(what, hint=self._hint, rule="fetch")


def _digest(name: str) -> str:
    return hashlib.sha256(os.fsencode(name)).hexdigest()[:16]


def _create(folder: Path) -> None:
    """Make the copy beside its place and rename it, so that it is never seen half made."""
    folder.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
        made = Path(scratch, "new")
        git = Git(folder.parent, without_configuration())
        git.read("init", "--bare", "--template=", "--object-format=sha1", made)
        # A run that started at the same moment may have been quicker.
        with suppress(OSError):
            made.rename(folder)
