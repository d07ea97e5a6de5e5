# SPDX-License-Identifier: Apache-2.0
"""The cells that systems and variants give, and the settings in each."""

import pytest

from support.cli import wheelgate
from support.repos import write
from wheelgate.config.project import Project
from wheelgate.config.settings import Settings
from wheelgate_ci.testing.cell import Cell
from wheelgate_ci.testing.settings import ENVIRONMENT, TIMEOUT, WITH
from wheelgate_ci.testing.variants import settings_of

VARIANTS = """
[tool.wheelgate]
pythons = ["3.10", "PyPy-3.11"]
archs = ["x86_64"]
[tool.wheelgate.tests]
environment = { A = "1", B = "1" }
with = ["Six==1.16", "idna"]
[tool.wheelgate.variants.old]
with = "six>=1.14,<1.15"
environment = { B = "2" }
timeout = 5
exclude = [{ python = "pypy3.11" }]
[tool.wheelgate.variants.windows]
pythons = ["3.14t"]
systems = ["windows"]
"""


def listed(root, pyproject, *flags):
    write(root, {"pyproject.toml": pyproject})
    result = wheelgate("matrix", "--list", "--format", "json", *flags, cwd=root)
    return [str(Cell(**cell)) for cell in result.json["cells"]]


@pytest.mark.parametrize(
    ("flags", "expected"),
    [
        ("", "3.10-x86_64 pypy3.11-x86_64 3.10-x86_64+old 3.14t-x86_64-windows+windows"),
        ("--variant old", "3.10-x86_64+old"),
        ("--python 3.12", "3.12-x86_64 3.12-x86_64+old"),
        ("--python 3.14t --system windows --variant windows", "3.14t-x86_64-windows+windows"),
    ],
)
def test_flags_choose_among_the_cells_of_each_variant(tmp_path, flags, expected):
    assert listed(tmp_path, VARIANTS, *flags.split()) == expected.split()


def test_macos_and_windows_take_their_usual_architecture_unless_a_variant_names_one(tmp_path):
    pyproject = """
    [tool.wheelgate]
    pythons = ["3.12"]
    systems = ["linux", "macOS", "windows"]
    variants.intel = { systems = ["macos"], archs = ["x86_64"] }
    """
    assert listed(tmp_path, pyproject) == [
        *("3.12-x86_64", "3.12-arm64", "3.12-arm64-macos", "3.12-x86_64-windows"),
        "3.12-x86_64-macos+intel",
    ]


def test_a_variant_is_laid_over_the_tests_settings_and_under_the_users(tmp_path):
    project = Project.at(write(tmp_path, {"pyproject.toml": VARIANTS}))
    old = settings_of(Settings(project), "old")
    assert old[ENVIRONMENT] == {"A": "1", "B": "2"}
    assert (old[WITH], old[TIMEOUT]) == (("six>=1.14,<1.15",), 5)
    by_variable = Settings(project, environ={"WHEELGATE_TESTS_TIMEOUT": "9"})
    assert settings_of(by_variable, "old")[TIMEOUT] == 9


@pytest.mark.parametrize(
    ("more", "flags", "message"),
    [
        ("", "--variant odl", "did you mean old?"),
        ("", "--variant windows --python 3.10", "no such cell"),
        ("", "--variant windows", "run on windows"),
        ("wiht = []", "", "in windows: unknown key wiht; did you mean with?"),
        ("coverage = 101", "", "percentage"),
        ('[tool.wheelgate.variants."../up"]', "", "letters, digits"),
    ],
)
def test_a_mistake_is_refused(tmp_path, more, flags, message):
    write(tmp_path, {"pyproject.toml": VARIANTS + more})
    result = wheelgate("matrix", *flags.split(), cwd=tmp_path)
    assert (result.status, message in result.stderr) == (2, True), result.output
