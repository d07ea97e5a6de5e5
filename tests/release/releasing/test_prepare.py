# SPDX-License-Identifier: Apache-2.0
"""`wheelgate release prepare` and `wheelgate release check`."""

import subprocess
import sys

import pytest

from support.cli import wheelgate
from support.projects import project, versioned_by_git
from support.repos import commit, git, write

pytestmark = pytest.mark.slow


@pytest.fixture
def root(tmp_path):
    root = tmp_path / "demo"
    commit(root, project(), "Begin")
    git(root, "tag", "v1.0")
    commit(root, {}, "feat: add x")
    return root


def release(root, *words):
    return wheelgate("release", *words, "--format", "json", cwd=root)


def state(root):
    return git(root, "show-ref", "--head"), git(root, "status", "--porcelain")


def configure(root, settings):
    commit(root, project(extra=f"[tool.wheelgate.release]\n{settings}"))


def test_it_sets_the_version_writes_notes_commits_tags_and_pushes_nothing(root, tmp_path):
    git(tmp_path, "init", "-q", "--bare", "origin")
    git(root, "remote", "add", "origin", tmp_path / "origin")
    assert release(root, "prepare", "1.1").json["tag"] == "v1.1"
    assert git(root, "describe", "--dirty") == "v1.1"
    assert 'version = "1.1"' in git(root, "show", "v1.1:pyproject.toml")
    assert git(root, "show", "v1.1:demo/__init__.py") == '__version__ = "1.1"'
    notes = git(root, "show", "v1.1:CHANGELOG.md")
    assert "- add x" in notes
    assert "Begin" not in notes
    assert git(root, "ls-remote", "origin") == ""
    assert release(root, "check").json["branch"] == "main"


@pytest.mark.parametrize(
    ("arrange", "version", "rule"),
    [
        (lambda root: write(root, {"README.md": "Edited"}), "1.1", "dirty-tree"),
        (lambda root: write(root, {"new.py": ""}), "1.1", "dirty-tree"),
        (lambda root: git(root, "switch", "-qc", "topic"), "1.1", "release-branch"),
        (lambda root: git(root, "switch", "-q", "--detach"), "1.1", "release-branch"),
        (lambda root: None, "1.0.0", "version-order"),
        (lambda root: None, "1.0rc1", "version-order"),
        (lambda root: commit(root, project(version="2.0")), "1.1", "version-order"),
        (lambda root: commit(root, project(version=None)), "1.1", "refused"),
        (lambda root: None, "next", "usage"),
        (lambda root: None, "1.1+mine", "usage"),
    ],
)
def test_a_refusal_changes_nothing(root, arrange, version, rule):
    arrange(root)
    before = state(root)
    result = release(root, "prepare", version)
    assert (result.status, result.rules) == (2 if rule == "usage" else 1, {rule})
    assert state(root) == before


@pytest.mark.parametrize("hook", ["exit 1", "echo more >> README.md"])
def test_a_commit_hook_that_objects_leaves_no_half_release(root, hook):
    write(root, {".git/hooks/pre-commit": f"#!/bin/sh\n{hook}\n"})
    (root / ".git/hooks/pre-commit").chmod(0o755)
    before = state(root)
    assert release(root, "prepare", "1.1").status == 1
    assert state(root) == before


def test_an_interruption_is_undone(root):
    interrupt = "import os, time; open('NEWS', 'w'); os.kill(os.getppid(), 15); time.sleep(60)"
    configure(root, f"changelog-command = {[sys.executable, '-c', interrupt]}")
    before = state(root)
    argv = [sys.executable, "-m", "wheelgate", "release", "prepare", "1.1"]
    assert subprocess.run(argv, cwd=root).returncode == 130
    assert state(root) == before


def test_a_first_release_may_be_the_declared_version(root):
    git(root, "tag", "-d", "v1.0")
    assert release(root, "prepare", "1.0").status == 0
    assert "Begin" in git(root, "show", "v1.0:CHANGELOG.md")


def test_a_maintenance_release_may_follow_a_higher_one_but_takes_no_used_version(root):
    release(root, "prepare", "2.0")
    git(root, "switch", "-qc", "release/1", "v1.0")
    assert release(root, "prepare", "2.0").rules == {"version-order"}
    assert release(root, "prepare", "1.0.1").status == 0


def test_a_release_pull_request_is_tagged_after_its_merge(root):
    git(root, "switch", "-qc", "prepare-1.1")
    assert release(root, "prepare", "1.1", "--no-tag").status == 0
    assert git(root, "tag") == "v1.0"
    git(root, "switch", "-q", "main")
    git(root, "merge", "-q", "--no-ff", "--no-edit", "prepare-1.1")
    merged = git(root, "rev-parse", "HEAD")
    assert release(root, "prepare", "1.1").json["commit"] == merged
    assert git(root, "describe") == "v1.1"


def test_a_version_from_git_is_not_edited(root):
    commit(root, versioned_by_git())
    assert release(root, "prepare", "1.1").status == 0
    assert git(root, "diff", "--name-only", "v1.1~", "v1.1") == "CHANGELOG.md"


def test_the_tag_and_the_changelog_command_are_settings(root):
    command = [sys.executable, "-c", "open('NEWS.rst', 'w').write('{version} {tag}')"]
    configure(root, f'tag = "demo-{{version}}"\nchangelog-command = {command}')
    assert release(root, "prepare", "1.1").status == 0
    assert git(root, "show", "demo-1.1:NEWS.rst") == "1.1 demo-1.1"
    assert not (root / "CHANGELOG.md").exists()


def test_a_failing_changelog_command_is_undone(root):
    command = [sys.executable, "-c", "open('NEWS', 'w'); exit('no fragments')"]
    configure(root, f"changelog-command = {command}")
    before = state(root)
    assert "no fragments" in release(root, "prepare", "1.1").stderr
    assert state(root) == before


def test_check_wants_a_tag_of_the_declared_version_on_a_release_branch(root, tmp_path):
    assert release(root, "check").rules == {"release-tag"}
    git(root, "tag", "v1.1")
    assert "declares 1.0" in release(root, "check").stderr
    git(root, "switch", "-qc", "topic")
    commit(root, project(version="1.2"))
    git(root, "tag", "v1.2")
    assert release(root, "check").rules == {"release-branch"}


def test_check_sees_origins_branches_as_a_runner_has_them(root, tmp_path):
    git(tmp_path, "clone", "-q", "--branch", "v1.0", root.as_uri(), "runner")
    assert release(tmp_path / "runner", "check").json["branch"] == "main"
    git(tmp_path, "clone", "-q", "--depth=1", "--branch", "v1.0", root.as_uri(), "shallow")
    assert release(tmp_path / "shallow", "check").rules == {"shallow-clone"}
