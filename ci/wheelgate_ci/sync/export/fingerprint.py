# SPDX-License-Identifier: Apache-2.0
"""The fingerprint of the settings that each export carries. It is stored data: see docs/sync.md.

It is public, so it is keyed with parts of the internal commit that are not: nobody outside can test
a guess at a setting against it. Its first half covers the settings that decide what the files look
like. Its second half is the exclusive or of one digest for each rule that hides something, so that
rules that were added since can be told from rules that were removed.
"""

from __future__ import annotations

import hmac
import json
from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce
from itertools import chain, combinations, islice
from operator import xor

from wheelgate.git.objects import Commit
from wheelgate_ci.sync.config import Config
from wheelgate_ci.sync.patterns import PathPatterns

# Beyond this many guesses at which rules are new, the safe answer is that one was removed.
_GUESSES = 200_000


@dataclass(frozen=True)
class SettingsChange:
    """How the settings differ from those of the last export."""

    #: `internal.path`, `exclude` or `replace` is different.
    alters_files: bool = False
    #: A rule that hid something is gone or different.
    removes_rules: bool = False
    adds_rules: bool = False

    @property
    def needs_whole_tree(self) -> bool:
        """Whether the waiting commits may have been written for other settings than today's."""
        return self.alters_files or self.removes_rules


class Fingerprinter:
    def __init__(self, config: Config) -> None:
        exclude = _texts(config.exclude)
        replace = [
            ["replace", rule.internal.decode(), rule.public.decode(), _texts(rule.paths)]
            for rule in config.replace
        ]
        self._files = _encode(["files", config.path, exclude, replace])
        # A `!` pattern ties the patterns to their order, so they then count as one rule.
        is_ordered = any(pattern.is_negated for pattern in config.exclude.patterns)
        rules = [
            ["path", config.path, exclude if is_ordered else []],
            *(["exclude", pattern] for pattern in exclude),
            *replace,
            *(["forbid", pattern.pattern] for pattern in config.forbid),
            *(["authors", address.decode()] for address in config.authors),
        ]
        self._rules = sorted(set(map(_encode, rules)))

    def fingerprint(self, origin: Commit) -> str:
        """The fingerprint for an export of the internal commit `origin`."""
        files, *rules = _digests(origin, [self._files, *self._rules])
        return f"{files:016x}{reduce(xor, rules):016x}"

    def change_since(self, fingerprint: str, origin: Commit) -> SettingsChange:
        """Compare today's settings with those that gave `fingerprint` for `origin`."""
        files, *rules = _digests(origin, [self._files, *self._rules])
        difference = reduce(xor, rules, int(fingerprint[16:], 16))
        subsets = chain.from_iterable(combinations(rules, size) for size in range(len(rules)))
        only_adds = any(reduce(xor, new, 0) == difference for new in islice(subsets, _GUESSES))
        return SettingsChange(
            alters_files=files != int(fingerprint[:16], 16),
            removes_rules=not only_adds,
            adds_rules=difference != 0,
        )


def _texts(patterns: PathPatterns | None) -> list[str]:
    return [pattern.text for pattern in patterns.patterns] if patterns else []


def _encode(value: object) -> bytes:
    return json.dumps(value).encode()


def _digests(origin: Commit, items: Sequence[bytes]) -> list[int]:
    # The commit's id is public. Its root tree, its committer and its unscrubbed message are not.
    key = b"\n".join([origin.tree.encode(), bytes(origin.committer), origin.message])
    return [int.from_bytes(hmac.digest(key, item, "sha256")[:8], "big") for item in items]
