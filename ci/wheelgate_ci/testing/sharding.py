# SPDX-License-Identifier: Apache-2.0
"""Shards, and the recorded times that balance them.

The times are a file in the repository and never a cache: runners that disagreed on them would
each leave a test to the others.
"""

from __future__ import annotations

import argparse
import json
import math
import re
from collections.abc import Mapping
from typing import NamedTuple

from wheelgate.config.settings import Settings
from wheelgate.errors import UsageError
from wheelgate_ci.testing.settings import TIMES


class Shard(NamedTuple):
    number: int
    of: int


def add_flag(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--shard", type=_shard, metavar="K/N", help="only part K of N, counted from 1"
    )


def _shard(text: str) -> Shard:
    found = re.fullmatch(r"(\d{1,9})/(\d{1,9})", text.strip())
    if not found or not 1 <= int(found[1]) <= int(found[2]):
        raise argparse.ArgumentTypeError(f"expected K/N with K from 1 to N, as 2/4, not {text!r}")
    return Shard(int(found[1]), int(found[2]))


def recorded_times(settings: Settings) -> dict[str, float]:
    file = settings.project.root / settings[TIMES]
    if not file.exists():
        return {}
    hint = "delete it, and run `wheelgate tests run --record-times`"
    try:
        times = json.loads(file.read_text("utf-8-sig"))
    except ValueError as error:
        raise UsageError(f"{settings[TIMES]} is not JSON: {error}", hint=hint) from None
    if not isinstance(times, dict) or not all(map(_is_duration, times.values())):
        raise UsageError(f"{settings[TIMES]} must map each test to its seconds", hint=hint)
    return times


def _is_duration(value: object) -> bool:
    return isinstance(value, (int, float)) and 0 <= value < math.inf


def record_times(settings: Settings, times: Mapping[str, float]) -> None:
    """Lay `times` over the recorded ones, and forget those whose file is gone."""
    root = settings.project.root
    merged = {**recorded_times(settings), **times}
    kept = {t: round(s, 3) for t, s in merged.items() if (root / t.partition("::")[0]).exists()}
    file = root / settings[TIMES]
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text(json.dumps(kept, indent=2, sort_keys=True) + "\n", "utf-8")
