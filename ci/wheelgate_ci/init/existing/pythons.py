# SPDX-License-Identifier: Apache-2.0
"""The names that tox and workflows give to Pythons, in the spelling of the setting `pythons`."""

from __future__ import annotations

import re
from collections.abc import Iterable

_NAME = re.compile(
    r"(?:(?P<pypy>pypy-?)|py|python|cpython-?)?(?P<major>[23])(?:(?<=[a-z]\d)|\.)\.?(?P<minor>\d+)"
    r"(?:\.(?:\d+|x))?(?P<free>t)?(?:-dev|-v[\d.]+|-?(?:a|alpha|b|beta|rc)\.?\d+)?"
)
_ANY_PYTHON = re.compile(r"(py|python|pypy)3?")


def named(name: object) -> str | None:
    """`3.12` for `py312`, `3.14t` for `py3.14t`, `pypy3.11` for `pypy-3.11`; else None."""
    found = _NAME.fullmatch(str(name).lower())
    if not found:
        return None
    prefix = "pypy" if found["pypy"] else ""
    return f"{prefix}{found['major']}.{found['minor']}{found['free'] or ''}"


def is_factor(factor: str) -> bool:
    """Whether this part of a tox environment's name says which Python runs it."""
    return bool(named(factor) or _ANY_PYTHON.fullmatch(factor))


def version(python: str) -> str:
    """The version of the language: `3.11` for `pypy3.11`."""
    return python.strip("pyt")


def in_order(pythons: Iterable[str]) -> list[str]:
    """Each once: CPython from old to new, then its free-threaded builds, then PyPy."""

    def key(python: str) -> tuple[object, ...]:
        numbers = map(int, version(python).split("."))
        return python.startswith("pypy"), python.endswith("t"), *numbers

    return sorted(set(pythons), key=key)
