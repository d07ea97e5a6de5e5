# SPDX-License-Identifier: Apache-2.0
"""The manual's programs run, and it lists the API as it is."""

import functools
import re
import runpy
from pathlib import Path
from types import ModuleType

import pytest

import tensorlet as tf
from support.modes import ON_XLA

ROOT = Path(__file__).parents[2]
PAGE = "".join((ROOT / "docs" / name).read_text("utf-8") for name in ("tensorlet.md", "layers.md"))


@pytest.mark.parametrize(
    "page",
    [
        *("README.md", "docs/tensorlet.md", "docs/graphs.md", "docs/layers.md"),
        pytest.param("docs/xla.md", marks=ON_XLA),
    ],
)
@pytest.mark.usefixtures("seeded")
def test_the_programs_run(page, tmp_path):
    programs = re.findall(r"```python\n(.*?)```", (ROOT / page).read_text("utf-8"), re.DOTALL)
    assert programs
    # In a file, since AutoGraph reads the source.
    (tmp_path / "page.py").write_text("\n".join(programs), "utf-8")
    runpy.run_path(str(tmp_path / "page.py"))


def test_the_api_table_is_complete():
    rows = dict(re.findall(r"^\| `tf([\w.]*)` \| (.*) \|$", PAGE, re.MULTILINE))
    listed = {path: set(re.findall(r"`(\w+)`", names)) for path, names in rows.items()}
    of_graphs = {"function", *tf._LAZY_NAMES["graph"]}
    elsewhere = {*tf._LAZY_MODULES, *of_graphs, *tf._LAZY_NAMES["devices"]}
    eager = set(tf.__all__) - elsewhere
    assert listed.pop("") == {
        name for name in eager if not isinstance(getattr(tf, name), ModuleType)
    }
    for path, names in listed.items():
        assert names == set(functools.reduce(getattr, path.split(".")[1:], tf).__all__)
