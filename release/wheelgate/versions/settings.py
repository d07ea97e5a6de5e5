# SPDX-License-Identifier: Apache-2.0
"""The settings that name points in a project's history."""

from __future__ import annotations

import re
from typing import Optional

from wheelgate.config import values
from wheelgate.config.project import Project
from wheelgate.config.settings import Setting
from wheelgate.versions.patterns import PLACEHOLDER


def _tag_pattern(value: object) -> str:
    pattern = values.text(value)
    if pattern.count(PLACEHOLDER) != 1:
        raise ValueError(f"expected a pattern that holds {PLACEHOLDER} once, not {value!r}")
    if not re.fullmatch(r"\w[\w@.-]*(/\w[\w@.-]*)*", pattern.replace(PLACEHOLDER, "1")):
        raise ValueError(f"{value!r} gives no plain tag name; use letters, digits and _ - . / @")
    return pattern


def _habit(project: Project) -> str:
    from wheelgate.versions.tags import habitual_pattern

    return habitual_pattern(project)


TAG = Setting(
    "release.tag",
    _tag_pattern,
    _habit,
    "the name of a release's tag; by default like the last one, else v{version}",
)
API_SINCE = Setting[Optional[str]](
    "sanity.api-since", values.text, None, "the git ref whose public API must keep working"
)
