# SPDX-License-Identifier: Apache-2.0
"""`[tool.wheelgate.sanity]`"""

from __future__ import annotations

from typing import Optional

from wheelgate.config import values
from wheelgate.config.settings import Setting
from wheelgate_ci.sanity import sources


def _pattern(value: object) -> str:
    from pathspec import GitIgnoreSpec

    pattern = values.text(value).removeprefix("./")
    GitIgnoreSpec.from_lines([pattern])  # Raises ValueError for one that git would not take.
    return pattern


def _layers(value: object) -> tuple[tuple[str, ...], ...]:
    """Several stacks of layers, or just one."""
    is_one = isinstance(value, list) and bool(value) and all(isinstance(v, str) for v in value)
    return values.list_of(values.list_of(values.text))([value] if is_one else value)


_texts = values.list_of(values.text)

SOURCES = Setting(
    "sanity.sources",
    _texts,
    sources.usual,
    "packages, modules or folders of them whose types, imports and API are checked; found by the "
    "usual layouts",
)
SKIP = Setting("sanity.skip", _texts, (), "checks that are turned off")
EXCLUDE = Setting(
    "sanity.exclude", values.list_of(_pattern), (), "files that no check reads, as in .gitignore"
)
HEADER = Setting[Optional[str]](
    "sanity.header", values.text, None, "the comment that each source file must start with"
)
LAYERS = Setting(
    "sanity.layers",
    _layers,
    (),
    "stacks of modules, highest first; none imports one above it, nor `a | b` each other",
)
FILE_SIZE_LIMIT = Setting(
    "sanity.file-size-limit", values.size, values.size("1M"), "the largest file in the repository"
)
COMMANDS = Setting[dict[str, tuple[str, ...]]](
    "sanity.commands",
    values.table_of(values.command),
    {},
    "further checks by name; each is a command that must exit with 0",
)
GROUPS = Setting[Optional[tuple[str, ...]]](
    "sanity.groups",
    _texts,
    None,
    "dependency groups that mypy and the commands need; by default those that are named for "
    "typing, or that list their programs",
)
WITH = Setting[tuple[str, ...]](
    "sanity.with",
    # Text is one requirement, in which a comma belongs to the version.
    lambda value: _texts([value] if isinstance(value, str) else value),
    (),
    "more requirements for mypy and the commands; one for ruff or mypy chooses its version",
)
TIMEOUT = Setting("sanity.timeout", values.seconds, 900.0, "seconds that one check may take")
