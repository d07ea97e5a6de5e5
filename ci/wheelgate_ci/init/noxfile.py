# SPDX-License-Identifier: Apache-2.0
"""Writes a project's noxfile, in the project's own style."""

from __future__ import annotations

import json
import re
from collections.abc import Iterable, Sequence
from importlib.resources import files
from pathlib import Path
from string import Template

from wheelgate.config.project import Project
from wheelgate.config.settings import Settings
from wheelgate.errors import Refusal
from wheelgate_ci.init import claims
from wheelgate_ci.init.sessions import Session
from wheelgate_ci.sanity import declared, running

# The second is for a project that has a noxfile of its own.
NAMES = ("noxfile.py", "noxfile_wheelgate.py")

_TOOL_SETTINGS = ("pyproject.toml", "setup.cfg", "tox.ini", ".flake8", ".codespellrc", ".pylintrc")
_EXCLUSIONS = re.compile(r"(?m)^[\w-]*(?:exclude|skip|ignore)[\w-]* *=([^=]*)")
_BELOW_TOX = """\
# The project's tools are set to pass over .tox, and would read .nox.
nox.options.envdir = ".tox/nox"
"""


def place(root: Path) -> Path:
    """The noxfile that runs wheelgate, or the name that it will have."""
    for path in (root / name for name in NAMES):
        if not path.exists() or b'session.run("wheelgate"' in path.read_bytes().replace(b"'", b'"'):
            return path
    raise Refusal(f"{' and '.join(NAMES)} are both in use", hint="rename the second")


def text(source: str, sessions: Iterable[Session], project: Project) -> str:
    is_native = claims.has_native_code(project)
    own = "".join(f"\n\n{session.code()}\n" for session in sessions)
    template = Template(files(__package__).joinpath("noxfile.template").read_text("utf-8"))
    ours = template.substitute(
        source=json.dumps(source),
        more_imports="import sys\n" if "not sys.platform" in own else "",
        more_options=_BELOW_TOX if own and _excludes_only_tox(project) else "",
        # A laptop may have no Docker for cibuildwheel, so this session builds one plain wheel.
        build_options=', "--builder", "build"' if is_native else "",
        verify_options=', "--wheels", "any"' if is_native else "",
    )
    return ours + own


def _excludes_only_tox(project: Project) -> bool:
    """Whether a tool's list of folders to pass over, which replaces its own, lacks `.nox`."""
    paths = filter(Path.is_file, (project.root / name for name in _TOOL_SETTINGS))
    texts = (path.read_text("utf-8-sig", "replace") for path in paths)
    lists = (found for each in texts for found in _EXCLUSIONS.findall(each))
    return any(".tox" in each and ".nox" not in each for each in lists)


def restyle(settings: Settings, path: Path) -> None:
    """Apply the project's fixes and format, and set aside the lint rules that the file still fails.

    A file of ours must not turn the project's lint red.
    """
    findings = running.restyle(settings, path.name).errors
    codes = sorted({each.message.split()[0] for each in findings if each.path == path.name})
    comments = [f"# ruff: noqa: {', '.join(codes)}\n"] if codes else []
    # flake8 is not run here, and by default allows shorter lines than ruff writes.
    lines = path.read_text("utf-8").splitlines()
    if not codes and _uses_flake8(settings.project, lines) and max(map(len, lines)) > 79:
        comments.append("# flake8: noqa\n")
    if comments:
        path.write_bytes("".join(comments).encode() + path.read_bytes())
        running.restyle(settings, path.name)


def _uses_flake8(project: Project, noxfile: Sequence[str]) -> bool:
    return any("flake8" in line for line in noxfile) or bool(declared.pre_commit(project, "flake8"))
