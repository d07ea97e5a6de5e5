# SPDX-License-Identifier: Apache-2.0
"""A bare copy of the forge's repository in the cache. Nothing is ever checked out of it."""

from __future__ import annotations

import hashlib
from collections.abc import Sequence

from wheelgate.git import Git
from wheelgate.process import Completed
from wheelgate.project import user_cache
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
        self._fetched: set[int] = set()
        self.history = History(folder)

    def prefetch(self, pulls: Sequence[PullRequest]) -> None:
        """Fetch many at once. If one of them spoils that, `commits` fetches each by itself."""
        if self._fetch(pulls).ok:
            self._fetched.update(pull.number for pull in pulls)

    def commits(self, pull: PullRequest) -> tuple[str, str]:
        """The tips of its base and of its head, as they were fetched."""
        if pull.number not in self._fetched:
            self._fetch([pull]).require("git fetch", hint="the token must read the repository")
        tips = self._git.text("--git-dir=.", "rev-parse", _local(_base_ref(pull)), _local(pull.ref))
        base, head = tips.split()
        return base, head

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
