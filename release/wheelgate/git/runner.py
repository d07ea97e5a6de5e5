# SPDX-License-Identifier: Apache-2.0
"""Runs git in a folder, and answers general questions about the checkout there."""

from __future__ import annotations

import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from wheelgate.errors import Refusal, UsageError
from wheelgate.git.environment import without_repository
from wheelgate.host import process
from wheelgate.host.process import Argument, Completed

FETCH_HISTORY = "run `git fetch --unshallow --tags`; in a workflow, check out with fetch-depth: 0"


@dataclass(frozen=True)
class Git:
    """git, run in `root`. The paths that it lists are relative to that folder."""

    root: Path
    #: Variables for every run, laid over our own environment. None removes one.
    env: Mapping[str, str | None] = field(default_factory=dict, compare=False)

    def run(
        self,
        *args: Argument,
        stdin: bytes = b"",
        env: Mapping[str, str | None] | None = None,
        step: str | None = None,
    ) -> Completed:
        """Run git and return the result, whether it succeeded or not."""
        environment = {**without_repository(), **self.env, **(env or {})}
        done = process.run(
            ["git", *args], cwd=self.root, stdin=stdin, env=environment, step=step, trusted=True
        )
        if done.returncode is None:
            raise Refusal(done.failure("git"), hint="install git")
        return done

    def read(self, *args: Argument, stdin: bytes = b"") -> bytes:
        """Run git and return its standard output. A failure raises Refusal."""
        return self.run(*args, stdin=stdin).require(f"git {args[0]}").stdout

    def text(self, *args: Argument) -> str:
        return self.read(*args).decode(errors="replace").strip()

    def words(self, *args: Argument) -> list[str]:
        return self.text(*args).split()

    def paths(self, *args: Argument) -> list[str]:
        """The names that a command lists when given `-z`."""
        return [os.fsdecode(name) for name in self.read(*args).split(b"\0") if name]

    @property
    def is_repository(self) -> bool:
        return self.run("rev-parse", "--git-dir").ok

    @property
    def has_commits(self) -> bool:
        """Whether the folder is in a repository with a commit. This needs no git outside one."""
        if not any((folder / ".git").exists() for folder in (self.root, *self.root.parents)):
            return False
        head = self.run("rev-parse", "--verify", "-q", "HEAD")
        # Status 1 is an unborn branch. A repository that git cannot read must not pass for none.
        return head.returncode != 1 and head.require("git rev-parse").ok

    @property
    def prefix(self) -> str:
        """The folder's path in its repository, with a final slash. It is empty at the top."""
        return os.fsdecode(self.read("rev-parse", "--show-prefix").removesuffix(b"\n"))

    @property
    def is_shallow(self) -> bool:
        return self.text("rev-parse", "--is-shallow-repository") == "true"

    def require_history(self, why: str) -> None:
        """Refuse a shallow clone. `why` completes the sentence "this clone is shallow, and"."""
        if self.is_shallow:
            message = f"this clone is shallow, and {why}"
            raise Refusal(message, hint=FETCH_HISTORY, rule="shallow-clone")

    def commit(self, ref: str) -> str:
        """The commit that a user's ref names."""
        done = self.run("rev-parse", "--verify", "-q", "--end-of-options", f"{ref}^{{commit}}")
        if done.ok:
            return done.text.strip()
        if not self.is_repository:
            raise UsageError(f"cannot look up {ref}: {self.root} is not in a git repository")
        raise UsageError(f"{ref} names no commit here", hint="check the name, or fetch it")

    def files(self) -> list[str]:
        """The files in the working tree that are tracked, or that `git add` would track."""
        listed = self.paths("ls-files", "-z", "--cached", "--others", "--exclude-standard")
        return sorted(name for name in set(listed) if os.path.lexists(self.root / name))

    def changed_since(self, base: str) -> list[str]:
        """The files changed, added or deleted since HEAD forked from `base`, committed or not."""
        fork = self.run("merge-base", self.commit(base), "HEAD")
        if not fork.ok:
            raise UsageError(f"{base} and HEAD share no commit", hint="fetch the whole history")
        options = ["-z", "--name-only", "--no-renames", "--relative"]
        changed = self.paths("diff", *options, fork.text.strip(), "--")
        return sorted({*changed, *self.paths("ls-files", "-z", "--others", "--exclude-standard")})
