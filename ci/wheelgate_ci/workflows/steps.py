# SPDX-License-Identifier: Apache-2.0
"""The pieces of Actions' syntax that every workflow uses, as plain data."""

from __future__ import annotations

import re
from typing import Any

from wheelgate.errors import UsageError

Data = dict[str, Any]

#: Each action's commit, and the release that it is.
PINS = {
    "actions/checkout": ("3d3c42e5aac5ba805825da76410c181273ba90b1", "v7.0.1"),
    "actions/upload-artifact": ("043fb46d1a93c77aae656e7c1c64a875d1fc6a0a", "v7.0.1"),
    "actions/download-artifact": ("3e5f45b2cfb9172054b4087a40e8e0b5a5461e7c", "v8.0.1"),
    "astral-sh/setup-uv": ("c771a70e6277c0a99b617c7a806ffedaca235ff9", "v9.0.0"),
    "pypa/gh-action-pypi-publish": ("dc37677b2e1c63e2034f94d8a5b11f265b73ba33", "v1.14.2"),
}


def expression(code: str) -> str:
    return "${{ " + code + " }}"


def literal(text: str, setting: str) -> str:
    """A setting's text, which Actions must not evaluate."""
    if "${{" in text:
        raise UsageError(f"{setting} may not hold an Actions expression: {text}")
    return text


def slug(text: str) -> str:
    """`text` as a part of a job's id or of a file's name."""
    return re.sub(r"[^A-Za-z0-9_]+", "-", text).strip("-").lower()


def keyed(**values: object) -> Data:
    """The values that are not None, under Actions' spelling: `if_` is `if`, `runs_on` `runs-on`."""
    return {
        key.rstrip("_").replace("_", "-"): value
        for key, value in values.items()
        if value is not None
    }


def action(name: str, /, **inputs: object) -> Data:
    given = keyed(**inputs)
    return keyed(uses=f"{name}@{PINS[name][0]}", with_=given or None)


def workflow(
    name: str, on: Data, group: str, jobs: Data, cancel: bool | str = False, env: Data | None = None
) -> Data:
    return keyed(
        name=name,
        on=on,
        permissions={"contents": "read"},
        concurrency={"group": f"wheelgate-{group}", "cancel-in-progress": cancel},
        defaults={"run": {"shell": "bash"}},
        env=env,
        jobs=jobs,
    )
