# SPDX-License-Identifier: Apache-2.0
import sys

import pytest
from packaging import tags

from support.cells import ARCH, OTHER_ARCH, PYTHON, bare_host, fake_python, script
from wheelgate.errors import Refusal
from wheelgate.host import interpreters


@pytest.fixture
def programs(tmp_path, monkeypatch):
    return bare_host(tmp_path, monkeypatch)


def test_a_real_python_describes_itself():
    assert interpreters.probe(sys.executable) == interpreters.current()


def test_the_running_python_needs_no_search(programs):
    assert str(interpreters.find(PYTHON).executable) == sys.executable


@pytest.mark.parametrize(
    "place",
    ["programs/python3.77", "programs/python3", "pyenv/versions/3.77.1/bin/python3.77"],
)
def test_finds_a_python_on_path_or_in_pyenv(programs, tmp_path, place):
    python = fake_python(tmp_path / place, "3.77.1")
    assert interpreters.find("3.77").executable == python


def test_finds_a_python_that_uv_manages(programs, tmp_path):
    python = fake_python(tmp_path / "uv/cpython-3.77.1-linux/bin/python3.77", "3.77.1")
    assert interpreters.find("3.77").executable == python


@pytest.mark.parametrize(
    ("name", "place", "facts"),
    [
        ("3.77", "tools/Python/3.77.1/x64/bin/python3.77", {}),
        ("3.77t", "tools/Python/3.77.1/x64-freethreaded/bin/python3.77t", {"abiflags": "t"}),
        ("pypy3.77", "tools/PyPy/3.77.1/x64/bin/pypy3.77", {"implementation": "pypy"}),
        ("pypy3.77", "programs/pypy3", {"implementation": "pypy"}),
        ("3.77t", "uv/cpython-3.77.1+freethreaded-linux/bin/python3.77t", {"abiflags": "t"}),
    ],
)
def test_finds_each_kind_of_python(programs, tmp_path, monkeypatch, name, place, facts):
    monkeypatch.setenv("RUNNER_TOOL_CACHE", str(tmp_path / "tools"))
    python = fake_python(tmp_path / place, "3.77.1", **facts)
    assert interpreters.find(name).executable == python


def test_a_projects_uv_settings_do_not_hide_uvs_pythons(programs, tmp_path, monkeypatch):
    python = fake_python(tmp_path / "uv/cpython-3.77.1-linux/bin/python3.77", "3.77.1")
    (tmp_path / "pyproject.toml").write_text('[tool.uv]\nrequired-version = "==0.1.0"')
    monkeypatch.delenv("UV_NO_CONFIG")
    monkeypatch.chdir(tmp_path)
    assert interpreters.find("3.77").executable == python


@pytest.mark.parametrize(
    ("name", "facts", "fits", "does_not"),
    [
        ("3.77t", {"abiflags": "t"}, "cp377-cp377t", "cp39-abi3"),
        (
            "pypy3.77",
            {"implementation": "pypy", "soabi": "pypy377-pp73"},
            "pp377-pypy377_pp73",
            "cp377-cp377",
        ),
    ],
)
def test_each_kind_of_python_has_tags_of_its_own(programs, name, facts, fits, does_not):
    for program in ("python3", "pypy3"):
        fake_python(programs / program, "3.77.1", **facts)
    kinds = {f"{tag.interpreter}-{tag.abi}" for tag in interpreters.find(name).tags()}
    assert {fits, "py3-none"} <= kinds
    assert does_not not in kinds


def test_prefers_the_latest_patch_release(programs, tmp_path):
    for release in ("3.77.9", "3.77.10"):
        fake_python(tmp_path / f"pyenv/versions/{release}/bin/python3.77", release)
    assert interpreters.find("3.77").release == "3.77.10"


@pytest.mark.parametrize(
    "facts",
    [
        {"release": "3.7.7"},
        {"release": "3.77.0", "machine": OTHER_ARCH},
        {"release": "3.77.0", "implementation": "pypy"},
        {"release": "3.77.0", "abiflags": "t"},
    ],
)
def test_the_right_name_is_not_enough(programs, facts):
    fake_python(programs / "python3.77", **facts)
    assert interpreters.find("3.77") is None


@pytest.mark.parametrize("body", ["exit 127", "echo 3.77", "echo '{}'"])
def test_a_broken_shim_is_passed_over(programs, tmp_path, body):
    script(programs / "python3.77", body)
    real = fake_python(tmp_path / "pyenv/versions/3.77.1/bin/python3.77", "3.77.1")
    assert interpreters.find("3.77").executable == real


def test_native_tags_are_those_of_packaging():
    assert interpreters.current().tags() == list(tags.sys_tags())


def test_foreign_tags_follow_the_foreign_c_library(programs):
    machine = "aarch64" if ARCH == "x86_64" else "x86_64"
    fake_python(programs / "python3.10", "3.10.1", machine, glibc="2.28")
    names = {str(tag) for tag in interpreters.find("3.10", OTHER_ARCH).tags()}
    fitting = ["cp310-cp310-manylinux_2_28", "cp39-abi3-manylinux2014", "cp310-cp310-linux"]
    assert {f"{name}_{machine}" for name in fitting} <= names
    assert f"cp310-cp310-manylinux_2_29_{machine}" not in names
    assert all(name.endswith((machine, "-any")) for name in names)


def test_the_active_python_is_the_virtual_environments_else_the_first_on_path(
    programs, tmp_path, monkeypatch
):
    on_path = script(programs / "python", "")
    assert interpreters.active_python() == on_path
    monkeypatch.setenv("VIRTUAL_ENV", str(tmp_path / "venv"))
    with pytest.raises(Refusal, match="VIRTUAL_ENV"):
        interpreters.active_python()
    inside = script(tmp_path / "venv/bin/python", "")
    assert interpreters.active_python() == inside
