# SPDX-License-Identifier: Apache-2.0
import functools
import signal
import subprocess
import sys
import time

import psutil
import pytest

from support.repos import git, write

# Each test runs a dozen cells, which is too much to repeat in every cell of our own matrix.
pytestmark = pytest.mark.integration


def change(demo, number, code=None):
    return demo.commit({"demo/__init__.py": code or f"N = {number}\n"})


def test_the_commit_is_found_past_one_that_does_not_build(demo, index):
    good = demo.start("assert demo.N < 6")
    pyproject = (demo.root / "pyproject.toml").read_text()
    commits = {}
    for n in range(1, 9):
        files = {"demo/__init__.py": f"N = {n}\n", "pyproject.toml": "[" if n == 4 else pyproject}
        commits[n] = demo.commit(files)
    write(demo.root, {"notes.txt": "unsaved work"})
    before = git(demo.root, "status", "--porcelain", "--branch")
    result = demo.run("bisect", "--good", good)
    assert result.json["culprit"] == {"kind": "commit", "commit": commits[6]}, result.output
    assert (result.status, result.json["tests"]) == (1, ["tests/test_it.py::test_it"])
    assert commits[4][:12] in result.json["not_checked"][0]["reason"]
    assert git(demo.root, "status", "--porcelain", "--branch") == before


def test_ctrl_c_ends_the_search_and_leaves_the_checkout(demo, index, tmp_path):
    started = tmp_path / "pid"
    wait = f"open({str(started)!r}, 'w').write(str(os.getpid())); time.sleep(60)"
    good = demo.start(f"import os, time; assert demo.N == 0; {wait}")
    change(demo, 1)
    write(demo.root, {"notes.txt": "unsaved work"})
    before = git(demo.root, "status", "--porcelain", "--branch"), git(demo.root, "reflog")
    command = [sys.executable, "-m", "wheelgate", "bisect", "--good", good]
    # A shell makes its background jobs ignore Ctrl-C, and their children inherit that.
    listen = functools.partial(signal.signal, signal.SIGINT, signal.SIG_DFL)
    with subprocess.Popen(command, cwd=demo.root, preexec_fn=listen) as search:
        while search.poll() is None and not (started.exists() and started.read_text()):
            time.sleep(0.05)
        search.send_signal(signal.SIGINT)
    assert search.returncode == 130
    assert not psutil.pid_exists(int(started.read_text()))
    assert (git(demo.root, "status", "--porcelain", "--branch"), git(demo.root, "reflog")) == before


def test_a_commit_is_found_inside_the_branch_that_was_merged(demo, index):
    good = demo.start("assert demo.N < 2")
    git(demo.root, "switch", "-c", "topic")
    commits = [change(demo, n) for n in (1, 2, 3)]
    git(demo.root, "switch", "main")
    demo.commit({"notes.txt": ""})
    git(demo.root, "merge", "topic", "-m", "Merge")
    assert demo.run("bisect", "--good", good).json["culprit"]["commit"] == commits[1]


def test_the_last_green_run_is_the_start_and_uncommitted_changes_count(demo, index):
    first = demo.start("assert demo.N == 0")
    assert demo.run("bisect").status == 2
    assert demo.run("tests run").json["cells"][0]["commit"] == first
    assert (demo.run("bisect").status, demo.run("bisect").json["culprit"]) == (0, None)
    write(demo.root, {"demo/__init__.py": "N = 1\n"})
    assert demo.run("bisect").json["culprit"] == {"kind": "uncommitted"}


def test_the_first_bad_release_of_an_indirect_dependency_is_found(demo, index):
    index.release("top", "1.0", "2021-01-01", "from low import old", ["low"])
    index.release("top", "2.0", "2022-06-01", "from low import old", ["low>=2.2"])
    index.release("bystander", "1.0", "2021-01-01")
    index.release("bystander", "2.0", "2022-01-01")
    days = {"1.0": "2021-01-01", "2.0": "2022-01-01", "2.1": "2022-02-18", "2.2": "2022-05-01"}
    # Versions are not in order of time.
    for version, day in {**days, "2.0.1": "2023-01-01"}.items():
        index.release("low", version, day, "old = 1" if version < "2.1" else "")
    good = demo.start("import top", '["top", "bystander"]')
    result = demo.run("bisect", "--good", good)
    assert result.json["culprit"] == {
        "kind": "dependency",
        "name": "low",
        "good": "2.0.1",
        "bad": "2.1",
    }, result.output
    (finding,) = result.json["findings"]
    assert finding["message"].startswith(
        "low 2.1 (2022-02-18) broke tests/test_it.py::test_it; 2.0.1 passes. "
        "It comes in through top."
    )
    assert "cannot import name 'old'" in finding["message"]
    assert "(low/__init__.py)" in finding["message"]
    assert "low<2.1" in finding["hint"]


def test_the_good_commits_lock_file_gives_the_old_dependencies(demo, index):
    index.gives_dates = False
    index.release("locked", "1.0", "2021-01-01", "old = 1")
    demo.start("from locked import old", '["locked"]')
    lock = [sys.executable, "-m", "uv", "lock", "--quiet", "--upgrade", "--python", sys.executable]
    subprocess.run(lock, cwd=demo.root, check=True)
    good = demo.commit({})
    for version in ("2.0", "3.0"):
        index.release("locked", version, "2022-01-01")
    subprocess.run(lock, cwd=demo.root, check=True)
    demo.commit({})
    result = demo.run("bisect", "--good", good)
    expected = {"kind": "dependency", "name": "locked", "good": "1.0", "bad": "2.0"}
    assert result.json["culprit"] == expected, result.output


def test_packages_that_move_only_together_are_reported_together(demo, index):
    for version, day in [("1.0", "2021-01-01"), ("2.0", "2022-01-01")]:
        index.release("core", version, day, f"V = {version}")
        index.release("shell", version, day, "from core import V", [f"core=={version}"])
    good = demo.start("import shell; assert shell.V == 1", '["shell"]')
    found = demo.run("bisect", "--good", good).json
    assert {found["culprit"]["name"], found["together"][0]["name"]} == {"core", "shell"}


def test_a_flaky_test_blames_nobody(demo, index, tmp_path):
    count = f"open({str(tmp_path / 'count')!r}, 'ab')"
    good = demo.start(f"file = {count}; file.write(b'.'); assert file.tell() % 2 == 0")
    for n in range(1, 4):
        change(demo, n)
    result = demo.run("bisect", "--good", good)
    assert (result.rules, result.json["culprit"]) == ({"flaky"}, None)


def test_an_index_without_dates_is_named(demo, index):
    index.gives_dates = False
    index.release("undated", "1.0", "2021-01-01", "old = 1")
    index.release("undated", "2.0", "2022-01-01")
    good = demo.start("from undated import old", '["undated"]')
    result = demo.run("bisect", "--good", good)
    assert (result.json["culprit"], "does not say when" in result.stdout) == (None, True)
