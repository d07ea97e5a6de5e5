# SPDX-License-Identifier: Apache-2.0
"""The two ways a command stops early, each with one message and no traceback."""

from __future__ import annotations

import difflib
from collections.abc import Iterable


class WheelgateError(Exception):
    """Reported as one error finding under `rule`."""

    exit_status = 1
    default_rule = "refused"

    def __init__(
        self, message: str, *, hint: str = "", rule: str | None = None, path: str | None = None
    ) -> None:
        super().__init__(message)
        self.message = message
        self.hint = hint
        self.rule = rule or self.default_rule
        self.path = path


class Refusal(WheelgateError):
    """The work failed, or must not be done. Exit status 1."""


class UsageError(WheelgateError):
    """The command line or the settings are wrong. Exit status 2."""

    exit_status = 2
    default_rule = "usage"


def suggestion(word: str, known: Iterable[str]) -> str:
    """A hint that names the known word nearest to a mistyped one."""
    spelling = {each.lower(): each for each in known}
    nearest = difflib.get_close_matches(word.lower(), spelling, n=1, cutoff=0)
    return f"did you mean {spelling[nearest[0]]}?" if nearest else ""
