# SPDX-License-Identifier: Apache-2.0
"""`init` with the real tox, and the real nox on what it writes."""

import subprocess
import sys

import pytest

from support.cli import wheelgate
from support.projects import project
from support.repos import write
from wheelgate.config.project import Project

pytestmark = pytest.mark.integration

TOX = """\
[tox]
envlist = py{310,311}-six{15,16}, greet
[testenv]
deps =
    pytest
    six15: six==1.15.0
    six16: six==1.16.0
setenv = MODE = {env:PRIVATE_MODE:plain}
commands = pytest --basetemp={envtmpdir} {posargs:tests}
[testenv:greet]
skip_install = true
deps =
commands = {envpython} {toxinidir}/greet.py {envtmpdir}/out {posargs:nobody}
"""
GREET = "import os, sys\nopen(sys.argv[1], 'w')\nprint(os.environ['MODE'], 'hello', sys.argv[2])\n"


def test_toxs_environments_become_variants_and_sessions_that_run(tmp_path, wheelhouse, monkeypatch):
    wheelhouse.add("tox", "tox-uv")
    monkeypatch.setenv("PRIVATE_MODE", "of this machine")
    files = {**project(), "tox.ini": TOX.replace("\n", "\r\n"), "greet.py": GREET}
    root = write(tmp_path / "a project", files)
    result = wheelgate("init", "--from=file:///w.whl", "--format=json", cwd=root)
    assert result.json["handover"]["can_go"] == ["tox.ini"]

    table = Project.at(root).table("tool.wheelgate")
    assert table["tests"] == {
        "command": "python -m pytest tests",
        "with": ["six"],
        "environment": {"MODE": "plain"},
    }
    assert table["variants"]["six15"] == {"with": ["six==1.15.0"], "pythons": ["3.10", "3.11"]}
    assert table["workflows"] == {"sessions": ["greet"]}
    assert not (root / ".tox").exists()
    assert str(tmp_path) not in (root / "noxfile.py").read_text()
    for arguments, greeted in [([], "nobody"), (["--", "you"], "you")]:
        nox = [sys.executable, "-m", "nox", "-s", "greet", *arguments]
        assert f"plain hello {greeted}" in subprocess.check_output(nox, cwd=root, text=True)
