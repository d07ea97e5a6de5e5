# SPDX-License-Identifier: Apache-2.0
"""Versions that are written out in a project's files. Edits keep every other byte."""

from __future__ import annotations

import codecs
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path, PurePath

import tomlkit
from packaging.version import Version

from wheelgate.dist.metadata import parse_version

NUMBER = rb"(?P<version>\d[\w.!+-]*)"
#: `__version__ = "1.0"` in its usual spellings; the group `version` is the number.
ASSIGNMENT = re.compile(
    rb"""^(?:\xef\xbb\xbf)?[ \t]*(?:\w+[ \t]*=[ \t]*)*(?:__version__|_?VERSION|_?version)
    [ \t]*(?::[^=\n]+)?=[ \t]*(?:\w+[ \t]*=[ \t]*)*u?["']v?(?P<version>\d[\w.!+-]*)["']""",
    re.MULTILINE | re.VERBOSE,
)
#: The same for `__version__` alone. A module's other versions may be a format's or a protocol's.
DUNDER = re.compile(rb"^(?=[^\n]*__version__)" + ASSIGNMENT.pattern, ASSIGNMENT.flags)
#: `VERSION = (1, 0, 2)` and its like.
TUPLE = re.compile(
    rb"(?mi)^_*version(?:_info|_tuple)?_*[ \t]*(?::[^=\n]+)?=[ \t]*\((?P<version>\d+(?:, ?\d+)+)\)"
)
_VERSION_MODULE = re.compile(r"_*(init|version|about|meta(data)?|pkg_?info)_*")
_OTHERS_CODE = re.compile(r"\..*|_*(vendor(ed)?|third_?party|extern(al)?|tests?|examples?)")


def parse(text: str | bytes) -> Version | None:
    """The version that `text` spells, be it `1.2.0` or `1, 2, 0`; None if it is none."""
    if isinstance(text, bytes):
        text = re.sub(", ?", ".", text.decode(errors="replace"))
    return parse_version(text)


def own_modules(root: Path, names: Iterable[str | PurePath]) -> Iterator[Path]:
    """The Python files among `names`, without the tests, examples and vendored code."""
    for name in map(PurePath, names):
        foreign = any(_OTHERS_CODE.fullmatch(part) for part in name.parent.parts)
        path = root / name
        if name.suffix == ".py" and not foreign and path.is_file() and not path.is_symlink():
            yield path


def is_version_module(root: Path, module: Path) -> bool:
    """Whether a `__version__` in this module would be the project's, and not that of a part of it.

    That holds for a top-level module, and in a top-level package for `__init__.py`, `_version.py`
    and the like, or the module from which `__init__.py` imports the name.
    """
    package = module.parent
    if package in (root, root / "src", root / "lib") and not (package / "__init__.py").exists():
        return True
    if not (package / "__init__.py").is_file() or (package.parent / "__init__.py").exists():
        return False
    imported = rb"from [\w.]*\.%s import (\([^)]*|.*)__version__" % re.escape(module.stem.encode())
    return bool(
        _VERSION_MODULE.fullmatch(module.stem)
        or re.search(imported, (package / "__init__.py").read_bytes())
    )


def matches(content: bytes, pattern: re.Pattern[bytes], version: Version) -> list[re.Match[bytes]]:
    """The places where the pattern's group `version` spells `version`."""
    return [found for found in pattern.finditer(content) if parse(found["version"]) == version]


def overwrite(content: bytes, places: Sequence[re.Match[bytes]], text: str) -> bytes:
    """`content` with `text` in place of the group `version` of each match."""
    for found in reversed(places):
        start, end = found.span("version")
        content = content[:start] + text.encode() + content[end:]
    return content


def as_tuple(version: Version, like: re.Match[bytes]) -> str:
    """The version's numbers, at least as many as a match of TUPLE has."""
    padding = (0,) * (like["version"].count(b",") + 1 - len(version.release))
    return ", ".join(map(str, version.release + padding))


def edit_toml(content: bytes, change: Callable[[tomlkit.TOMLDocument], None]) -> bytes:
    """Apply `change` to a TOML file, keeping its comments and layout."""
    document = tomlkit.parse(content.decode("utf-8-sig"))
    change(document)
    mark = codecs.BOM_UTF8 if content.startswith(codecs.BOM_UTF8) else b""
    return mark + document.as_string().encode()
