# SPDX-License-Identifier: Apache-2.0
"""Writes text from commits as Markdown, reST or plain text, in which it stays mere text."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from wheelgate.host.console import one_line

_CODE_SPAN = re.compile(r"(?<!`)(`[^`]+`)(?!`)")
_REST_CODE_SPAN = re.compile(r"(?<![^\s(])``?([^`\s](?:[^`]*[^`\s])?)``?(?![^\s).,;:!?])")
_MARKDOWN_SYNTAX = re.compile(r"[\\`*\[\]~]|(?<![^\W_])_|_(?![^\W_])|^[#>+-]|&(?=#?\w+;)")
_REST_SYNTAX = re.compile(r"[\\`*|]|_(?![^\W_])|:(?=:)")
_MENTION = re.compile(r"(?<![\w`])@\w[\w/-]*")


class Entry(NamedTuple):
    """One change, in the words of its commit."""

    text: str
    commit: str
    scope: str = ""
    #: What a breaking change asks of users.
    details: Sequence[str] = ()


@dataclass(frozen=True)
class Markup:
    escape: Callable[[str], str]
    bold: str

    def item(self, entry: Entry, bullet: str = "- ", mark: str = "") -> list[str]:
        """The lines of an entry in a list. `mark` stands before its text."""
        scope = f"{self.bold}{self.escape(entry.scope)}:{self.bold} " if entry.scope else ""
        lines = [f"{bullet}{mark}{scope}{self.escape(entry.text)} ({entry.commit})"]
        nested = [f"{' ' * len(bullet)}{bullet.lstrip()}{self.escape(e)}" for e in entry.details]
        # reST sets a nested list off with blank lines.
        return [*lines, "", *nested, ""] if nested and self is REST else [*lines, *nested]


def _as_markdown(untrusted: str) -> str:
    """Keep code spans and issue numbers, but let no other markup through, and ping nobody.

    A changelog is also read as a plain file, so this escapes as little as it can.
    """
    parts = _CODE_SPAN.split(_as_plain(untrusted))
    for position in range(0, len(parts), 2):
        escaped = _MARKDOWN_SYNTAX.sub(r"\\\g<0>", parts[position]).replace("<", "&lt;")
        parts[position] = _MENTION.sub(r"`\g<0>`", escaped)
    return "".join(parts)


def _as_rest(untrusted: str) -> str:
    parts = _REST_CODE_SPAN.split(_as_plain(untrusted))
    parts[::2] = [_REST_SYNTAX.sub(r"\\\g<0>", part) for part in parts[::2]]
    parts[1::2] = [f"``{code}``" for code in parts[1::2]]
    # At the start of an item, these would begin a directive, a field, an option or another list.
    return re.sub(r"^(?=[-+.:>/#]|\(?\w{1,3}[.)] )", r"\\", "".join(parts))


def _as_plain(untrusted: str) -> str:
    return one_line(untrusted.strip())


MARKDOWN = Markup(_as_markdown, "**")
REST = Markup(_as_rest, "**")
PLAIN = Markup(_as_plain, "")
