# SPDX-License-Identifier: Apache-2.0
"""A remote repository and its copy in the cache.

Each side has a copy to itself. No internal commit or tree ever enters the public one, so no push
from there can publish internal history.
"""

from __future__ import annotations

import hashlib
import os
import tempfile
import uuid
from contextlib import suppress
from pathlib import Path

from wheelgate.errors import Refusal
from wheelgate.git.runner import Git
from wheelgate.host.cache import user_cache
from wheelgate.host.process import Completed
from wheelgate_ci.sync.store import Store, plain_git_environment

# A server's hook that starts wheelgate sets these for its own repository.
_FOREIGN_VARIABLES = [
    "GIT_ALTERNATE_OBJECT_DIRECTORIES",
    "GIT_COMMON_DIR",
    "GIT_GRAFT_FILE",
    "GIT_NAMESPACE",
    "GIT_OBJECT_DIRECTORY",
    "GIT_QUARANTINE_PATH",
    "GIT_SHALLOW_FILE",
]
_FETCH = [
    "--quiet",
    "--no-tags",
    "--no-prune",
    "--no-recurse-submodules",
    "--no-write-fetch-head",
    "--no-write-commit-graph",
]
_PUSH = ["--porcelain", "--no-verify", "--no-follow-tags", "--no-signed", "--recurse-submodules=no"]
_RACE_SIGNS = ("[rejected]", "cannot lock ref", "failed to update ref", "incorrect old value")


class Remote(Store):
    def __init__(self, name: str, url: str) -> None:
        digest = hashlib.sha256(os.fsencode(url)).hexdigest()[:16]
        super().__init__(user_cache() / "sync" / f"{name}-{digest}.git")
        self.name = name
        self._url = url
        if not self.folder.exists():
            _create(self.folder)

    def refs(self, pattern: str) -> dict[str, str]:
        """The remote's refs that match, as they are now."""
        done = self._connect("ls-remote", "--refs", "--", self._url, pattern)
        self._require(done)
        return {ref: commit for commit, ref in map(str.split, done.text.splitlines())}

    def fetch(self, ref: str) -> str | None:
        """The commit that `ref` is at now, or None if the remote has no such ref."""
        # A ref that no other run uses: neither a race nor a killed run's lock can block it.
        landing = f"refs/fetched/{uuid.uuid4().hex}"
        done = self._connect("fetch", *_FETCH, "--", self._url, f"{ref}:{landing}")
        if not done.ok and "couldn't find remote ref" in done.output:
            return None
        self._require(done)
        found = self.run("rev-parse", "--verify", "-q", f"{landing}^{{commit}}")
        if not found.ok:
            raise Refusal(
                f"{ref} of the {self.name} repository is not a commit with its whole history",
                hint="a shallow clone cannot be synced",
            )
        commit = found.text.strip()
        self._remember(ref, commit, f"delete {landing}\n")
        return commit

    def obtain(self, commit: str) -> bool:
        """Whether a commit that no ref may lead to any more is still to be had."""
        return self.has(commit) or self._connect("fetch", *_FETCH, "--", self._url, commit).ok

    def push(self, commit: str, ref: str) -> None:
        """Move `ref` forward to `commit`. This is never forced."""
        done = self._connect("push", *_PUSH, "--", self._url, f"{commit}:{ref}", logged=True)
        if not done.ok and any(sign in done.output for sign in _RACE_SIGNS):
            raise Refusal(
                done.failure(f"another push reached {ref} of the {self.name} repository: git push"),
                hint="nothing was changed; run this command again",
                rule="push",
            )
        done.require(f"git push to the {self.name} repository", rule="push")
        self._remember(ref, commit)

    def configured_committer(self) -> bytes | None:
        done = self._connect("-c", "user.useConfigOnly=true", "var", "GIT_COMMITTER_IDENT")
        return done.stdout if done.ok else None

    def _remember(self, ref: str, commit: str, also: str = "") -> None:
        """Keep the commit, so that the next fetch is short. Nothing depends on its success."""
        seen = f"refs/seen/{hashlib.sha256(os.fsencode(ref)).hexdigest()[:16]}"
        self.run("update-ref", "--stdin", stdin=f"update {seen} {commit}\n{also}".encode())

    def _connect(self, *args: str, logged: bool = False) -> Completed:
        """git with the user's credentials, proxies and URL rewrites, but not their hooks."""
        overrides = ["-c", f"core.hooksPath={os.devnull}", "-c", "push.pushOption="]
        env = {**dict.fromkeys(_FOREIGN_VARIABLES), "GIT_DIR": str(self.folder), "LC_ALL": "C"}
        step = f"{args[0]} {self.name}" if logged else None
        return Git(Path.cwd()).run(*overrides, *args, env=env, step=step)

    def _require(self, done: Completed) -> None:
        hint = f"check {self.name}.url, and that git can reach it with your credentials"
        done.require(f"reading the {self.name} repository: git", hint=hint, rule="fetch")


def _create(folder: Path) -> None:
    """Make the copy beside its place and rename it, so that it is never seen half made."""
    folder.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
        made = Path(scratch, "new")
        options = ["--bare", "--template=", "--object-format=sha1"]
        Git(folder.parent).run("init", *options, made, env=plain_git_environment()).require("git")
        # A run that started at the same moment may have been quicker.
        with suppress(OSError):
            made.rename(folder)
