# SPDX-License-Identifier: Apache-2.0
"""Fetches pull requests and their bases into a mirror. Nothing is ever checked out of it."""

from __future__ import annotations

from collections.abc import Sequence

from wheelgate.errors import Refusal
from wheelgate.git.mirror import Mirror
from wheelgate.host.cache import user_cache
from wheelgate_ci.forge.model import PullRequest


class PullFetcher:
    def __init__(self, url: str, header: str) -> None:
        hint = "check that the token can read the repository"
        self.mirror = Mirror(user_cache() / "mirrors", "forge", url, hint=hint, header=header)
        self._tips: dict[str, str] = {}
        self._failures: dict[int, Refusal] = {}

    def fetch(self, pulls: Sequence[PullRequest]) -> None:
        """Fetch all at once. If one spoils that, fetch each alone, so that only that one fails."""
        refs = sorted({ref for pull in pulls for ref in (pull.base_ref, pull.ref)})
        try:
            self._tips.update(self.mirror.fetch_all(refs))
        except Refusal as failure:
            if len(pulls) == 1:
                self._failures[pulls[0].number] = failure
                return
            for pull in pulls:
                self.fetch([pull])

    def has_other_head(self, pull: PullRequest) -> bool:
        """Whether git gave another head than the API did."""
        return pull.number not in self._failures and self._tips[pull.ref] != pull.head

    def base(self, pull: PullRequest) -> str:
        """The tip of the base branch. The commit that the API names for it can be long past."""
        if failure := self._failures.get(pull.number):
            raise failure
        return self._tips[pull.base_ref]
