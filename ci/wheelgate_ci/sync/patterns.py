# SPDX-License-Identifier: Apache-2.0
"""Path patterns that mean exactly what they would in a .gitignore file.

git asks about each folder on the way down to a file, and never looks inside an excluded one.
pathspec cannot be asked about one level alone, so there `!README.md` reaches into such a folder.
"""

from __future__ import annotations

import re
from collections.abc import Iterable

from wheelgate.git.objects import SUBMODULE, encode_path

_TOKEN = re.compile(rb"\\.|\*+|\[(?:[!^]|(?![!^]))\]?(?:\[:\w+:\]|\\.|[^\]\\])*\]|.", re.DOTALL)
_SET_MEMBER = re.compile(rb"\[:(\w+):\]|\\?(.)(?:-\\?(.))?", re.DOTALL)
_CHARACTER_CLASSES = {
    b"alnum": rb"a-zA-Z0-9",
    b"alpha": rb"a-zA-Z",
    b"blank": rb" \t",
    b"cntrl": rb"\x00-\x1f\x7f",
    b"digit": rb"0-9",
    b"graph": rb"!-~",
    b"lower": rb"a-z",
    b"print": rb" -~",
    b"punct": rb"!-/:-@\[-`{-~",
    b"space": rb"\s",
    b"upper": rb"A-Z",
    b"xdigit": rb"0-9a-fA-F",
}


class PathPattern:
    """One line of a .gitignore file. Raises ValueError if git could match nothing with it."""

    def __init__(self, text: str) -> None:
        self.text = text
        self.is_negated = text.startswith("!")
        glob = text.removeprefix("!")
        self._folders_only = glob.endswith("/")
        self._regex = re.compile(_translate(encode_path(glob.removesuffix("/"))), re.DOTALL)

    @property
    def top_folder(self) -> str:
        """The folder that the pattern starts with, if it spells one out."""
        found = re.match(r"/?([\w.-]+)/", self.text.removeprefix("!"))
        return found[1] if found else ""

    def matches(self, path: str, is_folder: bool) -> bool:
        """Whether the pattern names this very path. The folders above it do not count."""
        applies = is_folder or not self._folders_only
        return applies and bool(self._regex.fullmatch(encode_path(path)))


class PathPatterns:
    """A list of patterns, of which the last that matches wins."""

    def __init__(self, patterns: Iterable[str]) -> None:
        self.patterns = tuple(map(PathPattern, patterns))
        self._covered = {("", True): False}

    def covers(self, path: str, mode: str = "") -> bool:
        """Whether git would ignore the tree entry at `path`. To git, a submodule is a folder."""
        return self._is_covered(path, mode == SUBMODULE)

    def selects(self, path: str) -> bool:
        """Whether the last pattern that names the file, or any folder above it, is not negated.

        Unlike in `covers`, a `!` pattern can take a file out of a folder that is selected.
        """
        for pattern in reversed(self.patterns):
            if pattern.matches(path, False) or any(pattern.matches(f, True) for f in folders(path)):
                return not pattern.is_negated
        return False

    def _is_covered(self, path: str, is_folder: bool) -> bool:
        key = (path, is_folder)
        if key not in self._covered:
            parent = path.rpartition("/")[0]
            if (parent, True) not in self._covered:
                # Outermost first, so that a very deep path needs no deep recursion.
                for folder in folders(parent):
                    self._is_covered(folder, True)
            self._covered[key] = self._is_covered(parent, True) or self._verdict(path, is_folder)
        return self._covered[key]

    def _verdict(self, path: str, is_folder: bool) -> bool:
        for pattern in reversed(self.patterns):
            if pattern.matches(path, is_folder):
                return not pattern.is_negated
        return False


def folders(path: str) -> list[str]:
    """The folders above a path, outermost first."""
    return [path[: slash.start()] for slash in re.finditer("/", path)]


def _translate(glob: bytes) -> bytes:
    any_folders = rb"(?:.*/)?"
    if b"/" not in glob:
        return any_folders + _translate_name(glob)
    *parents, last = glob.removeprefix(b"/").split(b"/")
    parts = [
        any_folders if _is_globstar(each) else _translate_name(each) + b"/" for each in parents
    ]
    return b"".join(parts) + (b".*" if _is_globstar(last) else _translate_name(last))


def _is_globstar(name: bytes) -> bool:
    return len(name) > 1 and not name.strip(b"*")


def _translate_name(name: bytes) -> bytes:
    if not name:
        raise ValueError("it has an empty name")
    return b"".join(map(_translate_token, _TOKEN.findall(name)))


def _translate_token(token: bytes) -> bytes:
    if token in (b"[", b"\\"):
        raise ValueError(f"it has a lone {token.decode()}")
    if token.startswith(b"*"):
        return b"[^/]*"
    if token == b"?":
        return b"[^/]"
    if token.startswith(b"["):
        is_negated = token[1:2] in b"!^"
        members = _SET_MEMBER.sub(_translate_member, token[1 + is_negated : -1])
        if not members:
            raise ValueError("it has an empty [ ]")
        return b"(?!/)[%s%s]" % (b"^" * is_negated, members)
    return re.escape(token[-1:])


def _translate_member(found: re.Match[bytes]) -> bytes:
    name, low, high = found.groups()
    if name:
        if name not in _CHARACTER_CLASSES:
            raise ValueError(f"git knows no class [:{name.decode()}:]")
        return _CHARACTER_CLASSES[name]
    return rb"\x%02x-\x%02x" % (ord(low), max(ord(low), ord(high or low)))
