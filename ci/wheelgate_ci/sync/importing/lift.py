# SPDX-License-Identifier: Apache-2.0
"""Carries a change of a public file over to its internal counterpart."""

from __future__ import annotations

import re
from collections.abc import Sequence

from wheelgate.git import merge
from wheelgate.git.writing import WritableStore
from wheelgate_ci.sync.config import Replacement
from wheelgate_ci.sync.content import blocks, scrub


class BlockInTheWay(Exception):
    """The change takes away the lines around an internal block, which then has no place."""


class Lifter:
    """Rewrites one internal file so that its export has new content.

    `before` and `after` are the file's `replace` rules, which differ only if it was renamed.
    `visible` are the indices of its public lines: by default, those outside its blocks.
    """

    def __init__(
        self,
        store: WritableStore,
        internal: bytes,
        before: Sequence[Replacement],
        after: Sequence[Replacement],
        visible: Sequence[int] | None = None,
    ) -> None:
        self._store = store
        self._internal = internal
        self._before = before
        self._after = after
        self._lines = internal.splitlines(keepends=True)
        self._visible = blocks.public_lines(self._lines) if visible is None else visible

    def lift(self, public: bytes) -> bytes:
        """The internal file with the lines that `public` changes, and every other line as it is."""
        new = public.splitlines(keepends=True)
        old = [scrub.replace(self._before, self._lines[index]) for index in self._visible]
        result = [[line] for line in self._lines]
        if self._before != self._after:
            for index, line in zip(self._visible, old):
                if scrub.replace(self._after, self._lines[index]) != line:
                    result[index] = [self._reverse(line)]
        result.append([])
        for removed, added in merge.hunks(self._store, old, new) if old else _whole(new):
            self._apply(result, removed, [self._reverse(new[index]) for index in added])
        lines = [line for slot in result for line in slot]
        # A block that ended the file without a line break may have lines after it now.
        ended = [line if line.endswith((b"\n", b"\r")) else line + b"\n" for line in lines[:-1]]
        return b"".join(ended + lines[-1:])

    def _apply(self, result: list[list[bytes]], removed: range, added: list[bytes]) -> None:
        """`result` has a slot for each internal line, and one for the end of the file."""
        slots = [self._visible[index] for index in removed]
        if not slots:
            following = list(self._visible[removed.start : removed.start + 1]) or [len(self._lines)]
            result[following[0]][:0] = added
        elif len(slots) == len(added):
            for slot, line in zip(slots, added):
                result[slot] = [line]
        elif slots[-1] - slots[0] >= len(slots):
            raise BlockInTheWay
        else:
            for slot in slots:
                result[slot] = []
            result[slots[0]] = added

    def _reverse(self, line: bytes) -> bytes:
        for rule in reversed(self._after):
            if rule.public and rule.public in line:
                line = self._reverse_rule(rule, line)
        return line

    def _reverse_rule(self, rule: Replacement, line: bytes) -> bytes:
        def internal_form(found: re.Match[bytes]) -> bytes:
            if found[0] != rule.public:
                return found[0]
            # `demo` is not reversed in `demonstrate`, unless the file has the word that results.
            left = _word_at(line[: found.start()][::-1], rule.public[:1])[::-1]
            right = _word_at(line[found.end() :], rule.public[-1:])
            known = not (left or right) or left + rule.internal + right in self._internal
            return rule.internal if known else rule.public

        # The internal spelling is matched only to be passed over.
        spellings = sorted([rule.internal, rule.public], key=len, reverse=True)
        return re.sub(b"|".join(map(re.escape, spellings)), internal_form, line)


def _whole(lines: list[bytes]) -> list[tuple[range, range]]:
    return [(range(0), range(len(lines)))]


def _word_at(text: bytes, neighbour: bytes) -> bytes:
    """The start of `text` that forms one word with `neighbour`."""
    found = re.match(rb"\w(\w*)", neighbour + text)
    return found[1] if found else b""
