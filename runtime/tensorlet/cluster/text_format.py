# SPDX-License-Identifier: Apache-2.0
"""Reads and writes the text form of protocol buffers, as far as a server definition needs it."""

from __future__ import annotations

import codecs
import re
from collections.abc import Iterator, Mapping
from typing import NamedTuple, Union

Schema = Mapping[str, Union[type[str], type[int], "Schema", list["Schema"]]]
"""A message's fields: a scalar's type, a message's schema, or that in a list if it repeats."""

_TOKEN = re.compile(
    r"""(?P<space>\s+|\#.*)
      | (?P<string>"(?:[^"\\\n]|\\.)*"|'(?:[^'\\\n]|\\.)*')
      | (?P<word>-?\w+)
      | (?P<symbol>.)""",
    re.VERBOSE,
)
_ESCAPE = re.compile(r"\\(?:[0-3][0-7]{2}|[0-7]{1,2}|x[0-9a-fA-F]{1,2}|[abfnrtv\\'\"])")
_INTEGER = re.compile(r"-?(?:0[xX][0-9a-fA-F]{1,8}|0[0-7]{0,11}|[1-9][0-9]{0,9})")
_CLOSERS = {"{": "}", "<": ">"}
_ESCAPED = {code: f"\\{code:03o}" for code in (*range(32), 127)}
_ESCAPED.update({ord(plain): f"\\{letter}" for plain, letter in zip("\\\"'\n\r\t", "\\\"'nrt")})


class Message:
    """The fields that were read, and the line of each."""

    def __init__(self, line: int) -> None:
        self.line = line
        self.lines: dict[str, int] = {}
        self.strings: dict[str, str] = {}
        self.integers: dict[str, int] = {}
        self.messages: dict[str, list[Message]] = {}


class _Token(NamedTuple):
    kind: str
    text: str
    line: int

    def __str__(self) -> str:
        return "the end of the text" if self.kind == "end" else repr(self.text)


def malformed(line: int, reason: str) -> ValueError:
    return ValueError(f"line {line}: {reason}")


def quote(text: str) -> str:
    return f'"{text.translate(_ESCAPED)}"'


def block(name: str, lines: list[str]) -> list[str]:
    """Returns the lines of a field that holds a message."""
    return [f"{name} {{", *(f"  {line}" for line in lines), "}"]


def parse(text: str, schema: Schema) -> Message:
    """Raises a `ValueError` that names the first line not to fit the syntax or the schema."""
    return _Parser(text).message(schema, closer="", line=1)


class _Parser:
    def __init__(self, text: str) -> None:
        self._tokens = _tokens(text)
        self._next = next(self._tokens)

    def message(self, schema: Schema, closer: str, line: int) -> Message:
        message = Message(line)
        while not self._accept(closer):
            name = self._take()
            if name.kind == "end":
                raise malformed(line, f"the block that opens here has no closing {closer!r}")
            if name.text not in schema:
                raise malformed(name.line, f"expected one of {', '.join(schema)}; found {name}")
            self._field(message, name, schema)
            if not self._accept(","):
                self._accept(";")
        return message

    def _field(self, message: Message, name: _Token, schema: Schema) -> None:
        kind = schema[name.text]
        if name.text in message.lines and not isinstance(kind, list):
            raise malformed(name.line, f"{name.text} is set on line {message.lines[name.text]} too")
        message.lines[name.text] = name.line
        has_colon = self._accept(":")
        if isinstance(kind, list):
            message.messages.setdefault(name.text, []).extend(self._blocks(kind[0]))
        elif isinstance(kind, Mapping):
            message.messages[name.text] = [self._block(kind)]
        elif not has_colon:
            raise malformed(name.line, f"expected ':' after {name.text}; found {self._next}")
        elif kind is str:
            message.strings[name.text] = self._string(name)
        else:
            message.integers[name.text] = self._integer(name)

    def _blocks(self, schema: Schema) -> list[Message]:
        if not self._accept("["):
            return [self._block(schema)]
        blocks: list[Message] = []
        while not self._accept("]"):
            if blocks and not self._accept(","):
                raise malformed(self._next.line, f"expected ',' or ']'; found {self._next}")
            blocks.append(self._block(schema))
        return blocks

    def _block(self, schema: Schema) -> Message:
        opener = self._take()
        if opener.text not in _CLOSERS:
            raise malformed(opener.line, f"expected '{{'; found {opener}")
        return self.message(schema, _CLOSERS[opener.text], opener.line)

    def _string(self, name: _Token) -> str:
        if self._next.kind != "string":
            raise malformed(name.line, f"{name.text} needs text in quotes; found {self._next}")
        content = b""
        while self._next.kind == "string":
            token = self._take()
            if "\\" in _ESCAPE.sub("", token.text):
                raise malformed(token.line, f"unknown escape in {token.text}")
            # Escapes stand for bytes, which Latin-1 maps to themselves.
            content += codecs.decode(token.text[1:-1].encode(), "unicode_escape").encode("latin-1")
        try:
            return content.decode()
        except UnicodeDecodeError:
            raise malformed(name.line, f"{name.text} is not UTF-8") from None

    def _integer(self, name: _Token) -> int:
        token = self._take()
        if not _INTEGER.fullmatch(token.text):
            raise malformed(name.line, f"{name.text} needs a whole number; found {token}")
        is_octal = re.match(r"-?0\d", token.text)
        return int(token.text, 8 if is_octal else 0)

    def _accept(self, text: str) -> bool:
        if self._next.text != text:
            return False
        self._take()
        return True

    def _take(self) -> _Token:
        token = self._next
        self._next = next(self._tokens, token)
        return token


def _tokens(text: str) -> Iterator[_Token]:
    line = 1
    for match in _TOKEN.finditer(text):
        if match.lastgroup != "space":
            yield _Token(str(match.lastgroup), match[0], line)
        line += match[0].count("\n")
    yield _Token("end", "", line)
