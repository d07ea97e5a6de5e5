# SPDX-License-Identifier: Apache-2.0
"""Brings a draft's edits into the user's repository as a commit and a tag: both, or neither.

Only the draft's files are written, committed and, after a failure, restored. Whatever else the user
saves meanwhile, as while a slow hook runs, stays as it is.
"""

from __future__ import annotations

import os
import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from wheelgate.errors import Refusal
from wheelgate.git.objects import TreeEntry
from wheelgate.git.runner import Git
from wheelgate.git.store import ObjectStore
from wheelgate.host import console, process


@contextmanager
def locked(git: Git) -> Iterator[None]:
    """Hold the repository's lock, which the system frees if this process is killed."""
    lock = FileLock(_git_path(git, "--git-common-dir") / "wheelgate-prepare.lock")
    try:
        lock.acquire(timeout=0)
    except Timeout:
        message = "another `wheelgate release prepare` is running in this repository"
        raise Refusal(message, hint="wait for it to end") from None
    try:
        yield
    finally:
        lock.release()


class Transaction:
    """`git` runs at the top of the repository, whose `branch` is at the commit `start`."""

    def __init__(self, git: Git, branch: str, start: str, scratch: Path) -> None:
        self._git = git
        self._branch = f"refs/heads/{branch}"
        self._start = start
        self._scratch = scratch
        #: With an index of our own, what the user stages stays out of the commit, and stays staged.
        self._staging = Git(git.root, {"GIT_INDEX_FILE": str(scratch / "index")})
        #: For each file that we wrote, its content before and after. None stands for no file.
        self._written: dict[str, tuple[bytes | None, bytes | None]] = {}
        self._has_tried_to_commit = False

    def apply(self, draft: Path, names: Sequence[str], message: str, tag: str | None) -> str:
        """Copy the named files from `draft`, commit them, and tag. Returns the commit."""
        self._require_unchanged(names)
        commit = None
        try:
            for name in names:
                self._write(name, draft / name)
            commit = self._commit(names, message) if names else self._start
            if tag:
                self._git.run("tag", "-a", "-m", message, tag, commit, step="tag").require(
                    "git tag"
                )
            self._update_index(commit)
        except BaseException:
            with process.despite_interruption():
                self._undo(commit or self._own_commit(), tag)
            raise
        return commit

    def _require_unchanged(self, names: Sequence[str]) -> None:
        """`git status` does not show an edit to a file that is ignored or assumed unchanged."""
        on_branch = self._git.run("symbolic-ref", "-q", "HEAD").text.strip() == self._branch
        if not on_branch or self._git.commit("HEAD") != self._start:
            raise Refusal("HEAD has moved since this command started", hint="run it again")
        committed = ObjectStore.of(self._git).entries(self._start)
        for name in names:
            if not self._equals(name, committed.get(name)):
                raise Refusal(
                    f"{name} has to change, but holds edits that are not committed",
                    hint="commit or move them; git may be set to overlook this file",
                    rule="dirty-tree",
                )

    def _equals(self, name: str, entry: TreeEntry | None) -> bool:
        if entry is None or not (self._git.root / name).exists():
            return entry is None and not os.path.lexists(self._git.root / name)
        hashes = (
            self._git.text("hash-object", *flag, "--", name) for flag in ([], ["--no-filters"])
        )
        return entry.id in hashes

    def _write(self, name: str, source: Path) -> None:
        path = self._git.root / name
        self._written[name] = _content(path), _content(source)
        _set_content(path, _content(source))

    def _commit(self, names: Sequence[str], message: str) -> str:
        # A copy of the user's index knows which files are unchanged, and which are not checked out.
        shutil.copy2(_git_path(self._git, "--git-path", "index"), self._scratch / "index")
        self._staging.read("read-tree", "--reset", self._start)
        listing = os.fsencode("".join(f"{name}\0" for name in names))
        tracked = [name for name in names if self._written[name][0] is not None]
        for flag in ("--no-assume-unchanged", "--no-skip-worktree"):
            self._staging.read("update-index", flag, "--", *tracked)
        self._staging.read("update-index", "--add", "--remove", "-z", "--stdin", stdin=listing)
        self._has_tried_to_commit = True
        self._staging.run("commit", "-m", message, step="commit").require("git commit")
        commit = self._own_commit()
        if not commit:
            raise Refusal("the branch moved while the release was committed", hint="see `git log`")
        return commit

    def _own_commit(self) -> str | None:
        """Our commit, if git got that far, as opposed to one that the user made meanwhile."""
        if not self._has_tried_to_commit:
            return None
        # A killed git leaves its lock on our index behind.
        (self._scratch / "index.lock").unlink(missing_ok=True)
        tree = self._staging.run("write-tree").text.strip()
        later = ObjectStore.of(self._git).log("--first-parent", f"{self._start}..{self._branch}")
        return next((commit.id for commit in later if commit.tree == tree), None)

    def _update_index(self, commit: str) -> None:
        """Show the user's index the files of the commit, to which a hook may have added."""
        changed = self._git.read("diff-tree", "-r", "-z", "--name-only", self._start, commit)
        if changed:
            options = ["-q", "--pathspec-from-file=-", "--pathspec-file-nul"]
            self._git.read("--literal-pathspecs", "reset", *options, "HEAD", stdin=changed)

    def _undo(self, commit: str | None, tag: str | None) -> None:
        if commit and commit != self._start:
            # With the old value given, this fails if the user has committed on top of ours.
            if not self._git.run("update-ref", self._branch, self._start, commit, step="undo").ok:
                console.say(
                    f"the release commit {commit[:12]} stays, since the branch has moved on"
                )
                return
            with suppress(Refusal):
                self._update_index(commit)
        if (
            tag
            and self._git.run("rev-parse", "-q", "--verify", f"refs/tags/{tag}^{{}}").text.strip()
            == commit
        ):
            self._git.run("tag", "--delete", tag, step="undo")
        committed = self._git.paths("diff-tree", "-r", "-z", "--name-only", self._start, "HEAD")
        for name, (before, after) in self._written.items():
            if name not in committed:
                self._restore(name, before, after)

    def _restore(self, name: str, before: bytes | None, after: bytes | None) -> None:
        """Take our edit out of a file, and keep any edit that was made after it."""
        path = self._git.root / name
        now = _content(path)
        if now in (before, after):
            _set_content(path, before)
            return
        if now is not None and before is not None and after is not None:
            (self._scratch / "before").write_bytes(before)
            (self._scratch / "after").write_bytes(after)
            sides = [path, self._scratch / "after", self._scratch / "before"]
            if (merged := self._git.run("merge-file", "--stdout", *sides)).ok:
                path.write_bytes(merged.stdout)
                return
        console.say(f"{name} was edited meanwhile, so it keeps the release's edit too")


def _git_path(git: Git, *question: str) -> Path:
    return git.root / os.fsdecode(git.read("rev-parse", *question).removesuffix(b"\n"))


def _content(path: Path) -> bytes | None:
    return path.read_bytes() if path.is_file() else None


def _set_content(path: Path, content: bytes | None) -> None:
    if content is None:
        path.unlink(missing_ok=True)
    else:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content)
