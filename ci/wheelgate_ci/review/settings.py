# SPDX-License-Identifier: Apache-2.0
"""`[tool.wheelgate.review]`, which is read from a pull request's base."""

from __future__ import annotations

from wheelgate.config import values
from wheelgate.config.settings import Setting

DCO = "dco"

# GitHub refuses a label of more than 50 characters.
_LONGEST_COMPONENT = 50 - len("comp:")
_CODE = "py pyx pxd c cc cpp cxx h hpp cu rs f90"
_NOT_SHIPPED = "/benchmarks/** /doc/** /docs/** **/examples/** /.*/** noxfile.py setup.py"

_texts = values.list_of(values.text)


def _agreement(value: object) -> str | None:
    text = values.text(value).strip()
    return DCO if text.lower() == DCO else text


def _components(value: object) -> dict[str, tuple[str, ...]]:
    components = values.table_of(_texts)(value)
    for name in components:
        if name != name.strip() or not 0 < len(name) <= _LONGEST_COMPONENT:
            raise ValueError(
                f"expected a name of 1 to {_LONGEST_COMPONENT} characters with no space at "
                f"either end, not {name!r}"
            )
    return components


CLA: Setting[str | None] = Setting(
    "review.cla",
    _agreement,
    None,
    'the file of those who signed the CLA, a login or address a line; or "dco" to ask for '
    "sign-offs; unset, neither is checked",
)
COMPONENTS: Setting[dict[str, tuple[str, ...]]] = Setting(
    "review.components",
    _components,
    {},
    "for each component, the patterns of its files; a change to one gives the label comp:NAME",
)
SOURCES = Setting(
    "review.sources",
    _texts,
    (*(f"*.{suffix}" for suffix in _CODE.split()), *(f"!{each}" for each in _NOT_SHIPPED.split())),
    "patterns of the files whose behaviour needs tests",
)
TESTS = Setting(
    "review.tests",
    _texts,
    ("tests/", "test/", "/testing/", "test_*.py", "*_test.*", "tests.py", "conftest.py"),
    "patterns of the files that are tests, or data for them",
)
DESCRIPTION_WORDS = Setting(
    "review.description-words",
    values.positive_integer,
    5,
    "how many different words a description needs, beyond the template's",
)
REQUIRED_CHECKS: Setting[tuple[str, ...]] = Setting(
    "review.required-checks",
    _texts,
    (),
    "names of the checks that must have run before a pull request is ready to pull; * matches "
    "any text",
)
REMIND_AFTER_DAYS = Setting(
    "review.remind-after-days",
    values.positive_integer,
    14,
    "days without activity after which a pull request gets its one reminder",
)
