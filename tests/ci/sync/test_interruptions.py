# SPDX-License-Identifier: Apache-2.0
"""Kills and races."""

import signal
import subprocess
import sys

import pytest

from support.repos import commit, git
from support.sync import FOLDER, script
from wheelgate.git.mirror import Mirror
from wheelgate.host.cache import user_cache

pytestmark = pytest.mark.slow

IMPORT = ["import", "--ref", "refs/pull/7/head"]


def kill_at(hook, world, repository, *args):
    """Run a command in a process group of its own, which a hook of `repository` kills."""
    script(repository / "hooks" / hook, '[ -z "$VICTIM" ] || kill -KILL "-$VICTIM"')
    as_victim = ["sh", "-c", 'VICTIM=$$ exec "$@"', "sh"]
    argv = [*as_victim, sys.executable, "-m", "wheelgate", "sync", *args, "--config", "sync.yaml"]
    done = subprocess.run(argv, cwd=world.root, start_new_session=True, capture_output=True)
    assert done.returncode == -signal.SIGKILL
    git(repository, "fsck", "--strict")


def test_a_second_run_finishes_what_a_killed_one_began(world):
    head = world.contribute({"a.txt": "a"}, "Add a")
    kill_at("post-receive", world, world.internal, *IMPORT)
    world.pull()
    kill_at("pre-receive", world, world.public, "export")
    world.export()
    assert git(world.internal, "rev-list", "--count", "main") == "3"
    assert world.public_log("%s") == ["Add a", "Add the demo"]
    assert world.is_merged(head)


def test_the_locks_that_a_kill_leaves_in_the_cache_block_nothing(world):
    locked = [*user_cache().glob("sync/*/refs/*/*"), *user_cache().glob("sync/*/config")]
    for path in locked:
        path.with_name(f"{path.name}.lock").touch()
    world.develop({"a.txt": "a"})
    assert len(locked) == 4
    assert len(world.export()) == 1


def race(monkeypatch, other_push):
    """Let another push land between our fetch and our push."""
    push = Mirror.push

    def late_push(*args):
        monkeypatch.setattr(Mirror, "push", push)
        other_push()
        push(*args)

    monkeypatch.setattr(Mirror, "push", late_push)


def test_an_export_that_loses_a_race_overwrites_nothing(world, monkeypatch):
    world.develop({"a.txt": "a"})
    race(monkeypatch, lambda: world.commit_directly({"b.txt": "b"}))
    assert "run this command again" in world.run("export").stderr
    assert world.public_log("%s") == ["Hotfix", "Add the demo"]
    world.refuse("direct-commit", "export")


def test_two_exports_at_once_make_the_same_commits(world, monkeypatch):
    world.develop({"a.txt": "a"})
    results = []
    race(monkeypatch, lambda: results.append(world.export()))
    assert [world.export()] == results


def test_an_import_that_loses_a_race_is_finished_by_a_second_run(world, monkeypatch):
    world.contribute({"a.txt": "a"})
    commit(world.mono, {f"{FOLDER}/b.txt": "b"})
    race(monkeypatch, world.push_mono)
    assert world.run(*IMPORT).rules == {"push"}
    world.pull()
    assert (world.kept("a.txt"), world.kept("b.txt")) == ("a", "b")
