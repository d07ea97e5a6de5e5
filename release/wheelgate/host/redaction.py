# SPDX-License-Identifier: Apache-2.0
"""Keeps secrets out of the terminal, reports and the job log."""

from __future__ import annotations

import os
import re

_MASK = "***"
_URL_CREDENTIALS = re.compile(r"(?<=://)(?!git@)[^/\s]+(?=@)")
_SECRET_NAME = re.compile(r"(TOKEN|PASSWORD|SECRET|API_KEY)$")
# Shorter values in the environment are switches and placeholders that occur in any text.
_SHORTEST_GUESSED_SECRET = 8

_concealed: set[str] = set()


def conceal(secret: str | None) -> None:
    """Mask `secret` in all that is shown or logged from now on."""
    if secret:
        _concealed.add(secret)


def conceal_environment() -> None:
    """Start afresh from the variables whose names say that they hold a secret."""
    _concealed.clear()
    for name, value in os.environ.items():
        if _SECRET_NAME.search(name) and len(value) >= _SHORTEST_GUESSED_SECRET:
            conceal(value)


def redact(text: str) -> str:
    for secret in sorted(_concealed, key=len, reverse=True):
        text = text.replace(secret, _MASK)
    return _URL_CREDENTIALS.sub(_MASK, text)
