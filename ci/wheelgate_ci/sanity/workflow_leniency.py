# SPDX-License-Identifier: Apache-2.0
"""Rewrites the forms that GitHub accepts in a workflow, but that its published schema refuses."""

from __future__ import annotations

import re
from typing import Any

import yaml

_BOOLEAN = "tag:yaml.org,2002:bool"
_FILTERS = re.compile(r"(branches|tags|paths)(-ignore)?|workflows")
_TEXT_KEYS = ("name", "run", "description")


class _Loader(yaml.SafeLoader):
    """As in YAML 1.2, which GitHub reads, `on` and `yes` are text."""


_Loader.yaml_implicit_resolvers = {
    first: [(tag, pattern) for tag, pattern in resolvers if tag != _BOOLEAN or first in "tTfF"]
    for first, resolvers in yaml.SafeLoader.yaml_implicit_resolvers.items()
}


def as_github_reads(text: str) -> Any:
    return _tidy(yaml.load(text, _Loader), ())


def _tidy(value: Any, path: tuple[str, ...]) -> Any:
    if "matrix" in path[2:]:
        return value
    if isinstance(value, list):
        return [_tidy(each, path) for each in value]
    if isinstance(value, dict):
        kept = {str(key): each for key, each in value.items() if not _is_idle(key, each)}
        return {key: _tidy(each, (*path, key)) for key, each in _with_usual_types(kept).items()}
    parent, key = ("", "", *path)[-2:]
    if value is None and parent in ("env", "with"):
        return ""
    if isinstance(value, (bool, int, float)) and key in _TEXT_KEYS:
        return str(value)
    return value


def _is_idle(key: object, value: object) -> bool:
    """Whether GitHub passes over this entry."""
    if key == "strategy":
        return isinstance(value, dict) and value.keys() <= {"fail-fast", "max-parallel"}
    return key in ("env", "with") and not value


def _with_usual_types(table: dict[str, Any]) -> dict[str, Any]:
    """A filter may be a single pattern, and an input's default may be quoted or not."""
    table = {
        k: [v] if _FILTERS.fullmatch(k) and isinstance(v, str) else v for k, v in table.items()
    }
    default, kind = table.get("default"), table.get("type", "string")
    if kind == "boolean" and default in ("true", "false"):
        table["default"] = default == "true"
    elif kind in ("string", "choice") and isinstance(default, (bool, int, float)):
        table["default"] = str(default)
    return table
