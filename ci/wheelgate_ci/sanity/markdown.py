# SPDX-License-Identifier: Apache-2.0
"""The links and anchors of a Markdown page, as GitHub renders it."""

from __future__ import annotations

import re
import unicodedata
from html.parser import HTMLParser

from markdown_it import MarkdownIt
from markdown_it.token import Token

#: GitHub puts this before every anchor, and follows links with it or without.
ANCHOR_PREFIX = "user-content-"

# GitHub's footnotes look like CommonMark's link definitions; their text is an ordinary paragraph.
_FOOTNOTE = re.compile(r"^ {0,3}\[\^[^]\s]+\]:", re.MULTILINE)
_HEADING_TAGS = ("h1", "h2", "h3", "h4", "h5", "h6")


class Page(HTMLParser):
    def __init__(self, source: str) -> None:
        super().__init__()
        #: Each target with its line.
        self.links: list[tuple[str, int]] = []
        self.anchors = {"", "top"}
        self._headings: set[str] = set()
        self._line = 1
        #: The text since the last heading tag in HTML began.
        self._title = ""
        parser = MarkdownIt("commonmark").enable(["table", "strikethrough"])
        in_heading = False
        for block in parser.parse(_FOOTNOTE.sub("", source)):
            self._line = block.map[0] + 1 if block.map else self._line
            for token in block.children or [block]:
                self._read(token)
            if in_heading:
                texts = (t for t in block.children or [] if t.type in ("text", "code_inline"))
                self._add_heading("".join(token.content for token in texts))
            in_heading = block.type == "heading_open"

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        if tag in _HEADING_TAGS:
            self._title = ""
        for name, value in attrs:
            if value and name in ("href", "src"):
                self.links.append((value, self._line))
            elif value and name in ("id", "name"):
                self.anchors.add(value.lower().removeprefix(ANCHOR_PREFIX))

    def handle_data(self, data: str) -> None:
        self._title += data

    def handle_endtag(self, tag: str) -> None:
        if tag in _HEADING_TAGS:
            self._add_heading(self._title.strip())

    def _read(self, token: Token) -> None:
        if token.type in ("link_open", "image"):
            self.links.append(
                (str(token.attrGet("href") or token.attrGet("src") or ""), self._line)
            )
        elif token.type in ("html_block", "html_inline"):
            self.feed(token.content)
        elif token.type in ("softbreak", "hardbreak"):
            self._line += 1

    def _add_heading(self, title: str) -> None:
        kept = (c for c in title.lower() if c in " -_" or unicodedata.category(c)[0] in "LMN")
        slug = anchor = "".join(kept).replace(" ", "-")
        repeats = 0
        while anchor in self._headings:
            repeats += 1
            anchor = f"{slug}-{repeats}"
        self._headings.add(anchor)
        self.anchors.add(anchor)
