# SPDX-License-Identifier: Apache-2.0
import pytest

from support.cli import wheelgate
from support.repos import commit, write
from support.wheels import make_sdist, make_wheel

pytestmark = pytest.mark.integration


def dependant(name, tests, requires="demo"):
    pyproject = f"""
        [build-system]
        requires = ["flit_core"]
        build-backend = "flit_core.buildapi"
        [project]
        name = "{name}"
        version = "1.0"
        description = "A dependant"
        dependencies = {[requires] if requires else []}
    """
    return {"pyproject.toml": pyproject, f"{name}/__init__.py": "", "tests/test_it.py": tests}


def test_only_what_newly_fails_is_reported(index, tmp_path, monkeypatch):
    monkeypatch.setenv("DEPLOY_KEY", "hunter2")
    monkeypatch.setenv("UV_PUBLISH_TOKEN", "hunter2")
    index.release("demo", "1.0", "2021-01-01", "old = 1")
    candidate = make_wheel(tmp_path / "dist", {"demo/__init__.py": ""}, version="2.0")
    uses_old = "import demo\ndef test_old(): demo.old\ndef test_red(): 1 / 0\n"
    index.add(make_sdist(index.folder, dependant("capped", uses_old, "demo<2"), name="capped"))
    sees_nothing = "import os\ndef test_it(): assert 'hunter2' not in os.environ.values()\n"
    commit(tmp_path / "sound", dependant("sound", sees_nothing))
    count = f"open({str(tmp_path / 'count')!r}, 'ab')"
    flaky = f"def test_it(): file = {count}; file.write(b'.'); assert file.tell() != 2\n"
    write(tmp_path / "flaky", dependant("flaky", flaky))
    write(tmp_path / "bare", dependant("bare", ""))
    dies = "import os\ndef test_a(): pass\ndef test_b(): os._exit(3)\ndef test_c(): pass"
    write(tmp_path / "dies", dependant("dies", dies))
    write(tmp_path / "stranger", dependant("stranger", "def test_it(): pass", None))
    expected = {
        "capped": "broken",
        f"git+{(tmp_path / 'sound').as_uri()}@main": "passed",
        "./flaky": "passed",
        "./bare": "untested",
        "./dies": "untested",
        "./stranger": "untested",
        "unknown": "untested",
    }
    projects = [f"--project={each}" for each in expected]
    result = wheelgate("downstream", candidate, *projects, "--format=json", cwd=tmp_path)
    found = result.json["downstream"]
    assert {each["project"]: each["status"] for each in found} == expected, result.output
    assert (result.status, found[0]["new_failures"]) == (1, ["tests/test_it.py::test_old"])
    assert "has no attribute 'old'" in result.json["findings"][0]["message"]
    assert found[0]["cap"] == "demo<2"
    assert {each["artifact"] for each in result.json["not_checked"]} == set(expected) - {
        projects[1][10:]
    }


def test_a_first_release_is_compared_with_nothing(index, tmp_path):
    candidate = make_wheel(tmp_path / "dist")
    result = wheelgate("downstream", candidate, "--project=any", "--format=json", cwd=tmp_path)
    assert (result.status, result.json["downstream"][0]["status"]) == (0, "untested")


def test_a_pin_holds_under_a_date_although_a_mirror_has_it_undated(index, tmp_path, monkeypatch):
    index.release("demo", "1.0", "2021-01-01")
    for version in ("1.0", "2.0"):
        index.release("mirrored", version, "2021-01-01", f"V = {version}")
    make_wheel(tmp_path / "mirror/mirrored", name="mirrored", version="2.0")
    write(tmp_path, {"mirror/mirrored/index.html": '<a href="mirrored-2.0-py3-none-any.whl">a</a>'})
    monkeypatch.setenv("PIP_EXTRA_INDEX_URL", (tmp_path / "mirror").as_uri())
    monkeypatch.setenv("UV_EXCLUDE_NEWER", "2022-01-01")
    files = dependant("user", "import mirrored\ndef test_it(): assert mirrored.V == 2")
    write(tmp_path / "user", {**files, "requirements-test.txt": "mirrored"})
    candidate = make_wheel(tmp_path / "dist", version="2.0")
    result = wheelgate("downstream", candidate, "--project=./user", "--format=json", cwd=tmp_path)
    assert result.json["downstream"][0]["status"] == "passed", result.output


def test_other_versions_move_if_the_candidate_needs_it(index, tmp_path):
    index.release("demo", "1.0", "2021-01-01", requires=["base<2"])
    for version in ("1.0", "2.0"):
        index.release("base", version, "2021-01-01", f"V = {version}")
    write(tmp_path / "user", dependant("user", "import base\ndef test_it(): assert base.V == 1"))
    candidate = make_wheel(tmp_path / "dist", version="2.0", headers=["Requires-Dist: base>=2"])
    result = wheelgate("downstream", candidate, "--project=./user", "--format=json", cwd=tmp_path)
    assert result.json["downstream"][0]["status"] == "broken", result.output
