# SPDX-License-Identifier: Apache-2.0
"""Which versions a cell gets: from lock files, variants, folders and a caller's limits."""

import hashlib
import subprocess
import sys

import pytest
from uv import find_uv_bin

from support.cells import ARCH, PYTHON
from support.cli import wheelgate
from support.repos import write
from support.wheels import make_wheel
from wheelgate.config.project import Project
from wheelgate.config.settings import Settings
from wheelgate.host import interpreters
from wheelgate_ci.testing import locks
from wheelgate_ci.testing.cell import Cell
from wheelgate_ci.testing.resolution import Limits
from wheelgate_ci.testing.runner import Request, run_cell
from wheelgate_ci.testing.settings import RESOLUTION
from wheelgate_ci.testing.wheels import OneWheel

pytestmark = pytest.mark.slow

# unittest starts ten times faster than pytest, and needs nothing installed.
TEST = "import unittest\nclass Test(unittest.TestCase):\n    def test_it(self): pass\n"
PYPROJECT = """
[project]
name = "demo"
version = "1.0"
requires-python = ">=3.9"
dependencies = ["lib>={floor}"]
[dependency-groups]
test = ["tool"]
[tool.wheelgate.tests]
command = "python -m unittest"
"""
FLIT = '[build-system]\nrequires = ["flit_core"]\nbuild-backend = "flit_core.buildapi"\n'


@pytest.fixture
def index(tmp_path, monkeypatch, wheelhouse):
    """lib 1 needs an old base; `tool` is for the tests."""
    folder = tmp_path / "index"
    releases = {"lib": "1 2 3 4a1", "base": "1 2 3", "tool": "1 2"}
    for name, versions in releases.items():
        for version in versions.split():
            needs = {("lib", "1"): "base<2"}.get((name, version), "base")
            headers = [f"Requires-Dist: {needs}"] if name == "lib" else []
            make_wheel(folder, name=name, version=version, headers=headers)
    monkeypatch.setenv("UV_FIND_LINKS", f"{folder},{wheelhouse.add('flit_core')}")
    return folder


def demo(folder, more="", floor="1"):
    make_wheel(folder / "dist", headers=[f"Requires-Dist: lib>={floor}"])
    pyproject = PYPROJECT.format(floor=floor) + more
    return write(folder / "demo", {"pyproject.toml": pyproject, "test_it.py": TEST})


def uv_lock(root):
    pins = [f"--upgrade-package={pin}" for pin in ("lib==2", "base==2", "tool==1")]
    subprocess.run([find_uv_bin(), "lock", "--python", sys.executable, *pins], cwd=root, check=True)


def matrix(root, *flags, dist="../dist"):
    options = ["--python", PYTHON, "--arch", ARCH, "--format", "json", *flags]
    return wheelgate("matrix", *options, *(["--dist", dist] if dist else []), cwd=root)


def versions(result):
    """Those of lib, base and tool, in each variant."""
    return {
        cell["variant"]: " ".join(cell["versions"][name] for name in ("lib", "base", "tool"))
        for cell in result.json["cells"]
    }


def test_each_resolution_gets_its_own_versions(index, tmp_path):
    root = demo(
        tmp_path,
        """
        [tool.wheelgate.variants]
        highest.resolution = "highest"
        lowest.resolution = "lowest"
        pre.resolution = "prerelease"
        old.with = ["lib<2"]
        """,
        floor="0.5",
    )
    uv_lock(root)
    result = matrix(root)
    assert result.status == 0, result.output
    assert versions(result) == {
        "default": "2 2 1",
        "highest": "3 3 2",
        "lowest": "1 1 2",
        "pre": "4a1 3 2",
        "old": "1 1 1",
    }
    (gap,) = result.json["not_checked"]
    assert gap["reason"].startswith("lib>=0.5 was tested with 1,")
    assert locks.locked_version(Settings(Project.at(root)), "tool") == "1"


def test_a_stale_lock_fails_the_cell_whose_tests_still_run(index, tmp_path):
    uv_lock(demo(tmp_path))
    result = matrix(demo(tmp_path, floor="3"))
    assert (result.status, result.rules) == (1, {"lock-current"}), result.output
    assert (versions(result), result.json["cells"][0]["tests"]) == ({"default": "3 2 1"}, 1)


@pytest.mark.integration
def test_a_lock_keeps_its_own_index_and_leaves_out_the_conflicting_group(index, tmp_path):
    make_wheel(tmp_path / "private", name="tool", version="1+private")
    root = demo(
        tmp_path,
        """
        [tool.uv]
        index = [{ name = "own", url = "../private", format = "flat", explicit = true }]
        sources.tool = { index = "own" }
        conflicts = [[{ group = "test" }, { group = "newer" }]]
        """,
    )
    text = (root / "pyproject.toml").read_text()
    write(
        root, {"pyproject.toml": text.replace('["tool"]', '["tool", "lib<3"]\nnewer = ["lib>2"]')}
    )
    subprocess.run([find_uv_bin(), "lock", "--python", sys.executable], cwd=root, check=True)
    result = matrix(root)
    assert (result.status, versions(result)) == (0, {"default": "2 3 1+private"}), result.output


def test_a_lock_file_that_git_does_not_track_is_not_the_projects(tmp_path):
    root = write(tmp_path, {"pyproject.toml": "", "uv.lock": ""})
    subprocess.run(["git", "init", "-q"], cwd=root, check=True)
    assert Settings(Project.at(root))[RESOLUTION] == "highest"
    subprocess.run(["git", "add", "."], cwd=root, check=True)
    assert Settings(Project.at(root))[RESOLUTION] == "locked"


def pylock(index, digest=None):
    text = 'lock-version = "1.0"\ncreated-by = "a test"\n'
    entries = [("lib", 2, ">"), ("lib", 1, "<"), ("base", 1, ">")]
    for name, version, comparison in entries:
        wheel = index / f"{name}-{version}-py3-none-any.whl"
        sha256 = digest or hashlib.sha256(wheel.read_bytes()).hexdigest()
        text += f'[[packages]]\nname = "{name}"\nversion = "{version}"\n'
        text += f"marker = \"python_version {comparison} '3.0'\"\n"
        text += f'wheels = [{{ url = "{wheel.as_uri()}", hashes.sha256 = "{sha256}" }}]\n'
    return {"pylock.toml": text}


def test_pylock_pins_by_its_markers_and_hashes_and_can_be_stale(index, tmp_path):
    root = write(demo(tmp_path), pylock(index, digest="0" * 64))
    assert "Hash mismatch" in matrix(root).json["findings"][0]["message"]
    result = matrix(write(root, pylock(index)))
    assert (result.status, versions(result)) == (0, {"default": "2 1 2"}), result.output
    (finding,) = matrix(demo(tmp_path, floor="3")).json["findings"]
    assert finding["message"].endswith("it has lib 2, and the project requires lib>=3")


@pytest.mark.integration
def test_a_callers_limits_win_over_the_lock_and_over_the_wheels_requirements(index, tmp_path):
    root = demo(tmp_path, floor="2")
    uv_lock(root)
    limits = Limits(constraints=("tool==2",), overrides=("lib==1",))
    request, python = Request(Settings(Project.at(root)), limits=limits), interpreters.current()
    run = run_cell(request, Cell.of(python), python, OneWheel(next(tmp_path.glob("dist/*"))))
    assert run.versions == {"base": "1", "demo": "1.0", "lib": "1", "tool": "2"}
    assert run.results.ran == {"test_it.Test.test_it"}


def member(name, needs=()):
    project = f'[project]\nname = "{name}"\nversion = "9"\ndescription = ""\n'
    return {
        f"{name}/pyproject.toml": f"{FLIT}{project}dependencies = {list(needs)}\n",
        f"{name}/{name}.py": "",
    }


def test_a_member_gets_its_siblings_even_through_a_stranger_and_the_roots_groups(index, tmp_path):
    root = (
        '[tool.uv.workspace]\nmembers = ["demo", "base"]\n[dependency-groups]\ntests = ["tool<2"]'
    )
    write(tmp_path, {"pyproject.toml": root, **member("base")})
    result = matrix(demo(tmp_path))
    assert (result.status, versions(result)) == (0, {"default": "3 9 1"}), result.output


@pytest.mark.integration
def test_a_root_that_builds_nothing_tests_all_its_members(index, tmp_path):
    root = PYPROJECT.format(floor=1) + '[tool.uv.workspace]\nmembers = ["app", "base"]'
    files = {"pyproject.toml": root, "test_it.py": TEST, **member("app"), **member("base")}
    result = matrix(write(tmp_path / "space", files), dist=None)
    assert result.json["cells"][0]["versions"] == {"app": "9", "base": "9", "lib": "3", "tool": "2"}


@pytest.mark.integration
def test_a_dependency_in_a_folder_is_tested_as_it_is_now(index, tmp_path):
    root = demo(tmp_path, 'with = ["./helper", "-e ./inplace"]')
    places = "assert 'site-packages' in helper.__file__ and 'site-packages' not in inplace.__file__"
    files = {**member("helper"), **member("inplace")}
    write(root, {**files, "test_it.py": f"import helper, inplace\n{places}\n{TEST}"})
    assert matrix(root).status == 0
    write(root, {"helper/helper.py": "raise ValueError('edited')"})
    assert "edited" in matrix(root).json["findings"][0]["message"]
