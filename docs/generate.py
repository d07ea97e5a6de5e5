# SPDX-License-Identifier: Apache-2.0
"""Writes rules.md and settings.md from the code's own descriptions. `--check` only compares."""

from __future__ import annotations

import json
import sys
from collections.abc import Iterator
from itertools import groupby
from pathlib import Path
from typing import Any

from wheelgate.cli.rules import catalogue
from wheelgate.config.settings import Setting, known
from wheelgate.config.values import format_size, size

NOTICE = "<!-- Written by docs/generate.py from the source. -->"

SETTINGS_INTRODUCTION = """\
A value comes from a flag, else from the environment, else from `pyproject.toml`, else from its
default. `wheelgate config` shows each value and where it came from. An unknown key is refused.

A variable is `WHEELGATE_` and the key in capitals: `wheel.size-limit` is
`WHEELGATE_WHEEL_SIZE_LIMIT`. Give a list with commas (`3.11,3.12`) or as TOML. Sizes are in binary
units (`200K`, `1.5M`). A command is a list of words, or text that is split as a shell would split
it; no shell runs it. The settings of `wheelgate sync` are in [a file of their own](sync.md)."""

RULES_INTRODUCTION = """\
An error fails the command and a warning does not. A rule may give a finding the other severity when
the evidence calls for it. `wheelgate rules NAME` prints an entry of this page. The pages on
[releasing](releasing.md#when-a-step-fails) and [sync](sync.md) say more of their refusals."""


def rules_page() -> Iterator[str]:
    yield from ("# Rules", NOTICE, RULES_INTRODUCTION)
    entries = sorted(
        catalogue(), key=lambda entry: (not entry["command"].startswith("verify"), entry["command"])
    )
    for command, rules in groupby(entries, key=lambda entry: entry["command"]):
        yield f"## {command}"
        for rule in rules:
            yield f"### {rule['rule']}"
            yield f"*{rule['severity'].capitalize()}.* {rule['doc']}"


def settings_page() -> Iterator[str]:
    yield from ("# Settings", NOTICE, SETTINGS_INTRODUCTION)
    for section, settings in groupby(sorted(known().values(), key=_section), key=_section):
        yield f"## [{'.'.join(filter(None, ['tool.wheelgate', section]))}]"
        yield "\n".join(
            ["| key | default | meaning |", "| --- | --- | --- |", *map(_row, settings)]
        )


def _section(setting: Setting[Any]) -> str:
    return setting.key.rpartition(".")[0]


def _row(setting: Setting[Any]) -> str:
    value = setting.default
    if callable(value):
        default = "from the project"
    elif value in (None, (), {}):
        default = ""
    else:
        default = f"`{json.dumps(format_size(value) if setting.parse is size else value)}`"
    cells = [f"`{setting.key.rpartition('.')[2]}`", default, setting.doc.replace("|", r"\|")]
    return f"| {' | '.join(cells)} |"


def main() -> None:
    for name, blocks in {"rules.md": rules_page(), "settings.md": settings_page()}.items():
        path, text = Path(__file__).with_name(name), "\n\n".join(blocks) + "\n"
        if "--check" not in sys.argv:
            path.write_bytes(text.encode())
        elif path.read_text("utf-8") != text:
            sys.exit(f"docs/{name} is out of date: run docs/generate.py")


if __name__ == "__main__":
    main()
