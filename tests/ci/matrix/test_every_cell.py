# SPDX-License-Identifier: Apache-2.0
"""Several real Pythons, and qemu. `wheelgate matrix --fetch-only` gets them beforehand."""

import pytest

from support.cells import ARCH, OTHER_ARCH
from support.cli import wheelgate
from support.repos import write
from wheelgate.host import fetching
from wheelgate.host.cache import user_cache

pytestmark = pytest.mark.integration

# Read on import, before the fixtures give the tests a cache of their own.
FETCHED = user_cache() / "interpreters"
# unittest needs no wheel for each Python, so these tests stay offline.
SETTINGS = '[tool.wheelgate.tests]\nfetch = false\ncommand = "python -m unittest"\n'
ONLY_ARM_310_FAILS = """
import platform, sys, unittest, demo
class Test(unittest.TestCase):
    def test_place(self):
        self.assertIn("site-packages", demo.__file__)
        self.assertNotEqual((platform.machine(), sys.version_info[:2]), ("aarch64", (3, 10)))
"""
NATIVE = {
    "pyproject.toml": SETTINGS,
    "setup.py": "from setuptools import Extension, setup\n"
    "setup(name='native', version='1', ext_modules=[Extension('native', ['native.c'])])",
    "native.c": """
#include <Python.h>
static PyModuleDef definition = {PyModuleDef_HEAD_INIT, "native", PY_VERSION};
PyMODINIT_FUNC PyInit_native(void) { return PyModule_Create(&definition); }
""",
    "test_native.py": """
import platform, unittest, native
class Test(unittest.TestCase):
    def test_built_for_this_python(self):
        self.assertEqual(native.__doc__, platform.python_version())
""",
}


@pytest.fixture(autouse=True)
def fetched_interpreters(monkeypatch):
    monkeypatch.setattr(fetching, "_store", lambda: FETCHED)


def statuses(result):
    return {(cell["python"], cell["arch"]): cell["status"] for cell in result.json["cells"]}


def test_a_failure_on_arm64_with_3_10_fails_exactly_that_cell(tmp_path, wheelhouse):
    wheelhouse.add("flit_core")
    pyproject = (
        '[build-system]\nrequires = ["flit_core"]\nbuild-backend = "flit_core.buildapi"\n'
        '[project]\nname = "demo"\nversion = "1"\ndescription = "A demo"\n'
        'requires-python = ">=3.9,<3.13"\n'
    )
    files = {"pyproject.toml": pyproject + SETTINGS, "test_a.py": ONLY_ARM_310_FAILS}
    write(tmp_path, {"demo/__init__.py": "", **files})
    result = wheelgate("matrix", "--format", "json", cwd=tmp_path)
    not_passed = {cell: status for cell, status in statuses(result).items() if status != "passed"}
    assert (result.status, not_passed) == (1, {("3.10", "arm64"): "failed"}), result.output
    assert len(result.json["cells"]) == 8
    for cell in result.json["cells"]:
        assert cell["machine"] == {"arm64": "aarch64", "x86_64": "x86_64"}[cell["arch"]]
        assert (cell["tests"], cell["emulated"]) == (1, cell["arch"] != ARCH)


def test_native_code_is_built_for_each_native_cell_and_no_emulated_one(tmp_path, wheelhouse):
    wheelhouse.add("setuptools")
    pythons = ["--python", "3.11", "--python", "3.12"]
    result = wheelgate("matrix", *pythons, "--format", "json", cwd=write(tmp_path, NATIVE))
    assert statuses(result) == {
        (python, arch): status
        for python in ("3.11", "3.12")
        for arch, status in ((ARCH, "passed"), (OTHER_ARCH, "unavailable"))
    }, result.output
    assert "--dist" in result.json["findings"][0]["hint"]
