# SPDX-License-Identifier: Apache-2.0
"""Lines of requirements files: reading them, and telling what each one names."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple
from urllib.parse import urlsplit

from packaging.requirements import InvalidRequirement, Requirement
from packaging.utils import canonicalize_name

from wheelgate.dist.wheel import Wheel
from wheelgate.errors import UsageError
from wheelgate.host.interpreters import Interpreter

_COMMENT = re.compile(r"(^|\s)#.*")
_OPTIONS = re.compile(r"\s+--[a-z].*")
_NESTED_FILE = re.compile(r"(?:-r|--requirement)[ =]*(.+)")
_FILE_OPTION = re.compile(r"(-c|--constraint|-f|--find-links)[ =]*([^\s:]+)")
_PATH = re.compile(
    r"(?:(?:-e|--editable)[ =]*)?(?:[\w.-]+\s*(?:\[(?P<named>[^]]*)\])?\s*@\s*)?"
    r"(?P<path>[^;#\[]+?)(?:#[^\s\[]*)?(?:\[(?P<extras>[^]]*)\])?\s*(?P<marker>;.*)?"
)


class LocalProject(NamedTuple):
    """A requirement on a project in a folder, such as `-e ./plugin[fast]`."""

    folder: Path
    extras: tuple[str, ...]
    #: With its semicolon, or empty.
    marker: str
    editable: bool


def parse(line: str) -> Requirement | None:
    """None for a line that names no distribution, such as an option or a path."""
    try:
        return Requirement(_OPTIONS.sub("", line))
    except InvalidRequirement:
        return None


def name_of(line: str) -> str | None:
    requirement = parse(line)
    return canonicalize_name(requirement.name) if requirement else None


def replacing(lines: Iterable[str], newer: Sequence[str]) -> list[str]:
    """`lines` and then `newer`, which takes the place of any line for the same distribution."""
    always = (each for each in map(parse, newer) if each and not each.marker)
    replaced = {canonicalize_name(requirement.name) for requirement in always}
    return [*(line for line in lines if name_of(line) not in replaced), *newer]


def local_project(line: str, root: Path) -> LocalProject | None:
    """The project that a line gives by its folder, if it does. Paths are relative to `root`."""
    requirement, found = parse(line), _PATH.fullmatch(line)
    if not found or (requirement and not requirement.url):
        return None
    path = found["path"]
    if path.startswith("file:"):
        from urllib.request import url2pathname

        path = url2pathname(urlsplit(path).path)
    if not os.path.isdir(root / path):
        return None
    extras = re.findall(r"[\w.-]+", found["named"] or found["extras"] or "")
    return LocalProject(
        (root / path).resolve(), tuple(extras), found["marker"] or "", line.startswith("-")
    )


def read(file: Path, root: Path, within: tuple[Path, ...] = ()) -> list[str]:
    """A requirements file's lines, with those of the files that it includes."""
    if file.resolve() in within:
        return []
    try:
        text = file.read_text("utf-8-sig")
    except (OSError, UnicodeDecodeError) as error:
        raise UsageError(f"cannot read the requirements in {file}: {error}") from None
    return list(expand(split(text), file.parent, root, (*within, file.resolve())))


def split(text: str) -> list[str]:
    """The lines of a requirements file, with continued lines joined and comments dropped."""
    lines = (_COMMENT.sub("", line).strip() for line in text.splitlines())
    return [line for line in "\n".join(lines).replace("\\\n", " ").splitlines() if line]


def expand(
    lines: Iterable[str], folder: Path, root: Path, within: tuple[Path, ...] = ()
) -> Iterator[str]:
    """Follow `-r`, and make the paths of files absolute, since uv runs in another folder.

    As with pip, an option's path is relative to `folder`, and a requirement's to `root`.
    """
    for line in lines:
        if (nested := _NESTED_FILE.fullmatch(line)) and "://" not in line:
            yield from read(folder / nested[1], root, within)
        elif option := _FILE_OPTION.fullmatch(line):
            yield f"{option[1]} {folder / option[2]}"
        elif (path := _PATH.fullmatch(line)) and _is_archive(path["path"], root):
            yield line.replace(path["path"], (root / path["path"]).resolve().as_uri(), 1)
        else:
            yield line


def _is_archive(path: str, root: Path) -> bool:
    return path.endswith((".whl", ".tar.gz", ".zip")) and os.path.isfile(root / path)


def applying(lines: Iterable[str], interpreter: Interpreter) -> list[Requirement]:
    """The requirements among `lines` whose marker holds for the interpreter."""
    parsed = filter(None, map(parse, lines))
    return [r for r in parsed if not r.marker or r.marker.evaluate(interpreter.markers())]


def of_wheel(wheel: Wheel, extras: Iterable[str], interpreter: Interpreter) -> list[Requirement]:
    """What the wheel with these extras requires of others on the interpreter, without markers."""
    found: dict[str, Requirement] = {}
    wanted = ["", *extras]
    # An extra may require other extras of the same wheel, which join the list.
    for extra in wanted:
        values = {**interpreter.markers(), "extra": extra}
        for each in wheel.metadata.requirements:
            if each.marker and not each.marker.evaluate(values):
                continue
            if canonicalize_name(each.name) == wheel.filename.name:
                wanted += [name for name in each.extras if name not in wanted]
            else:
                plain = Requirement(str(each))
                plain.marker = None
                found[str(plain)] = plain
    return list(found.values())
