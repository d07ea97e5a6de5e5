# SPDX-License-Identifier: Apache-2.0
"""Writes the constraints that keep wheelgate's dependencies and tools from moving."""

from __future__ import annotations

import sys
import tempfile
from importlib.metadata import distribution, distributions
from pathlib import Path

from packaging.requirements import Requirement

from wheelgate.config.project import Project
from wheelgate.host import console, pins
from wheelgate.host.environments import Environment

HEADER = (
    "# The versions of wheelgate's dependencies, and of the tools that it runs.\n"
    "# `nox -s upgrade` renews them.\n"
)

_TOOLS = ("nox[pbs]", "cibuildwheel>=2.23")
_SECONDS = 600


def write(project: Project, *, upgrade: bool) -> None:
    """Pin for every Python and system. Unless upgrading, what runs now is preferred.

    A failure is a Refusal, and leaves the file as it was.
    """
    with tempfile.TemporaryDirectory() as scratch, console.progress("pinning the tools"):
        wanted, resolved = Path(scratch, "wanted.in"), Path(scratch, "resolved.txt")
        wanted.write_text("\n".join([*_requirements(), *_TOOLS]), "utf-8")
        if not upgrade:
            # uv keeps the versions that it finds in its output file, where they fit.
            installed = (f"{each.metadata['Name']}=={each.version}" for each in distributions())
            resolved.write_text("\n".join(line for line in installed if "+" not in line), "utf-8")
        options = ["--universal", "--python", sys.executable, "--python-version", "3.9"]
        options += ["--no-header", "--no-annotate", "--quiet", "--output-file", str(resolved)]
        done = Environment(Path(sys.prefix), project).uv(
            "pip", "compile", wanted, *options, step="pin the tools", timeout=_SECONDS
        )
        done.require("resolving wheelgate's dependencies")
        (project.root / pins.FILE).write_bytes((HEADER + resolved.read_text("utf-8")).encode())


def _requirements() -> list[str]:
    """Those of wheelgate and of its `sanity` extra."""
    found = []
    for requirement in map(Requirement, distribution("wheelgate").requires or []):
        marker = str(requirement.marker)
        if "extra" not in marker:
            found.append(str(requirement))
        elif 'extra == "sanity"' in marker:
            requirement.marker = None
            found.append(str(requirement))
    return found
