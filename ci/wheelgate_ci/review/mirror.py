# SPDX-License-Identifier: Apache-2.0
"""A bare copy of the forge's repository in the cache. Nothing is ever checked out of it."""

from __future__ import annotations

import hashlib
from collections.abc import Sequence

from wheelgate.git.runner import Git
from wheelgate.host.cache import user_cache
from wheelgate.host.process import Completed
from wheelgate_ci.forge.model import PullRequest
from wheelgate_ci.review.history import History

_HEADER_VARIABLE = "_WHEELGATE_GIT_HEADER"


class Mirror:
    def __init__(self, url: str, header: str) -> None:
        self._url, self._header = url, header
        folder = user_cache() / "mirrors" / hashlib.sha256(url.encode()).hexdigest()[:16]
        folder.mkdir(parents=True, exist_ok=True)
        self._git = Git(folder)
        self._git.read("init", "--quiet", "--bare", "--template=")
        self._tips: dict[str, str] = {}
        self._failures: dict[int, Completed] = {}
        self.history = History(folder)

    def fetch(self, pulls: Sequence[PullRequest]) -> None:
        """Fetch all at once. If one spoils that, fetch each alone, so that only that one fails."""
        if not self._fetch(pulls).ok:
            attempts = {pull.number: self._fetch([pull]) for pull in pulls}
            self._failures.update({n: done for n, done in attempts.items() if not done.ok})
        listed = self._git.text("--git-dir=.", "for-each-ref", "--format=%(refname) %(objectname)")
        self._tips = dict(line.split() for line in listed.splitlines())

    def disagrees(self, pull: PullRequest) -> bool:
        """Whether git gave another head than the API did."""
        return pull.number not in self._failures and self._tips[_local(pull.ref)] != pull.head

    def base(self, pull: PullRequest) -> str:
        """The tip of the base branch. The commit that the API names for it can be long past."""
        if failure := self._failures.get(pull.number):
            failure.require("git fetch", hint="check that the token can read the repository")
        return self._tips[_local(_base_ref(pull))]

    def _fetch(self, pulls: Sequence[PullRequest]) -> Completed:
        refs = sorted({ref for pull in pulls for ref in (_base_ref(pull), pull.ref)})
        return self._git.run(
            "--git-dir=.",
            # Passed by variable, the token shows in no list of processes.
            f"--config-env=http.{self._url}.extraHeader={_HEADER_VARIABLE}",
            *("fetch", "--quiet", "--no-tags", "--stdin", "--end-of-options", self._url),
            stdin="".join(f"+{ref}:{_local(ref)}\n" for ref in refs).encode(),
            env={_HEADER_VARIABLE: self._header, "GIT_TERMINAL_PROMPT": "0"},
            step="fetch pull requests",
        )


def _base_ref(pull: PullRequest) -> str:
    return f"refs/heads/{pull.base}"


def _local(ref: str) -> str:
    """A flat name, since a cached `release` would stand in the way of a later `release/1.0`."""
    return f"refs/fetched/{hashlib.sha256(ref.encode()).hexdigest()}"
