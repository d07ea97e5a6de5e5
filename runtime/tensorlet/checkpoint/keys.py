# SPDX-License-Identifier: Apache-2.0
"""How a checkpoint names what it holds: by the path of attributes that leads to each object."""

from __future__ import annotations

from urllib.parse import quote

COUNTER = "save_counter"
# No attribute's name gives one of these, as `child_key` escapes "@" and "/".
SLOT = "/@slot/"
STATE = "/@state/"
POSITION = "/@variable/"


def child_key(key: str, name: str) -> str:
    return (f"{key}/" if key else "") + quote(name, safe="")


def slot_key(variable: str, optimizer: str, slot: str) -> str:
    return f"{variable}{SLOT}{child_key(optimizer, slot)}"
