# SPDX-License-Identifier: Apache-2.0
import subprocess
import sys

import pytest

from support.cli import wheelgate
from wheelgate.config import plugins


@pytest.mark.slow
def test_help_imports_nothing_but_the_standard_library():
    program = """if True:
        import sys
        before = set(sys.modules)
        from wheelgate.cli.main import main
        main(["--help"])
        for name in set(sys.modules) - before:
            if "site-packages" in (getattr(sys.modules[name], "__file__", None) or ""):
                print(name.partition(".")[0], file=sys.stderr)
    """
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert "verify" in done.stdout
    assert set(done.stderr.split()) <= {"wheelgate", "wheelgate_ci"}


@pytest.mark.slow
def test_reading_the_settings_loads_no_features_libraries(tmp_path):
    program = "import sys; from wheelgate.cli.main import main; main(['log']); print(*sys.modules)"
    done = subprocess.run(
        [sys.executable, "-c", program], capture_output=True, text=True, cwd=tmp_path
    )
    loaded = set(done.stdout.split())
    assert "wheelgate_ci.testing.settings" in loaded
    assert not loaded & {"packaging", "uv", "requests", "yaml", "tomlkit"}


@pytest.mark.parametrize("command", sorted(plugins.load("commands")))
def test_every_command_has_help(tmp_path, command):
    result = wheelgate(command, "--help", cwd=tmp_path)
    assert result.status == 0
    assert result.stdout.startswith(f"usage: wheelgate {command}")


@pytest.mark.parametrize("words", [[], ["frobnicate"], ["log", "--last", "0"]])
def test_wrong_usage_is_status_2(tmp_path, words):
    assert wheelgate(*words, cwd=tmp_path).status == 2


def test_under_actions_json_stays_alone_on_standard_output(tmp_path, monkeypatch):
    monkeypatch.setenv("GITHUB_ACTIONS", "true")
    monkeypatch.setenv("GITHUB_STEP_SUMMARY", str(tmp_path / "summary"))
    result = wheelgate("build", "--format", "json", cwd=tmp_path)
    assert (result.status, result.json["ok"]) == (2, False)
    assert "::error title=usage::" in result.stderr
    assert "build failed" in (tmp_path / "summary").read_text()
