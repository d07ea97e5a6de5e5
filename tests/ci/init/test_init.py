# SPDX-License-Identifier: Apache-2.0
import ast
import json

import pytest

from support.cli import wheelgate
from support.repos import write
from support.wheels import make_wheel
from wheelgate.config.project import Project
from wheelgate_ci.init import pinning, source

SOURCE = "git+https://git.example.org/wheelgate.git@0123abc"
PYPROJECT = '# Keep me.\n[project]\nname = "demo"  # and me\nrequires-python = ">=3.11"'
slow = pytest.mark.slow


def init(root, address=SOURCE):
    return wheelgate("init", "--from", address, "--format=json", cwd=root)


def snapshot(root):
    return {path: path.read_bytes() for path in root.rglob("*") if path.is_file()}


@slow
@pytest.mark.parametrize("saved", [PYPROJECT, "\ufeff" + PYPROJECT.replace("\n", "\r\n") + "\r\n"])
def test_it_adds_to_a_project_and_a_second_run_changes_nothing(tmp_path, saved):
    # Tests have an empty index, so there is nothing to pin from.
    assert init(write(tmp_path, {"pyproject.toml": saved})).rules == {"unpinned"}
    written = (tmp_path / "pyproject.toml").read_bytes()
    assert written.startswith(saved.encode())
    assert written.count(b"\r\n") in (0, written.count(b"\n"))
    assert b'pythons = ["3.11", "3.12", "3.13", "3.14", "3.15"]' in written
    assert SOURCE in (tmp_path / "noxfile.py").read_text()
    assert "self-hosted" not in (tmp_path / ".github/workflows/ci.yml").read_text()
    assert wheelgate("workflows", "--check", cwd=tmp_path).status == 0

    write(tmp_path, {"pyproject.toml": written.replace(b'"3.11", ', b"")})
    before = snapshot(tmp_path)
    assert init(tmp_path).status == 0
    assert snapshot(tmp_path) == before


@slow
def test_a_projects_own_files_stay_and_its_own_style_is_not_judged(tmp_path):
    files = {
        "setup.py": "import os, sys\nx=1\n",
        "noxfile.py": "import nox\n",
        "demo/__init__.py": "from demo import a\ndef f(x): return x + ''\n",
        "demo/a.py": "import demo\n",
    }
    assert init(write(tmp_path, files)).status == 0
    assert {name: (tmp_path / name).read_text() for name in files} == files
    assert "nox -f noxfile_wheelgate.py" in (tmp_path / ".github/workflows/ci.yml").read_text()
    assert '"format",  # 2 findings' in (tmp_path / "pyproject.toml").read_text()
    assert wheelgate("sanity", cwd=tmp_path).status == 0


@slow
def test_our_noxfile_does_not_turn_a_strict_projects_lint_red(tmp_path):
    init(write(tmp_path, {"pyproject.toml": "[tool.ruff.lint]\nselect = ['ALL']\n"}))
    checks = wheelgate("sanity", "--format=json", cwd=tmp_path).json["checks"]
    assert [c["status"] for c in checks if c["name"] in ("lint", "format")] == ["passed"] * 2


@slow
def test_pins_stay_until_an_upgrade_and_hold_no_address(tmp_path, wheelhouse, monkeypatch):
    monkeypatch.setattr(pinning, "_requirements", lambda: ["pinnedtool"])
    monkeypatch.setattr(pinning, "_TOOLS", ())
    make_wheel(wheelhouse.path, name="pinnedtool", version="1.0")
    assert init(write(tmp_path, {"pyproject.toml": PYPROJECT})).json["findings"] == []
    pins = tmp_path / "wheelgate-constraints.txt"
    assert f"--constraints {pins.name} nox" in (tmp_path / ".github/workflows/ci.yml").read_text()
    make_wheel(wheelhouse.path, name="pinnedtool", version="2.0")
    init(tmp_path)
    assert pins.read_text() == pinning.HEADER + "pinnedtool==1.0\n"
    assert wheelgate("init", "--upgrade", cwd=tmp_path).status == 0
    assert pins.read_text() == pinning.HEADER + "pinnedtool==2.0\n"


def test_an_upgrade_refuses_a_noxfile_that_would_not_read_the_pins(tmp_path):
    write(tmp_path, {"pyproject.toml": "", "noxfile.py": 'session.run("wheelgate")'})
    result = wheelgate("init", "--upgrade", cwd=tmp_path)
    assert (result.status, "move noxfile.py aside" in result.stderr) == (2, True)


def test_a_branch_is_no_pin():
    addresses = [SOURCE, SOURCE.replace("0123abc", "v1.2"), SOURCE.replace("0123abc", "main")]
    assert [len(list(source.warnings(each, "noxfile.py"))) for each in addresses] == [0, 0, 1]


@slow
def test_checks_that_a_project_passes_stay_on_and_the_noxfile_takes_its_style(tmp_path):
    init(write(tmp_path, {"pyproject.toml": "[tool.ruff.format]\nquote-style = 'single'\n"}))
    assert Project.at(tmp_path).table("tool.wheelgate.sanity") == {"skip": ["types"]}
    assert f"'{SOURCE}'" in (tmp_path / "noxfile.py").read_text()
    init(tmp_path)
    assert not (tmp_path / "noxfile_wheelgate.py").exists()


@slow
def test_a_local_source_is_recorded_as_text_with_a_warning(tmp_path):
    wheel = 'it\'s "here"/wheelgate-1-py3-none-any.whl'
    result = init(write(tmp_path, {"pyproject.toml": "", wheel: ""}), wheel)
    assert (result.status, result.rules) == (0, {"local-source", "unpinned"})
    tree = ast.parse((tmp_path / "noxfile.py").read_text())
    texts = [node.value for node in ast.walk(tree) if isinstance(node, ast.Constant)]
    assert (tmp_path / wheel).as_uri() in texts


@pytest.mark.parametrize("address", ["wheelgate", "wheelgate==1", "https://a:b@x.example/w.whl"])
def test_a_bare_name_or_a_password_is_refused_before_any_change(tmp_path, address):
    assert init(write(tmp_path, {"pyproject.toml": ""}), address).status == 2
    assert [path.name for path in tmp_path.iterdir()] == ["pyproject.toml"]


def test_a_git_source_is_pinned_to_its_commit():
    vcs = {"vcs": "git", "requested_revision": "main", "commit_id": "0123abc"}
    recorded = {"url": "https://git.example.org/wheelgate.git", "vcs_info": vcs}
    assert source.from_direct_url(json.dumps(recorded)) == SOURCE
    assert source.is_local("git+file:///repo@0123abc")
    assert not source.is_local(SOURCE)


@slow
def test_workflows_run_our_noxfile_where_the_settings_came_first(tmp_path):
    files = {"pyproject.toml": "[tool.wheelgate]\narchs = ['x64']", "noxfile.py": "import nox\n"}
    assert init(write(tmp_path, files)).status == 0
    assert "nox -f noxfile_wheelgate.py" in (tmp_path / ".github/workflows/ci.yml").read_text()
