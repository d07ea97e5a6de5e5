# SPDX-License-Identifier: Apache-2.0
"""The settings under `[tool.wheelgate.wheel]`."""

from __future__ import annotations

import re
from typing import Literal, Union

from wheelgate.config import values
from wheelgate.config.settings import Setting
from wheelgate.report.rules import Ignore

#: How many wheels a release has, or a tag pattern for each.
Expected = Union[int, Literal["any"], tuple[str, ...]]


def _expected(value: object) -> Expected:
    if str(value).lower() == "any":
        return "any"
    if not isinstance(value, list) and re.fullmatch(r"[-\d. ]*|True|False", str(value)):
        return values.positive_integer(value)
    patterns = values.list_of(values.text)(value)
    if not patterns:
        raise ValueError("expected a number, or at least one tag pattern")
    return patterns


def _module(value: object) -> str:
    name = values.text(value).strip()
    if not all(part.isidentifier() for part in name.split(".")):
        raise ValueError(f"expected the name of a module, such as demo.core, not {value!r}")
    return name


def _ignore(value: object) -> Ignore:
    table = values.record(value, required=["rule", "reason"], optional=["path"])
    if not str(table["reason"]).strip():
        raise ValueError(f"the ignore for {table['rule']} needs a reason")
    return Ignore(**{key: values.text(each) for key, each in table.items()})


WHEELS: Setting[Expected] = Setting(
    "wheel.wheels",
    _expected,
    1,
    "how many wheels a release has, or `any`, or tag patterns that each match exactly one wheel",
)
SIZE_LIMIT = Setting(
    "wheel.size-limit", values.size, 100 << 20, "the largest size of a file, in binary units"
)
IMPORTS: Setting[tuple[str, ...]] = Setting(
    "wheel.imports",
    values.list_of(_module),
    (),
    "modules for which any failure to import is an error; by default the top-level packages",
)
NEVER_IMPORT: Setting[tuple[str, ...]] = Setting(
    "wheel.never-import",
    values.list_of(values.text),
    (),
    "patterns of modules that the gate must not import, since importing them does something",
)
ENVIRONMENT: Setting[dict[str, str]] = Setting(
    "wheel.environment",
    values.table_of(values.text),
    {},
    "variables to set for imports, which see almost none of yours, and for the smoke script",
)
FETCH = Setting(
    "wheel.fetch", values.boolean, True, "whether to download a claimed Python that is missing"
)
SMOKE: Setting[str | None] = Setting(
    "wheel.smoke", values.text, None, "a Python script that must pass against the installed wheel"
)
IGNORE: Setting[tuple[Ignore, ...]] = Setting(
    "wheel.ignore",
    values.list_of(_ignore),
    (),
    "findings to set aside: tables of a rule, a reason and optionally a path pattern",
)
TIMEOUT = Setting(
    "wheel.timeout",
    values.seconds,
    120.0,
    "seconds after which an import, or the smoke script, counts as hung",
)
