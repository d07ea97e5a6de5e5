# SPDX-License-Identifier: Apache-2.0
import pytest

from support.cells import PYTHON

pytestmark = pytest.mark.integration

REQUIRES = """[
    'stale >= 1.1, <9',  # The cap stays.
    "loose",
    "right>=1.2",
    "absent>=1; python_version < '3'",
]"""


def test_floors_are_found_and_then_written(demo, index):
    for name, first in {"stale": 3, "loose": 1, "right": 0}.items():
        for minor in range(5):
            index.release(name, f"1.{minor}", "2021-01-01", "new = 1" if minor >= first else "")
    demo.start("from stale import new; from loose import new; from right import new", REQUIRES)
    file = demo.root / "pyproject.toml"
    before = file.read_text()

    result = demo.run("bounds", "--python", PYTHON)
    assert sorted(result.json["bounds"], key=lambda each: each["name"]) == [
        {"name": "loose", "declared": None, "works": "1.1"},
        {"name": "right", "declared": "1.2", "works": "1.2"},
        {"name": "stale", "declared": "1.1", "works": "1.3"},
    ]
    assert (result.status, len(result.json["findings"]), file.read_text()) == (1, 2, before)
    assert "absent" in result.json["not_checked"][0]["reason"]

    assert demo.run("bounds", "--python", PYTHON, "--write").status == 0
    assert file.read_text() == before.replace(">= 1.1", ">= 1.3").replace("loose", "loose>=1.1")
    assert demo.run("bounds", "--python", PYTHON).status == 0


def test_tests_that_fail_anyway_give_no_floors(demo, index):
    demo.start("assert False")
    result = demo.run("bounds", "--python", PYTHON)
    assert (result.status, "do not pass with the newest" in result.stderr) == (1, True)
