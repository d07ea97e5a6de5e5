# SPDX-License-Identifier: Apache-2.0
"""Questions to a git repository."""

from __future__ import annotations

import os
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from wheelgate.errors import Refusal, UsageError
from wheelgate.host import process
from wheelgate.host.process import Argument, Completed

# A hook that calls wheelgate sets these for its own repository; they would override `root`.
_LOCATION_VARIABLES = dict.fromkeys(["GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_PREFIX"])


@dataclass(frozen=True)
class Git:
    """git, run in `root`. The paths that it lists are relative to that folder."""

    root: Path

    def run(
        self,
        *args: Argument,
        stdin: bytes = b"",
        env: Mapping[str, str | None] | None = None,
        step: str | None = None,
    ) -> Completed:
        """The result, whether git succeeded or not."""
        environment = {**_LOCATION_VARIABLES, **(env or {})}
        done = process.run(
            ["git", *args], cwd=self.root, stdin=stdin, env=environment, step=step, trusted=True
        )
        if done.returncode is None:
            raise Refusal(done.failure("git"), hint="install git")
        return done

    def read(self, *args: Argument, stdin: bytes = b"") -> bytes:
        """Standard output. A failure is a Refusal."""
        return self.run(*args, stdin=stdin).require(f"git {args[0]}").stdout

    def text(self, *args: Argument) -> str:
        return self.read(*args).decode(errors="replace").strip()

    def paths(self, *args: Argument) -> list[str]:
        """The names that a command lists when given `-z`."""
        return [os.fsdecode(name) for name in self.read(*args).split(b"\0") if name]

    @property
    def is_repository(self) -> bool:
        return self.run("rev-parse", "--git-dir").ok

    @property
    def is_shallow(self) -> bool:
        return self.text("rev-parse", "--is-shallow-repository") == "true"

    def commit(self, ref: str) -> str:
        """The commit that a user's ref names."""
        done = self.run("rev-parse", "--verify", "-q", "--end-of-options", f"{ref}^{{commit}}")
        if done.ok:
            return done.text.strip()
        if not self.is_repository:
            raise UsageError(f"cannot look up {ref}: {self.root} is not in a git repository")
        raise UsageError(f"{ref} names no commit here", hint="check the name, or fetch it")

    def files(self) -> list[str]:
        """What is in the working tree and is tracked, or would be by `git add`."""
        listed = self.paths("ls-files", "-z", "--cached", "--others", "--exclude-standard")
        return sorted(name for name in set(listed) if os.path.lexists(self.root / name))

    def changed_since(self, base: str) -> list[str]:
        """What differs from where HEAD left `base`: committed or not, new, or deleted."""
        fork = self.run("merge-base", self.commit(base), "HEAD")
        if not fork.ok:
            raise UsageError(f"{base} and HEAD share no commit", hint="fetch the whole history")
        options = ["-z", "--name-only", "--no-renames", "--relative"]
        changed = self.paths("diff", *options, fork.text.strip(), "--")
        return sorted({*changed, *self.paths("ls-files", "-z", "--others", "--exclude-standard")})
