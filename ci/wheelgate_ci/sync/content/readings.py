# SPDX-License-Identifier: Apache-2.0
"""Each way in which somebody could read some bytes as text.

A leak counts in any encoding, so none is chosen: all that could apply are searched.
"""

from __future__ import annotations

import codecs
import html
import re
import unicodedata
from collections.abc import Iterator

_XML_TAG = re.compile(r"<[^<>]*>")
_XML_BREAK = re.compile(r"</(?:\w+:)?(?:p|h|si|c|v|td|li)>")


def readings(data: bytes, wide: bool = False) -> Iterator[str]:
    """The texts, with plain line ends and composed accents.

    `wide` adds UTF-16 that has no byte order mark and goes beyond Latin letters, which is slower.
    """
    for text in _decodings(data, wide):
        if "\r" in text:
            text = text.replace("\r\n", "\n").replace("\r", "\n")
        yield text
        if not text.isascii() and not unicodedata.is_normalized("NFC", text):
            yield unicodedata.normalize("NFC", text)
        if text.startswith("<?xml"):
            # A word processor cuts a word into several elements wherever it was edited.
            yield html.unescape(_XML_TAG.sub("", _XML_BREAK.sub("\n", text)))


def _decodings(data: bytes, wide: bool) -> Iterator[str]:
    text = data.decode("utf-8-sig", errors="replace")
    yield text
    if "\ufffd" in text:
        yield data.decode("cp1252", errors="replace")
    if data.startswith((codecs.BOM_UTF32_LE, codecs.BOM_UTF32_BE)):
        yield data.decode("utf-32", errors="replace")
    if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        yield data.decode("utf-16", errors="replace")
    if b"\0" in data:
        # Latin text in UTF-16 of either byte order and at any offset, and then in UTF-32.
        yield data.replace(b"\0\0", b"\n").replace(b"\0", b"").decode("latin-1")
        yield data.replace(b"\0\0\0", b"").decode("latin-1")
        if wide:
            for encoding in ("utf-16-le", "utf-16-be"):
                yield data.decode(encoding, errors="replace")
                yield data[1:].decode(encoding, errors="replace")
