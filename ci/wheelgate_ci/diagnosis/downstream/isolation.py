# SPDX-License-Identifier: Apache-2.0
"""Keeps the user's credentials out of the variables that other people's code is given."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from wheelgate.building.settings import ENVIRONMENT as BUILD_ENVIRONMENT
from wheelgate.config.project import Project
from wheelgate.config.settings import Settings
from wheelgate.host.environments import uv_variables
from wheelgate.host.variables import HARMLESS, SECRET
from wheelgate_ci.testing.settings import ENVIRONMENT

_LOGIN = re.compile(r"(?<=://)[^/\s]+@")
# What installers and compilers need, and wheelgate itself.
_FOR_INSTALLING = re.compile(
    r"(UV|PIP|XDG|SSL|CARGO|RUSTUP|CMAKE|GIT_CONFIG)_\w+|\w+_(CA_BUNDLE|PROXY|proxy)|CC|CXX|\w*FLAGS"
    r"|HOME|USERPROFILE|(LOCAL)?APPDATA|TMPDIR|TE?MP|TERM|(NO|FORCE)_COLOR|CI|GITHUB_ACTIONS"
    r"|WHEELGATE_CACHE_DIR"
)


def _may_stay(name: str) -> bool:
    is_needed = HARMLESS.fullmatch(name) or _FOR_INSTALLING.fullmatch(name)
    return bool(is_needed) and not SECRET.search(name)


@contextmanager
def without_secrets() -> Iterator[None]:
    """Strip our own environment to what is needed, so that no program inherits anything else."""
    hidden = {name: os.environ.pop(name) for name in list(os.environ) if not _may_stay(name)}
    try:
        yield
    finally:
        os.environ.update(hidden)


def settings_for(project: Project, home: Path) -> Settings:
    """A dependant's settings, by which its backend and its tests see no login and another home.

    The installer still has the logins in the indexes' addresses.
    """
    seen = {**os.environ, **uv_variables(project)}
    plain = {k: _LOGIN.sub("", v) for k, v in seen.items() if v and _LOGIN.search(v)}
    home.mkdir(exist_ok=True)
    homes = dict.fromkeys(["HOME", "USERPROFILE", "XDG_CONFIG_HOME"], str(home))
    own = Settings(project, environ={})
    table = {
        **project.table("tool.wheelgate"),
        # The user's home has the compilers that a build may need.
        "build": {**project.table("tool.wheelgate.build")}
        | {"environment": {**own[BUILD_ENVIRONMENT], **plain}},
        "tests": {**project.table("tool.wheelgate.tests")}
        | {"environment": {**own[ENVIRONMENT], **plain, **homes}},
    }
    pyproject = {**project.pyproject, "tool": {**project.table("tool"), "wheelgate": table}}
    return Settings(replace(project, pyproject=pyproject), environ={})
