# SPDX-License-Identifier: Apache-2.0
"""Finds what the author of a pull request wrote in its description."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Iterable

TEMPLATE_PATH = re.compile(
    r"((\.github|\.gitea|docs)/)?pull_request_template(/[^/\n]+|\.md|\.txt)?", re.IGNORECASE
)

_UNSEEN = re.compile(r"<!--.*?(-->|\Z)|</?\w[^<>\n]*>", re.DOTALL)
# A template may come from elsewhere, such as the organisation's, so its usual parts never count.
_HEADING_OR_TASK = re.compile(r"^[ \t]*(#{1,6} |[-*+] +\[[ x]\]).*", re.MULTILINE)
# Thai, Japanese and Chinese put no space between words, so each of their characters counts.
_UNSPACED = "\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff"
_WORD = re.compile(
    rf"https?://\S+|[{_UNSPACED}]|(?:[^\W_{_UNSPACED}]|[\u0900-\u0963\u0970-\u0dff])+"
)


def words(text: str) -> list[str]:
    """The words that a reader sees, in lower case. A link is one word."""
    return _WORD.findall(_visible(text).replace("[x]", " "))


def own_words(body: str, templates: Iterable[str]) -> list[str]:
    """The words of `body` that no template brought, however it was ticked or wrapped."""
    lines = [words(line) for template in templates for line in _prose(template).splitlines()]
    remaining = _phrase(words(_prose(body)))
    for line in sorted(filter(None, lines), key=len, reverse=True):
        remaining = remaining.replace(_phrase(line), " ", 1)
    return remaining.split()


def _visible(text: str) -> str:
    return _UNSEEN.sub(" ", unicodedata.normalize("NFKC", text).lower())


def _prose(text: str) -> str:
    return _HEADING_OR_TASK.sub("", _visible(text))


def _phrase(some: Iterable[str]) -> str:
    return f" {' '.join(some)} "
