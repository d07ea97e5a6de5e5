# SPDX-License-Identifier: Apache-2.0
import pytest

from support.repos import write
from support.wheels import make_wheel
from wheelgate.config.project import Project
from wheelgate.config.settings import Settings
from wheelgate.dist.wheel import Wheel
from wheelgate.errors import UsageError
from wheelgate_ci.testing import dependencies

GROUPS = "[dependency-groups]\n"
SETTINGS = "[tool.wheelgate.tests]\n"


def needed(root, pyproject="", files=None, extras=None):
    """The extras, and the requirements other than the plain pytest that comes last."""
    write(root, {"pyproject.toml": pyproject, **(files or {})})
    headers = [f"Provides-Extra: {name}" for name in extras or {}]
    headers += [f'Requires-Dist: {r}; extra == "{name}"' for name, r in (extras or {}).items()]
    wheel = Wheel(make_wheel(root / "dist", headers=headers))
    found = dependencies.for_tests(Settings(Project.at(root)), wheel)
    assert found.lines[-1] == "pytest"
    return [*(f"[{extra}]" for extra in found.extras), *found.lines[:-1]]


@pytest.mark.parametrize(
    ("project", "expected"),
    [
        ({}, []),
        ({"pyproject": GROUPS + 'Tests = ["a", {include-group = "b"}]\nb = ["c"]'}, ["a", "c"]),
        ({"extras": {"testing": "a", "docs": "b"}}, ["[testing]"]),
        ({"pyproject": GROUPS + 'test = ["a"]', "extras": {"test": "b"}}, ["[test]", "a"]),
        ({"files": {"requirements/tests.txt": "\ufeffa\r\n\r\nb\r\n"}}, ["a", "b"]),
        ({"files": {"tests/requirements.txt": "a"}, "extras": {"test": "b"}}, ["[test]"]),
        ({"pyproject": GROUPS + 'dev = ["pytest<9", "a"]\ndocs = ["b"]'}, ["pytest<9", "a"]),
        ({"extras": {"all": "pytest", "docs": "b"}}, ["[all]"]),
        ({"files": {"requirements-dev.txt": "pytest-cov"}}, ["pytest-cov"]),
        ({"files": {"requirements-dev.txt": "sphinx"}}, []),
        (
            {"files": {"requirements.txt": "a \\\n --hash=md5:0 # why\ncoverage"}},
            ["a  --hash=md5:0", "coverage"],
        ),
        ({"files": {"requirements.txt": "undeclared"}}, []),
        ({"pyproject": '[tool.uv]\ndev-dependencies = ["pytest<9"]'}, ["pytest<9"]),
        ({"pyproject": GROUPS + 'test = ["Demo[fs]"]', "extras": {"fs": "a"}}, ["[fs]"]),
        (
            {"pyproject": GROUPS + 'test = ["a==2", "b"]\n' + SETTINGS + 'with = ["A==1"]'},
            ["b", "A==1"],
        ),
        ({"pyproject": SETTINGS + 'extras = ["FS"]', "extras": {"fs": "a", "test": "b"}}, ["[FS]"]),
        (
            {
                "pyproject": GROUPS + 'dev = ["pytest<9"]\n' + SETTINGS + 'extras = ["fs"]',
                "extras": {"fs": "a"},
            },
            ["[fs]", "pytest<9"],
        ),
    ],
)
def test_finds_what_the_tests_need(tmp_path, project, expected):
    assert needed(tmp_path, **project) == expected


@pytest.mark.slow
def test_poetrys_groups_are_translated_by_poetry(tmp_path, wheelhouse):
    wheelhouse.add("poetry-core")
    pyproject = """
    [tool.poetry]
    name = "demo"
    version = "1"
    dev-dependencies = { pytest = "^8.1" }
    group.dev.dependencies = { a = { version = "~1.2", extras = ["b"] } }
    group.docs.dependencies = { sphinx = "*" }
    """
    assert sorted(needed(tmp_path, pyproject)) == ["a[b] (>=1.2,<1.3)", "pytest (>=8.1,<9.0)"]


def test_a_requirements_file_never_installs_the_checkout(tmp_path):
    files = {
        "requirements/test.txt": "-r base.txt\n-c pins.txt\n-e ./plugin\n.",
        "requirements/base.txt": "-e .[fast, safe]  # ourselves\n-r test.txt\na",
    }
    constraints = f"-c {tmp_path / 'requirements/pins.txt'}"
    expected = ["[fast]", "[safe]", "a", constraints, "-e ./plugin"]
    assert needed(tmp_path, files=files) == expected


@pytest.mark.parametrize(
    ("pyproject", "message"),
    [
        (SETTINGS + 'extras = ["tset"]', "tset, which is not an extra"),
        (SETTINGS + 'groups = ["tset"]', "tset, which is not in"),
        (SETTINGS + 'requirements = ["absent.txt"]', "absent.txt"),
        (GROUPS + 'test = [{include-group = "test"}]', "not valid"),
    ],
)
def test_a_mistake_is_refused(tmp_path, pyproject, message):
    with pytest.raises(UsageError, match=message):
        needed(tmp_path, pyproject)
