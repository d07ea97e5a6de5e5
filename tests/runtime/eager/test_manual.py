# SPDX-License-Identifier: Apache-2.0
"""docs/tensorlet.md runs, and lists the API as it is."""

import functools
import re
from pathlib import Path
from types import ModuleType

import tensorlet as tf

PAGE = (Path(__file__).parents[3] / "docs" / "tensorlet.md").read_text(encoding="utf-8")


def test_the_programs_run():
    names = {}
    for program in re.findall(r"```python\n(.*?)```", PAGE, re.DOTALL):
        exec(program, names)
    assert names["root"](9.0) == 3


def test_the_api_table_is_complete():
    rows = dict(re.findall(r"^\| `tf([\w.]*)` \| (.*) \|$", PAGE, re.MULTILINE))
    listed = {path: set(re.findall(r"`(\w+)`", names)) for path, names in rows.items()}
    elsewhere = {*tf._LAZY_MODULES, *tf._LAZY_NAMES["graph"], *tf._LAZY_NAMES["devices"]}
    eager = set(tf.__all__) - elsewhere
    assert listed.pop("") == {
        name for name in eager if not isinstance(getattr(tf, name), ModuleType)
    }
    for path, names in listed.items():
        assert names == set(functools.reduce(getattr, path.split(".")[1:], tf).__all__)
