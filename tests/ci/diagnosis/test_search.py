# SPDX-License-Identifier: Apache-2.0
import pytest
from hypothesis import given
from hypothesis import strategies as st
from packaging.specifiers import SpecifierSet

from wheelgate_ci.diagnosis.bounds.floors import Floor, settle
from wheelgate_ci.diagnosis.bounds.writing import with_floor
from wheelgate_ci.diagnosis.experiment import Outcome
from wheelgate_ci.diagnosis.search import boundary


def search(count, change, skipped):
    asked = []

    def is_past(index):
        asked.append(index)
        return None if index in skipped else index >= change

    return boundary(count, is_past), asked


@given(st.integers(0, 63), st.sets(st.integers(0, 62)))
def test_only_what_cannot_be_tried_lies_inside_the_boundary(change, skipped):
    (before, past), asked = search(64, change, skipped)
    assert before < change <= past
    assert set(range(before + 1, past)) <= skipped
    assert len(asked) == len(set(asked))


def test_the_steps_are_logarithmic_even_past_a_long_broken_stretch():
    assert max(len(search(64, change, ())[1]) for change in range(64)) == 6
    assert len(search(1024, 900, range(300, 700))[1]) <= 14


def test_floors_that_pass_alone_but_not_together_are_raised():
    floors = [Floor(name, SpecifierSet(), ["1", "2", "3"]) for name in "ab"]

    def run(versions):
        clash = versions == {"a": "1", "b": "1"}
        return Outcome({"test": "clash"} if clash else {}, ["other"])

    assert settle(floors, run).is_green
    assert [(each.works, bool(each.failed)) for each in floors] == [("1", False), ("2", True)]


@pytest.mark.parametrize(
    ("line", "raised"),
    [
        ("attrs", "attrs>=2.1"),
        (
            "attrs[fast] >= 1.0, <3 ; python_version >= '3.9'",
            "attrs[fast] >= 2.1, <3 ; python_version >= '3.9'",
        ),
        ("attrs (>1,!=2.2)", "attrs (>=2.1,!=2.2)"),
        ("attrs~=2.0", "attrs>=2.1,~=2.0"),
        ("attrs; os_name == 'posix'", "attrs>=2.1; os_name == 'posix'"),
    ],
)
def test_a_floor_is_written_beside_caps_and_markers(line, raised):
    assert with_floor(line, "2.1") == raised
