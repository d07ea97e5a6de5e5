# SPDX-License-Identifier: Apache-2.0
"""Coverage over cells and over CI jobs. Two variants each run one branch of the code."""

import shutil

import pytest

from support.cells import ARCH, PYTHON, Demo

pytestmark = pytest.mark.slow

CODE = {
    "demo/__init__.py": "import os\nif os.getenv('WAY'):\n    A = 1\nelse:\n    A = 2\n",
    "demo/left_out.py": "def never():\n    pass\n",
}
# Only a child process imports the project.
TEST = """
import subprocess, sys, unittest
class Test(unittest.TestCase):
    def test_it(self): subprocess.run([sys.executable, "-c", "import demo"], cwd="/", check=True)
"""
SETTINGS = f"""
command = "coverage run --source=src -m unittest"
coverage = 100
[tool.wheelgate]
pythons = ["{PYTHON}"]
archs = ["{ARCH}"]
variants.other.environment.WAY = "other"
[tool.coverage.run]
branch = true
"""


@pytest.fixture(scope="module")
def project(tmp_path_factory, wheelhouse):
    wheelhouse.add("coverage[toml]")
    return Demo(tmp_path_factory.mktemp("coverage with a space"), test_group=[])


def start(project, more=""):
    files = {f"src/{path}": text for path, text in CODE.items()}
    project.write({**files, "test_it.py": TEST}, SETTINGS + more, CODE)


def test_cells_add_up_and_a_module_that_nothing_imports_counts(project):
    start(project)
    result = project.matrix("--junit-dir", "jobs")
    assert (result.status, result.rules) == (1, {"coverage"}), result.output
    assert result.json["coverage"] == {"percent": 75, "threshold": 100}

    # The same data, as two CI jobs would hand it to a third, under the project's own `omit`.
    kept = shutil.move(project.root / "jobs", project.root.parent / "artifacts/nested")
    start(project, 'omit = ["src/demo/left_out.py"]')
    combined = project.matrix("--combine-coverage", "../artifacts")
    assert (combined.status, combined.json["coverage"]["percent"]) == (0, 100), combined.output
    (kept / f"{PYTHON}-{ARCH}+other.coverage").unlink()
    lacking = project.matrix("--combine-coverage", "../artifacts")
    assert (lacking.status, lacking.rules) == (1, {"coverage"})
    assert lacking.json["not_checked"][0]["artifact"].endswith("+other")


@pytest.mark.integration
def test_part_of_the_matrix_cannot_fail_on_coverage(project):
    start(project)
    result = project.matrix("--variant", "default")
    assert result.status == 0, result.output
    assert "+other did not run" in result.json["not_checked"][0]["reason"]


def test_combining_no_data_fails(project):
    start(project)
    result = project.matrix("--combine-coverage", "nowhere")
    assert (result.status, result.rules) == (1, {"coverage"})
