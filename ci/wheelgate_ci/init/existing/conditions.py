# SPDX-License-Identifier: Apache-2.0
"""Works out a step's `if` for one entry of the matrix, where that alone decides it."""

from __future__ import annotations

import re
from collections.abc import Mapping

_COMPARISON = re.compile(r"matrix\.([\w.-]+) *([=!]=) *'([^']*)'")


def is_false(condition: str, values: Mapping[str, str]) -> bool:
    """True only if that is certain. Comparisons with text, `&&` and `||` are understood."""
    text = condition.strip().removeprefix("${{").removesuffix("}}")
    if "(" in text:
        return False
    return all(
        any(_fails(term.strip(), values) for term in alternative.split("&&"))
        for alternative in text.split("||")
    )


def _fails(term: str, values: Mapping[str, str]) -> bool:
    found = _COMPARISON.fullmatch(term)
    if not found or found[1] not in values:
        return False
    # GitHub ignores letter case.
    is_equal = values[found[1]].lower() == found[3].lower()
    return is_equal != (found[2] == "==")
