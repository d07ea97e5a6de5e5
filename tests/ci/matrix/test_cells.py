# SPDX-License-Identifier: Apache-2.0
"""Real cells, on the Python that runs these tests."""

import platform
import time
from contextlib import suppress
from xml.etree import ElementTree

import psutil
import pytest

from support.cells import ARCH, OTHER_ARCH, PASSING, PYTHON, only_cell
from support.cli import wheelgate
from wheelgate.config.project import Project
from wheelgate.config.settings import Settings
from wheelgate.host import interpreters
from wheelgate.host.cache import project_cache
from wheelgate.host.emulation import Emulator
from wheelgate_ci.testing.environment import project_environment

pytestmark = pytest.mark.slow

MIXED = """
import pytest
def test_passes(): pass
def test_fails(): assert 1 == 2
@pytest.mark.skip
def test_skipped(): pass
@pytest.mark.xfail
def test_expected(): assert False
@pytest.mark.xfail(run=False)
def test_not_run(): assert False
"""
MARKED = """
import pytest
def test_quick(): pass
@pytest.mark.slow
def test_slow(): assert False
@pytest.mark.online
def test_online(): assert False
"""


def junit(cell):
    return ElementTree.parse(cell["junit"]).getroot()


def messages(result):
    return "\n".join(finding["message"] for finding in result.json["findings"])


def test_a_cell_reports_itself_and_leaves_junit_and_a_log_but_no_litter(demo):
    check = """
import importlib.util, os
def test_surroundings():
    assert os.environ["COLOUR"] == "blue"
    assert not {"PYTHONPATH", "PYTEST_PLUGINS"} & set(os.environ)
    assert importlib.util.find_spec("wheelgate") is None
"""
    demo.write({"tests/test_a.py": check}, 'environment = { COLOUR = "blue" }')
    before = set(demo.root.rglob("*"))
    result = demo.matrix()
    cell = only_cell(result)
    assert (result.status, cell["status"], cell["tests"]) == (0, "passed", 1), result.output
    assert (cell["machine"], cell["emulated"]) == (platform.machine(), False)
    assert [case.get("name") for case in junit(cell).iter("testcase")] == ["test_surroundings"]
    assert f"{PYTHON}-{ARCH}" in wheelgate("log", "--job", "matrix", cwd=demo.root).stdout
    assert set(demo.root.rglob("*")) == before


@pytest.mark.parametrize("options", [[], ["-n", "2"]])
def test_failures_and_skips_are_counted_and_named(demo, options):
    demo.write({"tests/test_a.py": MIXED})
    result = demo.matrix("--", *options)
    cell = only_cell(result)
    assert (result.status, cell["status"], cell["tests"], cell["skipped"]) == (1, "failed", 3, 2)
    assert messages(result) == "tests/test_a.py::test_fails failed: assert 1 == 2"
    assert [gap["reason"] for gap in result.json["not_checked"]] == ["2 tests skipped"]


@pytest.mark.parametrize(
    "tests",
    [
        "",
        "import pytest\ndef test_a(): pytest.skip()",
        "import os\ndef test_a(): pass\ndef test_b(): os._exit(0)",
    ],
    ids=["none", "all skipped", "ended early"],
)
def test_tests_that_did_not_run_fail_the_cell_and_its_junit(demo, tests):
    demo.write({"tests/test_a.py": tests})
    result = demo.matrix()
    assert (result.status, result.rules) == (1, {"tests-ran"})
    assert list(junit(only_cell(result)).iter("error"))


def test_a_command_cannot_hide_a_failure(demo):
    demo.write({"tests/test_a.py": MIXED}, 'command = ["sh", "-c", "pytest; true"]')
    assert demo.matrix().rules == {"tests-pass"}


def test_unittest_is_counted_too(demo):
    tests = "import unittest\nclass Test(unittest.TestCase):\n    def test_a(self): pass"
    demo.write({"test_a.py": tests}, 'command = "python -m unittest"')
    cell = only_cell(demo.matrix())
    assert (cell["status"], cell["tests"], cell["machine"]) == ("passed", 1, platform.machine())


def test_a_time_out_ends_the_whole_tree(demo):
    hang = "setsid sleep 600 & echo $! > child; sleep 600"
    demo.write({}, f'command = ["sh", "-c", "{hang}"]')
    result = demo.matrix("--timeout", "2")
    assert (result.status, result.rules) == (1, {"tests-timeout"})
    with suppress(psutil.NoSuchProcess):
        child = psutil.Process(int((demo.root / "child").read_text()))
        deadline = time.monotonic() + 30
        while child.status() != psutil.STATUS_ZOMBIE:
            assert time.monotonic() < deadline
            time.sleep(0.05)


def test_an_emulated_cell_leaves_out_marked_tests_and_keeps_the_projects_own_selection(
    demo, monkeypatch
):
    monkeypatch.setattr(interpreters, "host_arch", lambda: OTHER_ARCH)
    monkeypatch.setattr(Emulator, "find", lambda arch: Emulator)
    monkeypatch.setattr(Emulator, "wrap_programs", lambda folder: None)
    ini = '[pytest]\naddopts = -m "not online"\nmarkers =\n slow\n online\n'
    demo.write({"tests/test_a.py": MARKED, "pytest.ini": ini}, 'emulated-skip = ["slow"]')
    result = demo.matrix()
    cell = only_cell(result)
    assert (cell["status"], cell["emulated"]) == ("passed", True)
    assert (cell["tests"], cell["left_out"]) == (1, 1)
    assert [gap["reason"] for gap in result.json["not_checked"]] == [
        "1 test left out by tests.emulated-skip",
        "1 test deselected by pytest's options",
    ]


def test_shards_divide_a_cell(demo):
    tests = "import pytest\n@pytest.mark.parametrize('n', {*'abc'})\ndef test_a(n): pass"
    demo.write({"tests/test_a.py": tests})
    cells = [only_cell(demo.matrix("--shard", shard)) for shard in ("1/2", "2/2")]
    names = [[case.get("name") for case in junit(cell).iter("testcase")] for cell in cells]
    assert list(map(sorted, names)) == [["test_a[a]", "test_a[c]"], ["test_a[b]"]]


def test_an_unavailable_cell_fails_the_run_and_stops_no_other(demo):
    demo.write(PASSING, 'fetch = false\nexclude = [{ python = "3.78", reason = "too new" }]')
    result = demo.matrix("--python", "3.77", "--python", "3.78")
    assert [cell["status"] for cell in result.json["cells"]] == ["passed", "unavailable"]
    assert (result.status, result.rules) == (1, {"cell-available"})
    assert "install Python 3.77" in result.json["findings"][0]["hint"]
    assert "too new" in [gap["reason"] for gap in result.json["not_checked"]]


def test_the_built_wheel_follows_each_edit(demo):
    tests = "import demo\ndef test_value(): assert demo.VALUE == 1"
    demo.write({"demo/__init__.py": "VALUE = 1\n", "tests/test_a.py": tests})
    first = wheelgate("tests", "run", "--record-times", "--", "-v", cwd=demo.root)
    assert first.status == 0, first.output
    assert "test_value PASSED" in first.stdout
    assert "tests/test_a.py::test_value" in (demo.root / ".test_durations").read_text()
    (demo.root / "demo/__init__.py").write_text("VALUE = 2\n")
    assert "assert 2 == 1" in messages(demo.matrix(build=True))


def test_environments_in_use_are_not_shared_and_an_unchanged_wheel_is_not_rebuilt(demo):
    demo.write({"demo/__init__.py": ""})
    settings = Settings(Project.at(demo.root))
    with project_environment(settings) as first:
        (kept,) = project_cache(settings.project).glob("wheels/*/*/*.whl")
        built_at = kept.stat().st_mtime_ns
        with project_environment(settings) as second:
            assert first.root != second.root
            assert (second.site_packages / "demo").is_dir()
    assert kept.stat().st_mtime_ns == built_at


def test_a_dependency_that_cannot_be_installed_fails_the_cell(demo):
    demo.write({**PASSING, "more.txt": "absent-package"}, 'requirements = ["more.txt"]')
    elsewhere = demo.root.rename(demo.root.with_name("broken"))
    arguments = ["--python", PYTHON, "--arch", ARCH, "--dist", demo.dist]
    result = wheelgate("matrix", *arguments, cwd=elsewhere)
    assert result.status == 1
    assert "cell-install" in result.stdout
    assert "absent-package" in result.stdout
