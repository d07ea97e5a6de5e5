# SPDX-License-Identifier: Apache-2.0
"""Versions that are written out in a project's files. Edits keep every other byte."""

from __future__ import annotations

import codecs
import re
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path, PurePath

import tomlkit
from packaging.version import InvalidVersion, Version

#: `__version__ = "1.0"` in its usual spellings; the group `version` is the number.
ASSIGNMENT = re.compile(
    rb"""^(?:\xef\xbb\xbf)?[ \t]*(?:\w+[ \t]*=[ \t]*)*(?:__version__|_?VERSION|_?version)
    [ \t]*(?::[^=\n]+)?=[ \t]*(?:\w+[ \t]*=[ \t]*)*u?["']v?(?P<version>\d[\w.!+-]*)["']""",
    re.MULTILINE | re.VERBOSE,
)
#: The same for `__version__` alone. A module's other versions may be a format's or a protocol's.
DUNDER = re.compile(rb"^(?=[^\n]*__version__)" + ASSIGNMENT.pattern, ASSIGNMENT.flags)
_OTHERS_CODE = re.compile(r"\..*|_*(vendor(ed)?|third_?party|extern(al)?|tests?|examples?)")


def parse(text: str | bytes) -> Version | None:
    try:
        return Version(text if isinstance(text, str) else text.decode(errors="replace"))
    except InvalidVersion:
        return None


def own_modules(root: Path, names: Iterable[str | PurePath]) -> Iterator[Path]:
    """The Python files among `names`, without the tests, examples and vendored code."""
    for name in map(PurePath, names):
        foreign = any(_OTHERS_CODE.fullmatch(part) for part in name.parent.parts)
        path = root / name
        if name.suffix == ".py" and not foreign and path.is_file() and not path.is_symlink():
            yield path


def replace(
    content: bytes, pattern: re.Pattern[bytes], old: Version, new: Version, count: int | None = None
) -> bytes:
    """`content` with `new` where the pattern's group `version` is `old`, at most `count` times."""
    places = [found for found in pattern.finditer(content) if parse(found["version"]) == old]
    for found in reversed(places[:count]):
        start, end = found.span("version")
        content = content[:start] + str(new).encode() + content[end:]
    return content


def edit_toml(content: bytes, change: Callable[[tomlkit.TOMLDocument], None]) -> bytes:
    document = tomlkit.parse(content.decode("utf-8-sig"))
    change(document)
    mark = codecs.BOM_UTF8 if content.startswith(codecs.BOM_UTF8) else b""
    return mark + document.as_string().encode()
