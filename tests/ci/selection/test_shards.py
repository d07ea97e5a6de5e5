# SPDX-License-Identifier: Apache-2.0
import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from wheelgate.config.project import Project
from wheelgate.config.settings import Settings
from wheelgate.errors import UsageError
from wheelgate_ci.testing import sharding
from wheelgate_ci.testing.standalone._wheelgate_pytest import partition


@settings(max_examples=25)
@given(st.dictionaries(st.integers().map(str), st.none() | st.floats(0, 100)), st.integers(1, 6))
def test_each_test_has_one_shard_whatever_the_order(tests, count):
    times = {test: seconds for test, seconds in tests.items() if seconds is not None}
    shards = partition(tests, count, times)
    assert shards == partition(reversed(tests), count, times)
    assert shards.keys() == tests.keys()
    assert set(shards.values()) == set(range(1, min(count, len(tests)) + 1))


def test_without_times_the_counts_are_balanced():
    shards = list(partition(map(str, range(10)), 3, {}).values())
    assert sorted(map(shards.count, (1, 2, 3))) == [3, 3, 4]


def test_with_times_the_seconds_are_balanced_and_a_new_test_costs_the_median():
    times = {"long": 4, "a": 1, "b": 1, "c": 1, "deleted": 1000}
    shards = partition(["a", "b", "c", "long", "new"], 2, times)
    assert shards == {"long": 1, "a": 2, "b": 2, "c": 2, "new": 2}


def test_recording_keeps_other_tests_times_but_not_those_of_deleted_files(tmp_path):
    (tmp_path / "a.py").touch()
    (tmp_path / ".test_durations").write_text(json.dumps({"a.py::old": 1, "gone.py::x": 2}))
    project = Settings(Project(tmp_path))
    sharding.record_times(project, {"a.py::new": 0.12345})
    assert sharding.recorded_times(project) == {"a.py::new": 0.123, "a.py::old": 1}


@pytest.mark.parametrize("content", ["<<<<<<< HEAD", "[]", '{"a": "1"}', '{"a": NaN}', '{"a": -1}'])
def test_broken_times_are_refused(tmp_path, content):
    (tmp_path / ".test_durations").write_text(content)
    with pytest.raises(UsageError, match="test_durations"):
        sharding.recorded_times(Settings(Project(tmp_path)))
