# SPDX-License-Identifier: Apache-2.0
"""`[tool.wheelgate.downstream]`"""

from __future__ import annotations

from wheelgate.config import values
from wheelgate.config.settings import Setting


def _projects(value: object) -> tuple[str, ...]:
    # Text is one project, in which a comma belongs to the version.
    return values.list_of(values.text)([value] if isinstance(value, str) else value)


PROJECTS = Setting[tuple[str, ...]](
    "downstream.projects",
    _projects,
    (),
    "the projects that depend on this one: each a requirement, a git+ address or a folder",
)
TIMEOUT = Setting(
    "downstream.timeout", values.seconds, 1800.0, "seconds that one run of their tests may take"
)
