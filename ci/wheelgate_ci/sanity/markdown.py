# SPDX-License-Identifier: Apache-2.0
"""The links and anchors of a Markdown page, as GitHub renders it."""

from __future__ import annotations

import unicodedata
from html.parser import HTMLParser

from markdown_it import MarkdownIt
from markdown_it.token import Token


class Page(HTMLParser):
    def __init__(self, source: str) -> None:
        super().__init__()
        #: Each target with its line.
        self.links: list[tuple[str, int]] = []
        self.anchors = {"", "top"}
        self._headings: set[str] = set()
        self._line = 1
        parser = MarkdownIt("commonmark").enable(["table", "strikethrough"])
        in_heading = False
        for block in parser.parse(source):
            self._line = block.map[0] + 1 if block.map else self._line
            for token in block.children or [block]:
                self._read(token)
            if in_heading:
                self._add_heading(block.children or [])
            in_heading = block.type == "heading_open"

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        for name, value in attrs:
            if value and name in ("href", "src"):
                self.links.append((value, self._line))
            elif value and name in ("id", "name"):
                self.anchors.add(value.lower())

    def _read(self, token: Token) -> None:
        if token.type in ("link_open", "image"):
            self.links.append(
                (str(token.attrGet("href") or token.attrGet("src") or ""), self._line)
            )
        elif token.type in ("html_block", "html_inline"):
            self.feed(token.content)
        elif token.type in ("softbreak", "hardbreak"):
            self._line += 1

    def _add_heading(self, tokens: list[Token]) -> None:
        title = "".join(each.content for each in tokens if each.type in ("text", "code_inline"))
        kept = (c for c in title.lower() if c in " -_" or unicodedata.category(c)[0] in "LMN")
        slug = anchor = "".join(kept).replace(" ", "-")
        repeats = 0
        while anchor in self._headings:
            repeats += 1
            anchor = f"{slug}-{repeats}"
        self._headings.add(anchor)
        self.anchors.add(anchor)
