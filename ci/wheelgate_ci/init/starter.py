# SPDX-License-Identifier: Apache-2.0
"""The settings that a project starts with."""

from __future__ import annotations

import json
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace

from wheelgate.config.project import Project, parse_toml
from wheelgate.config.settings import Settings
from wheelgate.config.targets import ARCHS, PYTHONS
from wheelgate.errors import Refusal, UsageError
from wheelgate_ci.sanity.checks import RULES
from wheelgate_ci.sanity.registry import FIXES
from wheelgate_ci.sanity.repository import NotApplicable, Repository

# A project that does not follow these today has not asked to, so they start turned off.
_MATTERS_OF_TASTE = ("lint", "format", "import-cycle", "file-size")


def restyle(settings: Settings, name: str) -> None:
    """Give a file that we wrote the project's own style."""
    only_it = replace(Repository.read(settings), changed=frozenset([name]))
    for check in ("lint", "format"):
        with suppress(NotApplicable, Refusal):
            FIXES[check](only_it)


def checks_to_skip(settings: Settings) -> list[str]:
    repository = Repository.read(settings)
    tried = [rule for rule in RULES if rule.name in _MATTERS_OF_TASTE]
    failing = [rule.name for rule in tried if not rule.apply(repository).ok]
    return failing if _uses_mypy(settings.project) else [*failing, "types"]


def _uses_mypy(project: Project) -> bool:
    setup = project.root / "setup.cfg"
    return (
        bool(project.table("tool.mypy"))
        or any((project.root / name).is_file() for name in ("mypy.ini", ".mypy.ini"))
        or (setup.is_file() and b"[mypy]" in setup.read_bytes())
    )


def lines(settings: Settings, skip: list[str]) -> Iterator[str]:
    yield "[tool.wheelgate]"
    yield f"pythons = {json.dumps(settings[PYTHONS])}"
    yield f"archs = {json.dumps(settings[ARCHS])}"
    if skip:
        yield ""
        yield "[tool.wheelgate.sanity]"
        yield "# The project does not follow these. Take one out to turn it on."
        yield f"skip = {json.dumps(skip)}"


def nox_lines(noxfile: str) -> list[str]:
    """For a project whose own noxfile has other sessions."""
    return ["[tool.wheelgate.workflows]", f'nox = "uvx nox -f {noxfile}"']


def append(project: Project, added: list[str]) -> None:
    """Add lines to pyproject.toml, and keep every byte that it has."""
    file = project.root / "pyproject.toml"
    content = file.read_bytes() if file.exists() else b""
    newline = "\r\n" if b"\r\n" in content else "\n"
    gap = [] if not content else [""] if content.endswith(b"\n") else ["", ""]
    addition = newline.join([*gap, *added, ""]).encode()
    try:
        parse_toml(content + addition, file.name)
    except UsageError:
        raise Refusal(
            f"{added[0]} cannot be added to pyproject.toml as that is written",
            hint="add this yourself, and run init again:\n" + "\n".join(added),
        ) from None
    with file.open("ab") as end:
        end.write(addition)
