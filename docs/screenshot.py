# SPDX-License-Identifier: Apache-2.0
"""Draws the README's picture from a real run: `python docs/screenshot.py`.

It builds a small project whose tests pass in its checkout, and gates the wheel.
"""

from __future__ import annotations

import io
import os
import subprocess
import tempfile
from pathlib import Path

from rich.console import Console
from rich.padding import Padding
from rich.text import Text

PROJECT = {
    "pyproject.toml": """\
[build-system]
requires = ["setuptools"]
build-backend = "setuptools.build_meta"

[project]
name = "invoice"
version = "1.4.1"
requires-python = ">=3.10,<3.12"
dependencies = ["typing-extensions>=4.0"]
""",
    "invoice/__init__.py": "from typing_extensions import override\n",
    "invoice/render.py": (
        "from importlib.resources import files\n\n\n"
        "def page():\n    return (files('invoice') / 'page.html').read_text()\n"
    ),
    "invoice/page.html": "<h1>Invoice</h1>\n",
}
# rich's own template fetches a font, which GitHub does not allow an image to do.
TEMPLATE = """\
<svg viewBox="0 0 {width} {height}" xmlns="http://www.w3.org/2000/svg">
<style>
.{unique_id}-matrix {{ font-family: monospace; font-size: {char_height}px; }}
{styles}
</style>
<defs>{lines}</defs>
{chrome}
<g transform="translate({terminal_x}, {terminal_y})">
{backgrounds}
<g class="{unique_id}-matrix">{matrix}</g>
</g>
</svg>
"""


def gate_output(root: Path) -> str:
    for name, text in PROJECT.items():
        (root / name).parent.mkdir(exist_ok=True)
        (root / name).write_text(text, "utf-8")
    for command in ("git init --quiet", "git add --all", "wheelgate build"):
        subprocess.run(command.split(), cwd=root, check=True, capture_output=True)
    env = {**os.environ, "FORCE_COLOR": "1"}
    gate = subprocess.run(["wheelgate", "verify"], cwd=root, env=env, stdout=subprocess.PIPE)
    return gate.stdout.decode().rstrip()


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        output = gate_output(Path(folder))
    console = Console(record=True, width=110, file=io.StringIO())
    console.print(Text.assemble(("$ ", "dim"), ("wheelgate verify", "bold")))
    for line in Text.from_ansi(output).split(allow_blank=True):
        # A long line goes on under its own start.
        indent = len(line.plain) - len(line.plain.lstrip())
        console.print(Padding.indent(line[indent:], indent) if line else "")
    picture = console.export_svg(title="", code_format=TEMPLATE, unique_id="gate")
    Path(__file__).with_name("gate.svg").write_text(picture, "utf-8")
    print(output)


if __name__ == "__main__":
    main()
