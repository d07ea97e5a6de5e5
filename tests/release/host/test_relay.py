# SPDX-License-Identifier: Apache-2.0
import sys

import pytest

from wheelgate.host import process, redaction, relay

pytestmark = pytest.mark.slow


@pytest.fixture
def on_a_runner(monkeypatch):
    monkeypatch.setenv("GITHUB_ACTIONS", "true")
    monkeypatch.setattr(relay, "QUIET_SECONDS", 0)


def shown(capsys, program, **options):
    process.run([sys.executable, "-uc", program], step="build", **options)
    return capsys.readouterr().err.splitlines()


def test_a_long_step_is_shown_while_it_runs(on_a_runner, tmp_path, monkeypatch):
    # The program ends only once its first line has been shown.
    monkeypatch.setattr(relay.console, "say", lambda line: (tmp_path / line).touch())
    program = "import os\nprint('up')\nwhile not os.path.exists('[build] up'): pass"
    assert process.run([sys.executable, "-uc", program], step="build", cwd=tmp_path, timeout=60).ok


def test_both_streams_are_shown_as_plain_text(on_a_runner, capsys):
    program = r"import sys; print('1%\r99%\x1b[2J'); sys.stderr.write('::error::no line end')"
    received = []
    lines = shown(capsys, program, on_output=received.append)
    assert lines == [r"[build] 99%\x1b[2J", "[build] ::error::no line end"]
    assert b"".join(received).startswith(b"1%\r99%")


def test_a_secret_is_masked_even_if_it_arrives_in_two_pieces(capsys):
    redaction.conceal("hunter2hunter2")
    follower = relay.Relay("upload")
    follower(b"token hunter2")
    follower(b"hunter2\n")
    assert capsys.readouterr().err == "[upload] token ***\n"


def test_a_short_step_and_a_step_on_a_laptop_are_quiet(monkeypatch, capsys):
    monkeypatch.setattr(relay, "QUIET_SECONDS", 0)
    assert shown(capsys, "print('x')") == []
    monkeypatch.setenv("GITHUB_ACTIONS", "true")
    monkeypatch.setattr(relay, "QUIET_SECONDS", 3600)
    assert shown(capsys, "print('x')") == []
