# SPDX-License-Identifier: Apache-2.0
"""Runners that are built on unittest are heard test by test, whatever they print or exit with."""

from xml.etree import ElementTree

import pytest

from support.cells import only_cell

pytestmark = pytest.mark.slow

SILENT_RUNNER = """
import io, unittest
unittest.TextTestRunner(io.StringIO()).run(unittest.defaultTestLoader.discover("."))
"""
MIXED = """
import unittest
class Test(unittest.TestCase):
    def test_passes(self): pass
    def test_fails(self): self.assertEqual(1, 2)
    def test_parts(self):
        for n in range(3):
            with self.subTest(n): self.assertNotEqual(n, 1)
    @unittest.skip("no")
    def test_skipped(self): pass
    @unittest.expectedFailure
    def test_surprise(self): pass
class Broken(unittest.TestCase):
    @classmethod
    def setUpClass(cls): raise OSError("no database")
    def test_never(self): pass
"""
NESTED = """
import subprocess, sys, unittest
class Test(unittest.TestCase):
    def test_a_tool_for_testing(self):
        unittest.FunctionTestCase(lambda: 1 / 0).run(unittest.TestResult())
        assert subprocess.run([sys.executable, "-m", "unittest", "mixed"]).returncode
"""


@pytest.fixture
def run(plain_demo):
    def run(files):
        plain_demo.write({"runtests.py": SILENT_RUNNER, **files}, 'command = "python runtests.py"')
        return plain_demo.matrix()

    return run


def test_failures_count_although_the_runner_is_silent_and_exits_with_zero(run):
    result = run({"test_a.py": MIXED})
    assert [finding["message"] for finding in result.json["findings"]] == [
        "setUpClass (test_a.Broken) failed: OSError: no database",
        "test_a.Test.test_fails failed: AssertionError: 1 != 2",
        "test_a.Test.test_parts failed: AssertionError: 1 == 1",
        "test_a.Test.test_surprise failed: it passed, and was expected to fail",
    ]
    junit = ElementTree.parse(only_cell(result)["junit"])
    counts = [len(junit.findall(f".//{tag}")) for tag in ("testcase", "failure", "skipped")]
    assert (result.status, counts) == (1, [6, 4, 1])


def test_the_runs_that_a_test_starts_are_its_own_business(run):
    result = run({"test_a.py": NESTED, "mixed.py": MIXED})
    assert (result.status, only_cell(result)["tests"]) == (0, 1), result.output


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("os._exit(0)", "the test command ended early in test_a.Test.test_b"),
        ("raise KeyboardInterrupt", "test_a.Test.test_b failed: it was interrupted"),
    ],
)
def test_a_test_that_ends_the_run_fails_the_cell(run, body, message):
    tests = "import os, unittest\nclass Test(unittest.TestCase):\n"
    tests += f"    def test_a(self): pass\n    def test_b(self): {body}"
    (finding,) = run({"test_a.py": tests}).json["findings"]
    assert finding["message"] == message


@pytest.mark.parametrize(
    ("module", "source", "importer"),
    [
        ("demo.ab_test", "def split(): pass", "test"),
        ("demo.test.client", "", "test"),
        ("demo.test_utils", "import unittest", "wheel"),
        ("test_helper", "import unittest", "wheel"),
    ],
)
def test_a_name_like_a_tests_does_not_excuse_a_module_that_the_wheel_lacks(
    plain_demo, module, source, importer
):
    files = {"demo/__init__.py": "", "demo/test/__init__.py": ""}
    files[module.replace(".", "/") + ".py"] = source
    files["check.py"] = f"import {module if importer == 'test' else 'demo.core'}"
    wheel = {"demo/core.py": f"import {module}"}
    plain_demo.write(files, 'command = "python -m unittest check"', wheel)
    assert "No module named" in plain_demo.matrix().json["findings"][0]["message"]
