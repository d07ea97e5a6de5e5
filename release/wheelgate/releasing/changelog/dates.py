# SPDX-License-Identifier: Apache-2.0
"""Finds a date in a heading, and writes another date in the same format."""

from __future__ import annotations

import re
from collections.abc import Iterable
from datetime import date

# Not from the calendar module, whose names follow the locale.
_MONTHS = "January February March April May June July August September October November December"
_WEEKDAYS = "Monday Tuesday Wednesday Thursday Friday Saturday Sunday"
_MONTH = "(?P<name>{})".format("|".join(f"{m[:3]}(?:{m[3:]})?" for m in _MONTHS.split()) + "|Sept")
_WEEKDAY = r"(?:(?P<weekday>(?:Mon|Tue|Wed|Thu|Fri|Sat|Sun)[a-z]*),? )?"
_DAY, _YEAR = r"(?P<day>\d\d?)(?P<ordinal>st|nd|rd|th)?", r"(?P<year>(?:19|20)\d\d)"
_FORMATS = [
    re.compile(rf"(?<![\w.]){_WEEKDAY}{pattern}(?!\d)")
    for pattern in (
        rf"{_YEAR}[-/.](?P<month>\d\d?)[-/.](?P<day>\d\d?)",
        rf"{_YEAR}[-/ ]{_MONTH}[-/ ](?P<day>\d\d?)",
        rf"(?P<first>\d\d?)[-/.](?P<second>\d\d?)[-/.]{_YEAR}",
        rf"{_DAY}\.?[ -](?:of )?{_MONTH}\.?,?[ -]{_YEAR}",
        rf"{_MONTH}\.? {_DAY},? {_YEAR}",
        rf"{_MONTH}\.?,? {_YEAR}",
        rf"{_YEAR}-(?P<month>\d\d)",
    )
]


def find(text: str) -> re.Match[str] | None:
    return next(filter(None, (pattern.search(text) for pattern in _FORMATS)), None)


def is_day_first(texts: Iterable[str]) -> bool:
    """Whether 01/02/2026 is in February, judged by a date among `texts` that leaves no doubt."""
    numeric = [found for found in map(find, texts) if found and "first" in found.groupdict()]
    for found in numeric:
        if max(int(found["first"]), int(found["second"])) > 12:
            return int(found["first"]) > 12
    return any("." in found[0] for found in numeric)


def like(model: re.Match[str], day: date, day_first: bool) -> str:
    """`day`, written as the date that `find` gave."""
    parts = {name: text for name, text in model.groupdict().items() if text}
    numbers = {"day": day.day, "month": day.month, "first": day.month, "second": day.day}
    if day_first:
        numbers.update(first=day.day, second=day.month)
    lengths = {len(parts[name]) for name in numbers if name in parts}
    # Beside a month's name, "12" does not show that a single digit would get a zero.
    padded = parts.get("day", "").startswith("0") if "name" in parts else lengths == {2}
    new = {name: f"{number:0{2 if padded else 1}}" for name, number in numbers.items()}
    new["year"] = str(day.year)
    new["ordinal"] = {1: "st", 2: "nd", 3: "rd"}.get(
        day.day % 20 if day.day < 30 else day.day - 30, "th"
    )
    for key, names, number in (
        ("name", _MONTHS, day.month - 1),
        ("weekday", _WEEKDAYS, day.weekday()),
    ):
        name = names.split()[number]
        new[key] = name if parts.get(key) in names.split() else name[:3]
    text = model[0]
    for name in sorted(parts, key=model.start, reverse=True):
        start, end = (position - model.start() for position in model.span(name))
        text = text[:start] + new[name] + text[end:]
    return text
