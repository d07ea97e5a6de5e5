# SPDX-License-Identifier: Apache-2.0
"""`wheelgate tests list`, with a real pytest."""

import os
import sys

import pytest

from support.cli import wheelgate
from support.repos import commit, write

pytestmark = pytest.mark.slow

PROJECT = {
    "pyproject.toml": "[tool.pytest.ini_options]\n"
    "addopts = \"-v -s -p xdist -n 2 -m 'not online'\"\nmarkers = ['online']\n",
    "limits.py": "LIMIT = 1",
    "tests/test_a.py": "import limits\nprint('noise::on_import')\ndef test_one(): pass",
    "tests/test_b.py": """
import pytest
@pytest.mark.parametrize("word", {"x y", "a::b"})
def test_two(word): pass
@pytest.mark.online
def test_deselected(): pass
""",
}
TESTS = [
    "tests/test_a.py::test_one",
    "tests/test_b.py::test_two[a::b]",
    "tests/test_b.py::test_two[x y]",
]


@pytest.fixture
def project(tmp_path, monkeypatch):
    monkeypatch.delenv("VIRTUAL_ENV", raising=False)
    monkeypatch.setenv("PATH", os.path.dirname(sys.executable), prepend=os.pathsep)
    monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")
    return write(tmp_path, PROJECT)


def listed(project, *arguments):
    result = wheelgate("tests", "list", *arguments, cwd=project)
    assert result.status == 0, result.output
    return sorted(result.stdout.splitlines())


def test_writes_the_tests_that_would_run_and_nothing_else(project):
    before = set(project.rglob("*"))
    assert listed(project / "tests") == TESTS
    assert set(project.rglob("*")) == before


def test_a_collection_error_is_status_1_and_writes_no_list(project):
    write(project, {"tests/test_c.py": "import absent"})
    result = wheelgate("tests", "list", "out.txt", cwd=project)
    assert (result.status, result.stdout) == (1, "")
    assert "tests/test_c.py cannot be collected: ModuleNotFoundError" in result.stderr
    assert not (project / "out.txt").exists()


def test_shards_are_balanced_by_the_recorded_times(project, monkeypatch):
    times = f'\ufeff{{"{TESTS[2]}": 9, "{TESTS[0]}": 1, "{TESTS[1]}": 1}}\r\n'
    write(project, {".test_durations": times})
    for seed, shard, expected in [("1", "1/2", TESTS[2:]), ("2", "2/2", TESTS[:2])]:
        monkeypatch.setenv("PYTHONHASHSEED", seed)
        assert listed(project, "--shard", shard) == expected


def test_changes_select_by_imports_and_the_output_file_is_not_a_change(project):
    commit(project, {})
    write(project, {"limits.py": "LIMIT = 2", "out.txt": "stale"})
    assert listed(project, "out.txt", "--changed", "HEAD") == []
    assert (project / "out.txt").read_text() == f"{TESTS[0]}\n"
    assert wheelgate("tests", "list", "--changed", "absent", cwd=project).status == 2
