# SPDX-License-Identifier: Apache-2.0
"""`build`, `verify` and `matrix` on a Windows Python, under Wine."""

import pytest

from support.cells import ARCH, only_cell
from support.projects import project
from support.repos import write
from support.wine import Wine

pytestmark = [
    pytest.mark.integration,
    pytest.mark.skipif(ARCH != "x86_64", reason="Wine runs the programs of its own processor only"),
]

SETTINGS = """
scripts = { demo = "demo:main" }
[tool.wheelgate]
pythons = ["3.11"]
systems = ["linux", "windows"]
archs = ["x86_64"]
"""
ON_WINDOWS = """
import subprocess, sys, demo
def test_place():
    assert sys.platform == "win32" and "site-packages" in demo.__file__
    assert subprocess.check_output(["demo"]).strip() == b"hello"
"""
# The first child ends at once, which leaves the sleeping grandchild with no parent.
HANGING = """
import subprocess, sys, time
sleep = "import os, time; open('orphan', 'w').write(str(os.getpid())); time.sleep(600)"
start = f"import subprocess, sys; subprocess.Popen([sys.executable, '-c', {sleep!r}])"
subprocess.run([sys.executable, "-c", start])
time.sleep(600)
"""
# In one Wine session, since the end of a session would end the orphan for us.
TIME_OUT = """
import pathlib, psutil, subprocess, sys
matrix = [sys.executable, "-m", "wheelgate", "matrix", "--dist=dist", "--format=json"]
orphan = pathlib.Path("orphan")
# On a busy machine, a short time-out strikes before there is an orphan.
for seconds in (5, 30, 180):
    done = subprocess.run([*matrix, f"--timeout={seconds}"], stdout=subprocess.PIPE, text=True)
    if orphan.exists() and orphan.read_text():
        break
print(done.stdout)
if psutil.pid_exists(int(orphan.read_text())):
    psutil.Process(int(orphan.read_text())).wait(30)
"""


@pytest.fixture(scope="module")
def wine(tmp_path_factory, wheelhouse):
    return Wine(tmp_path_factory.mktemp("wine"), wheelhouse.add("flit_core", "pytest", "colorama"))


def demo(folder, settings, files):
    code = {"demo/__init__.py": "def main():\n    print('hello')\n"}
    return write(folder / "with a space", {**project(extra=SETTINGS + settings), **code, **files})


def test_a_project_is_built_gated_and_tested_and_a_time_out_ends_its_processes(wine, tmp_path):
    root = demo(tmp_path, 'tests.command = "pytest"', {"tests/test_place.py": ON_WINDOWS})
    for command in (["build"], ["verify", "dist"], ["matrix", "--dist", "dist"]):
        result = wine.wheelgate(*command, cwd=root)
        assert result.status == 0, result.output
    cell = only_cell(result)
    assert (cell["system"], cell["machine"], cell["tests"]) == ("windows", "AMD64", 1)
    assert [gap["reason"] for gap in result.json["not_checked"]] == ["needs a linux machine"]

    demo(tmp_path, 'tests.command = "python hang.py"', {"hang.py": HANGING})
    result = wine.run(wine.python, "-c", TIME_OUT, cwd=root)
    assert (result.status, result.rules) == (0, {"tests-timeout"}), result.output
