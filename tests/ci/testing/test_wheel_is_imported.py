# SPDX-License-Identifier: Apache-2.0
"""However the checkout reaches `sys.path`, a cell tests the wheel."""

import pytest

from support.cells import only_cell

pytestmark = pytest.mark.slow

CHECKOUT = "ORIGIN = 'checkout'\n"
TEST = "import demo\ndef test_origin(): assert demo.ORIGIN == 'wheel'\n"
CHILD = """
import subprocess, sys
def test_child():
    code = "import demo; assert demo.ORIGIN == 'wheel'"
    subprocess.run([sys.executable, "-c", code], check=True, env={"PYTHONPATH": "src"})
"""
DOCTEST = '"""\n>>> import demo.core\n>>> demo.core.ORIGIN\n\'wheel\'\n"""\n'


def passes(result, tests):
    cell = only_cell(result)
    assert (cell["status"], cell["tests"]) == ("passed", tests), result.output


def test_every_way_onto_the_path_is_closed(demo):
    demo.write(
        {
            "demo/__init__.py": CHECKOUT,
            "src/demo/__init__.py": CHECKOUT,
            "lib/demo.py": CHECKOUT,
            "pytest.ini": "[pytest]\npythonpath = src\n",
            "conftest.py": "import sys\nsys.path.insert(0, 'lib')\nimport demo",
            "tests/__init__.py": "",
            "tests/helpers.py": "",
            "tests/test_a.py": f"from tests import helpers\n{TEST}{CHILD}",
        }
    )
    passes(demo.matrix(), tests=2)


@pytest.mark.parametrize("mode", ["prepend", "importlib"])
@pytest.mark.parametrize("shipped", [False, True])
def test_tests_and_doctests_inside_the_package_use_the_wheel(demo, mode, shipped):
    tests = {
        "demo/tests/__init__.py": "",
        "demo/tests/conftest.py": "import pytest\n@pytest.fixture\ndef given(): return 1",
        "demo/tests/test_a.py": f"{TEST}def test_fixture(given): pass",
        "demo/test_beside.py": TEST,
    }
    demo.write(
        {"demo/__init__.py": CHECKOUT, "demo/core.py": DOCTEST + CHECKOUT, **tests},
        wheel={"demo/core.py": DOCTEST + "ORIGIN = 'wheel'", **(tests if shipped else {})},
    )
    result = demo.matrix("--", f"--import-mode={mode}", "--doctest-modules", "demo")
    passes(result, tests=4)


def test_what_the_wheel_forgot_is_not_taken_from_the_checkout(demo):
    wheel = {"demo/core.py": "import helper", "space/shipped.py": ""}
    forgotten = ["demo.forgotten", "demo.core", "space.forgotten"]
    demo.write(
        {
            **dict.fromkeys(["demo/__init__.py", "demo/forgotten.py", "helper.py"], ""),
            "space/forgotten.py": "",
            **wheel,
            **{f"tests/test_{n}.py": f"import {name}" for n, name in enumerate(forgotten)},
        },
        wheel=wheel,
    )
    findings = demo.matrix().json["findings"]
    missing = [finding["message"].rpartition(" ")[2] for finding in findings]
    assert missing == ["'demo.forgotten'", "'helper'", "'space.forgotten'"]


def test_the_checkout_under_another_name_fails_the_cell(demo):
    source = "ORIGIN = 'wheel'\n"
    demo.write({"src/demo/__init__.py": source, "test_a.py": "import src.demo\n" + TEST})
    result = demo.matrix()
    assert (result.status, result.rules) == (1, {"wheel-imported"})
    assert result.json["findings"][0]["path"] == "src/demo/__init__.py"


def test_two_test_files_of_one_name_are_still_an_error(demo):
    demo.write({"tests/a/test_x.py": TEST, "tests/b/test_x.py": "def test_b(): assert False"})
    assert "import file mismatch" in demo.matrix().json["findings"][0]["message"]


COMPILES = """
import compileall, subprocess, sys
import early
def test_bytecode_lies_beside_its_source(tmp_path):
    import late
    subprocess.run([sys.executable, "-c", "import in_child"], check=True, cwd="tests")
    (tmp_path / "a.py").write_text("")
    compileall.compile_file(tmp_path / "a.py")
    assert list(tmp_path.glob("__pycache__/a.*.pyc"))
"""


def test_bytecode_stays_out_of_the_checkout_and_tests_see_none_of_that(demo):
    helpers = [f"tests/{name}.py" for name in ("conftest", "early", "late", "in_child")]
    demo.write({**dict.fromkeys(helpers, ""), "tests/test_a.py": COMPILES})
    passes(demo.matrix(), tests=1)
    assert not list(demo.root.rglob("__pycache__"))
