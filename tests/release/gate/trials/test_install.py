# SPDX-License-Identifier: Apache-2.0
"""The full gate, with real environments."""

import tempfile

import psutil
import pytest

from support.gate import init, messages, verify
from support.repos import write
from support.trials import THIS, untried
from support.wheels import make_sdist, make_wheel

pytestmark = pytest.mark.slow

SCRIPT = {"{info}/entry_points.txt": "[console_scripts]\ndemo = demo.cli:main\n"}


def test_a_sound_wheel_installs_with_its_dependency_and_passes(gate, tmp_path, monkeypatch):
    make_wheel(tmp_path / "house", {"gear/__init__.py": None, "cogs.py": ""}, name="gear")
    monkeypatch.setenv("PIP_FIND_LINKS", "house absent")
    proof = tmp_path / "proof"
    write(
        tmp_path,
        {"smoke.py": f"import demo\nopen({str(proof)!r}, 'w').write(demo.__file__)\nexit(0)"},
    )
    files = {**init("import cogs"), **SCRIPT, "demo/cli.py": "def main(): raise SystemExit(1)"}
    result = gate(files, "--strict", settings='smoke = "smoke.py"', headers=["Requires-Dist: gear"])
    assert (result.json["findings"], untried(result)) == ([], [])
    assert "site-packages" in proof.read_text()


def test_nothing_of_the_checkout_stands_in_for_what_the_wheel_lacks(gate, tmp_path, monkeypatch):
    write(tmp_path, {"helper.py": "", "smoke.py": "import helper"})
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    result = gate(init("__import__('helper')"), settings='smoke = "smoke.py"')
    assert "No module named 'helper'" in messages(result, "import")
    assert "No module named 'helper'" in messages(result, "smoke")


def test_the_projects_overrides_do_not_hide_a_missing_dependency(gate, monkeypatch):
    monkeypatch.delenv("UV_NO_CONFIG")
    settings = "[tool.uv]\nno-index = true\noverride-dependencies = [\"absent; os_name == 'none'\"]"
    result = gate(settings=settings, headers=["Requires-Dist: absent"])
    assert "absent" in messages(result, "install")
    assert "import" in {each["rule"] for each in result.json["not_checked"]}


def test_a_dependency_of_a_dependency_is_not_declared(gate, tmp_path, monkeypatch):
    make_wheel(tmp_path / "house", name="gear", headers=["Requires-Dist: cogs"])
    make_wheel(tmp_path / "house", name="cogs")
    monkeypatch.setenv("UV_FIND_LINKS", "house")
    result = gate(init("import cogs"), headers=["Requires-Dist: gear"])
    assert result.status == 0
    assert "only because a dependency" in messages(result, "undeclared-dependency")


def test_each_way_for_an_import_to_end_badly_is_a_finding(gate):
    endings = {
        "data": ("open('units.json')", "units.json"),
        "quiet": ("import os\nos._exit(0)", "ended before it had finished"),
        "leaves": ("raise SystemExit(0)", "SystemExit"),
        "killed": ("import os\nos.kill(os.getpid(), 9)", "signal 9"),
        "late": ("import atexit, os\natexit.register(os._exit, 3)", "on its way out"),
    }
    result = gate({f"{name}.py": source for name, (source, _) in endings.items()})
    found = {each["path"]: each["message"] for each in result.json["findings"]}
    assert len(found) == len(endings)
    for name, (_, text) in endings.items():
        assert text in found[f"{name}.py"]


def test_a_hang_leaves_no_process_and_no_folder(gate, tmp_path, monkeypatch):
    scratch = tmp_path / "scratch"
    scratch.mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(scratch))
    source = (
        "import subprocess, sys, tempfile, time\ntempfile.mkdtemp()\n"
        "sleep = [sys.executable, '-c', 'import time; time.sleep(600)']\n"
        "subprocess.Popen(sleep, start_new_session=True)\n"
        "time.sleep(600)"
    )
    assert "was stopped after" in messages(gate(init(source), "--timeout", "1"), "import")
    assert list(scratch.iterdir()) == []
    running = psutil.process_iter(["cmdline"])
    ours = [each for each in running if str(scratch) in " ".join(each.info["cmdline"] or ())]
    psutil.wait_procs(ours, timeout=10)
    assert [each for each in ours if each.is_running() and each.status() != "zombie"] == []


def test_a_script_that_cannot_be_called_fails(gate):
    assert "cannot be called" in messages(
        gate({**SCRIPT, "demo/cli.py": "main = 1"}), "script-load"
    )


def test_a_script_that_needs_an_extra_is_not_checked(gate, tmp_path, monkeypatch):
    monkeypatch.setenv("UV_FIND_LINKS", str(make_wheel(tmp_path / "house", name="click").parent))
    headers = ["Provides-Extra: cli", "Requires-Dist: click; extra == 'cli'"]
    result = gate({**SCRIPT, "demo/cli.py": "import click\ndef main(): ..."}, headers=headers)
    assert result.json["findings"] == []
    assert "the script demo needs the extra cli" in untried(result)


def test_a_smoke_script_that_fails_or_vanishes_is_a_finding(gate, tmp_path):
    for source, text in [("exit(3)", "SystemExit: 3"), ("import os; os._exit(0)", "ended before")]:
        write(tmp_path, {"smoke.py": source})
        assert text in messages(gate(None, "--smoke", "smoke.py"), "smoke")


def test_a_wheel_in_a_folder_with_a_hash_in_its_name_installs(tmp_path):
    wheel = make_wheel(tmp_path / "issue#12")
    assert verify(wheel, "--python", THIS, "--strict", cwd=tmp_path).json["findings"] == []


@pytest.mark.parametrize(
    ("wheel", "sdist", "rule", "text"),
    [
        ({}, {}, None, ""),
        ({}, {"demo/__init__.py": None}, "sdist-build", "demo"),
        ({"demo/units.json": ""}, {}, "sdist-rebuild", "demo/units.json is missing"),
    ],
)
def test_the_sdist_builds_the_same_wheel(wheel, sdist, rule, text, gate, tmp_path, wheelhouse):
    wheelhouse.add("flit_core")
    make_sdist(tmp_path / "dist", sdist)
    result = gate(wheel, python=">=3.9")
    assert {each["rule"] for each in result.json["findings"] if each["severity"] == "error"} == {
        rule
    } - {None}
    assert text in messages(result, rule)
