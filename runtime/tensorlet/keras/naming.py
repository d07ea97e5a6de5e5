# SPDX-License-Identifier: Apache-2.0
"""Keras's names: for objects that were given none, and for objects that a string chooses."""

from __future__ import annotations

import collections
import itertools
from collections.abc import Iterator, Mapping
from typing import Any

from tensorlet.core.left_out import left_out
from tensorlet.training.module import snake_case

_counts: dict[str, Iterator[int]] = collections.defaultdict(itertools.count)


def default_name(instance: object) -> str:
    """Returns `dense` for the first `Dense`, `dense_1` for the second, and so on."""
    name = snake_case(type(instance).__name__.replace("1D", "1d").replace("2D", "2d"))
    count = next(_counts[name])
    return f"{name}_{count}" if count else name


def by_name(choice: Any, known: Mapping[str, Any], what: str) -> Any:
    """Returns `choice` if it can be called, or else what it names. A class is instantiated."""
    if not callable(choice):
        if not isinstance(choice, str) or snake_case(choice) not in known:
            instead = f"give a function, or one of {', '.join(sorted(known))}"
            raise ValueError(left_out(f"the {what} {choice!r}", instead))
        choice = known[snake_case(choice)]
    return choice() if isinstance(choice, type) else choice
