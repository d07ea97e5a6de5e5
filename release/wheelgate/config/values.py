# SPDX-License-Identifier: Apache-2.0
"""Parsers for the values of settings. Each raises ValueError that says what it expects.

Each also takes text, which is all that a flag or an environment variable can give.
"""

from __future__ import annotations

import re
import shlex
from collections.abc import Callable, Collection, Mapping
from typing import Any, TypeVar

from wheelgate.errors import suggestion

T = TypeVar("T")
Parser = Callable[[object], T]

_UNITS = "KMGT"
_SIZE = re.compile(rf"(\d+(?:\.\d+)?) ?(?:([{_UNITS}])I?)?B?")
_SHELL_OPERATOR = re.compile(r"&&?|\|\|?|<|\d?>>?|\d?>&\d|.*;")
_BOOLEANS = {"true": True, "1": True, "yes": True, "false": False, "0": False, "no": False}


def text(value: object) -> str:
    if not isinstance(value, str) or not value.strip():
        raise ValueError(f"expected text, not {value!r}")
    return value


def boolean(value: object) -> bool:
    if str(value).lower() not in _BOOLEANS:
        raise ValueError(f"expected true or false, not {value!r}")
    return _BOOLEANS[str(value).lower()]


def positive_integer(value: object) -> int:
    if not str(value).isdecimal() or int(str(value)) < 1:
        raise ValueError(f"expected a whole number above 0, not {value!r}")
    return int(str(value))


def seconds(value: object) -> float:
    if not re.fullmatch(r"\d*\.?\d+", str(value)) or not float(str(value)):
        raise ValueError(f"expected a number of seconds above 0, not {value!r}")
    return float(str(value))


def size(value: object) -> int:
    """Bytes, from a number or from text in binary units: 200K, 1.5M, 2 GiB."""
    found = _SIZE.fullmatch(str(value).strip().upper())
    count = int(float(found[1]) * 1024 ** (_UNITS.find(found[2] or "B") + 1)) if found else 0
    if not count:
        raise ValueError(f"expected a size such as 200K or 1.5M, not {value!r}")
    return count


def format_size(count: int) -> str:
    """The inverse of `size`, to three figures."""
    power = min(max(abs(count).bit_length() - 1, 0) // 10, len(_UNITS))
    scaled = count / 1024**power
    figure = f"{scaled:.3g}" if abs(scaled) < 100 else f"{scaled:.0f}"
    return figure + ("B" + _UNITS)[power]


def command(value: object) -> tuple[str, ...]:
    """A command's words, from a list or from text split as a shell would. No shell runs it."""
    words = _split(value) if isinstance(value, str) else value
    if not isinstance(words, (list, tuple)) or not words:
        raise ValueError(f"expected a command, as text or a list of words, not {value!r}")
    return tuple(text(word) for word in words)


def _split(line: str) -> list[str]:
    # Passed on as arguments, the rest of `lint && test` would never run, and might seem to pass.
    words = shlex.split(line)
    unquoted = re.sub(r"""\\.|'[^']*'|"(?:\\.|[^"\\])*\"""", "_", line)
    for word in filter(_SHELL_OPERATOR.fullmatch, unquoted.split()):
        raise ValueError(f"no shell runs this command, so `{word}` would not work; use sh -c '...'")
    return words


def choice(*options: str) -> Parser[str]:
    def parse(value: object) -> str:
        if str(value).lower() not in options:
            raise ValueError(f"expected one of {', '.join(options)}, not {value!r}")
        return str(value).lower()

    return parse


def list_of(item: Parser[T]) -> Parser[tuple[T, ...]]:
    """A list, or text with commas between the items."""

    def parse(value: object) -> tuple[T, ...]:
        if isinstance(value, str):
            value = [part.strip() for part in value.split(",") if part.strip()]
        if not isinstance(value, (list, tuple)):
            raise ValueError(f"expected a list, not {value!r}")
        return tuple(item(each) for each in value)

    return parse


def table_of(item: Parser[T]) -> Parser[dict[str, T]]:
    """A table whose keys the user chooses."""
    return lambda value: {key: item(each) for key, each in _table(value).items()}


def variables(value: object) -> dict[str, str]:
    """A table of environment variables."""
    table = _table(value)
    for name, given in table.items():
        if not name or "=" in name or "\0" in name:
            raise ValueError(f"{name!r} cannot be the name of a variable")
        if type(given) not in (str, int) or "\0" in str(given):
            raise ValueError(f"expected text in quotes, not {given!r}")
    return {name: str(given) for name, given in table.items()}


def record(
    value: object, required: Collection[str], optional: Collection[str] = ()
) -> Mapping[str, Any]:
    """A table with fixed keys."""
    table = _table(value)
    known = [*required, *optional]
    for key in table:
        if key not in known:
            raise ValueError(f"unknown key {key}; {suggestion(str(key), known)}")
    for key in required:
        if key not in table:
            raise ValueError(f"{key} is missing from {value!r}")
    return table


def _table(value: object) -> Mapping[str, Any]:
    if not isinstance(value, Mapping):
        raise ValueError(f"expected a table, not {value!r}")
    return value
