# SPDX-License-Identifier: Apache-2.0
"""Adds a project's first settings to its pyproject.toml."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from wheelgate.config.project import Project, parse_toml
from wheelgate.errors import Refusal, UsageError

_WIDTH = 100


@dataclass(frozen=True)
class Explained:
    """A list in which each item has a comment."""

    reasons: Mapping[str, str]


def lines(table: Mapping[str, Any], name: str = "tool.wheelgate") -> Iterator[str]:
    """A table as TOML: its own keys, and then each table in it after an empty line."""
    inner = {k: v for k, v in table.items() if isinstance(v, dict) and k != "environment"}
    own = [line for key, value in table.items() if key not in inner for line in _entry(key, value)]
    if own:
        yield from ("", f"[{name}]", *own)
    for key, value in inner.items():
        yield from lines(value, f"{name}.{_key(key)}")


def _entry(key: str, value: object) -> list[str]:
    if isinstance(value, Explained):
        return [
            f"{key} = [",
            *(f"  {_value(k)},  # {why}" for k, why in value.reasons.items()),
            "]",
        ]
    line = f"{key} = {_value(value)}"
    if isinstance(value, list) and len(line) > _WIDTH:
        return [f"{key} = [", *(f"  {_value(each)}," for each in value), "]"]
    return [line]


def _key(key: str) -> str:
    return key if re.fullmatch(r"[\w-]+", key, re.ASCII) else _value(key)


def _value(value: object) -> str:
    if isinstance(value, dict):
        pairs = ", ".join(f"{_key(key)} = {_value(each)}" for key, each in value.items())
        return f"{{ {pairs} }}" if pairs else "{}"
    if isinstance(value, list):
        return f"[{', '.join(map(_value, value))}]"
    return json.dumps(value, ensure_ascii=False)


def with_lines(project: Project, added: list[str]) -> bytes:
    """The content of pyproject.toml with lines at its end. Every byte that it has is kept."""
    file = project.root / "pyproject.toml"
    content = file.read_bytes() if file.exists() else b""
    newline = "\r\n" if b"\r\n" in content else "\n"
    gap = [""] if content and not content.endswith(b"\n") else []
    extended = content + newline.join([*gap, *(added if content else added[1:]), ""]).encode()
    try:
        parse_toml(extended, file.name)
    except UsageError:
        raise Refusal(
            "[tool.wheelgate] cannot be added to pyproject.toml as that is written",
            hint="add this yourself, and run init again:" + "\n".join(added),
        ) from None
    return extended


def append(project: Project, added: list[str]) -> None:
    file = project.root / "pyproject.toml"
    extended = with_lines(project, added)
    with file.open("ab") as end:
        end.write(extended[end.tell() :])
