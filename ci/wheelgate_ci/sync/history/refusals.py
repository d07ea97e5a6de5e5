# SPDX-License-Identifier: Apache-2.0
"""Why an import is refused."""

from __future__ import annotations

from collections.abc import Iterable

from wheelgate.errors import Refusal


class Rejection(Refusal):
    """A fault of the contribution.

    The message may hold internal text. `summary` and `paths` hold none, and so may be shown in
    public: `summary` is fixed text, and `paths` are files that the contributor changed.
    """

    def __init__(
        self, rule: str, summary: str, *, paths: Iterable[str] = (), detail: str = "", hint: str
    ) -> None:
        self.summary = summary
        self.paths = sorted(set(paths))
        message = f"{summary}: {detail or ', '.join(self.paths)}"
        path = self.paths[0] if len(self.paths) == 1 else None
        super().__init__(message, hint=hint, rule=rule, path=path)


def conflict(paths: Iterable[str], reason: str = "") -> Rejection:
    """Every kind has one summary, which does not tell the public where internal blocks are."""
    paths = sorted(paths)
    return Rejection(
        "conflict",
        "the change conflicts with the internal repository",
        paths=paths,
        detail=" ".join(filter(None, [", ".join(paths), reason])),
        hint="export what waits, and have the change rebased on the public branch",
    )
