# SPDX-License-Identifier: Apache-2.0
"""`wheelgate release prepare` and `wheelgate release check`."""

import subprocess
import sys

import pytest

from support.cli import wheelgate
from support.projects import project, versioned_by_git, with_own_backend
from support.repos import commit, git, write
from support.wheels import make_wheel
from wheelgate.building.backend import Backend
from wheelgate.git.runner import Git
from wheelgate.releasing import transaction
from wheelgate.versions import declared

pytestmark = pytest.mark.slow


@pytest.fixture
def root(tmp_path):
    root = tmp_path / "demo"
    commit(root, project(), "Begin")
    git(root, "tag", "v1.0")
    commit(root, {}, "feat: add x")
    return root


@pytest.fixture(autouse=True)
def backend(monkeypatch):
    """Asking a backend is the slow part, so only a test that calls this fixture's value does it."""
    real = Backend.version
    monkeypatch.setattr(Backend, "version", lambda self: declared.find(self.project).version)
    return lambda: monkeypatch.setattr(Backend, "version", real)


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
        (lambda root: commit(root, project(version=None)), "1.1", "build"),
        (lambda root: None, "next", "usage"),
        (lambda root: None, "1.1+mine", "usage"),
    ],
)
def test_a_refusal_changes_nothing(root, backend, arrange, version, rule):
    backend()
    arrange(root)
    before = state(root)
    result = release(root, "prepare", version)
    assert (result.status, result.rules) == (2 if rule == "usage" else 1, {rule})
    assert state(root) == before


def hook(root, script, name="pre-commit"):
    write(root, {f".git/hooks/{name}": f"#!/bin/sh\n{script}\n"})
    (root / ".git/hooks" / name).chmod(0o755)


@pytest.mark.parametrize(
    "arrange",
    [
        lambda root: hook(root, "exit 1"),
        lambda root: hook(root, "! grep -q refs/tags/", "reference-transaction"),
    ],
    ids=["the commit", "the tag"],
)
def test_a_hook_that_objects_leaves_no_half_release(root, arrange):
    arrange(root)
    before = state(root)
    assert release(root, "prepare", "1.1").status == 1
    assert state(root) == before


@pytest.mark.parametrize("status", [0, 1])
def test_what_is_saved_while_a_hook_runs_is_neither_lost_nor_released(root, status):
    saves = "echo more >> README.md; echo new > new.md; echo '# mine' >> pyproject.toml"
    hook(root, f"{saves}; env -u GIT_INDEX_FILE git add new.md; exit {status}")
    assert release(root, "prepare", "1.1").status == status
    assert git(root, "status", "--porcelain") == "M README.md\nA  new.md\n M pyproject.toml"
    assert git(root, "diff", "--numstat") == "1\t0\tREADME.md\n1\t0\tpyproject.toml"
    assert git(root, "describe", "--tags", "--abbrev=0") == ("v1.0" if status else "v1.1")


def test_a_commit_that_is_made_meanwhile_stays(root):
    hook(root, "git update-ref HEAD $(git commit-tree -p HEAD -m Mine HEAD^{tree})")
    assert release(root, "prepare", "1.1").status == 1
    assert git(root, "log", "-1", "--format=%s") == "Mine"
    assert (git(root, "tag"), git(root, "status", "--porcelain")) == ("v1.0", "")


@pytest.mark.parametrize(("name", "status"), [("README.md", 0), ("demo/__init__.py", 1)])
def test_an_edit_that_git_overlooks_is_neither_lost_nor_released(root, name, status):
    git(root, "update-index", "--assume-unchanged", name)
    private = (root / name).read_text() + "# private\n"
    write(root, {name: private})
    assert release(root, "prepare", "1.1").status == status
    assert (root / name).read_text() == private
    assert "private" not in git(root, "show", f"HEAD:{name}")


def test_a_project_in_a_folder_of_a_submodule_is_prepared_in_place(tmp_path):
    commit(tmp_path / "origin", {f"demo/{name}": text for name, text in project().items()})
    commit(tmp_path / "outer", {})
    add = ["-c", "protocol.file.allow=always", "submodule", "add", tmp_path / "origin", "inner"]
    git(tmp_path / "outer", *add)
    root = tmp_path / "outer/inner/demo"
    git(root, "config", "core.autocrlf", "true")
    assert release(root, "prepare", "1.1").status == 0
    assert git(root, "describe", "--dirty") == "v1.1"
    changed = git(root, "diff", "--numstat", "HEAD~", "--", "pyproject.toml", "demo")
    assert changed == "1\t1\tdemo/demo/__init__.py\n1\t1\tdemo/pyproject.toml"


def test_a_second_run_is_refused_while_the_first_holds_the_lock(root):
    before = state(root)
    with transaction.locked(Git(root)):
        assert "is running" in release(root, "prepare", "1.1").stderr
    assert state(root) == before


def test_an_interruption_between_commit_and_tag_leaves_neither(root):
    hook(root, "kill -TERM $WHO; sleep 60", "post-commit")
    before = state(root)
    argv = ["sh", "-c", 'WHO=$$ exec "$0" -m wheelgate release prepare 1.1', sys.executable]
    assert subprocess.run(argv, cwd=root).returncode == 130
    assert state(root) == before


COMPUTED = with_own_backend(
    {"demo/numbers.py": "VERSION = (1, 0)\n", "demo/a.py": "FORMAT_VERSION = version = '1.0'\n"}
)
COMPUTED["tools/own.py"] += """
def prepare_metadata_for_build_wheel(out, config_settings=None):
    exec(open("demo/numbers.py").read(), globals())
    os.mkdir(f"{out}/demo.dist-info")
    open(f"{out}/demo.dist-info/METADATA", "w").write("Version: %d.%d" % VERSION[:2])
    return "demo.dist-info"
"""


def test_the_backend_decides_where_the_version_is_and_each_changed_line_is_shown(root, backend):
    backend()
    commit(root, {**COMPUTED, "demo/__init__.py": ""})
    before = state(root)
    assert "the backend would build 1.0" in release(root, "prepare", "1.1rc1").stderr
    assert state(root) == before
    shown = wheelgate("release", "prepare", "1.1", cwd=root).stdout
    assert "-VERSION = (1, 0)\n+VERSION = (1, 1)" in shown
    assert "demo/a.py" not in git(root, "diff", "--name-only", "v1.1~", "v1.1")
    commit(root, {})
    git(root, "tag", "v1.2")
    assert "HEAD is tagged v1.2, but" in release(root, "check").stderr


def test_an_interruption_is_undone(root):
    interrupt = "import os, time; open('NEWS', 'w'); os.kill(os.getppid(), 15); time.sleep(60)"
    configure(root, f"changelog-command = {[sys.executable, '-c', interrupt]}")
    before = state(root)
    argv = [sys.executable, "-m", "wheelgate", "release", "prepare", "1.1"]
    assert subprocess.run(argv, cwd=root).returncode == 130
    assert state(root) == before


def test_a_backend_that_cannot_be_asked_is_listed_as_not_checked(root, backend):
    backend()
    commit(root, project(plugins=["absent-plugin"]))
    (skipped,) = release(root, "prepare", "1.1").json["not_checked"]
    assert "absent-plugin" in skipped["reason"]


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


def test_a_version_from_git_is_not_edited(root, backend, wheelhouse):
    backend()
    wheelhouse.add("hatchling", "hatch-vcs")
    commit(root, versioned_by_git("hatchling"))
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


def test_check_says_early_what_publish_would_refuse(root):
    release(root, "prepare", "1.1")
    write(root, {".nox/a": ""})
    make_wheel(root / "dist", version="1.1")
    stale = release(root, "check")
    assert (stale.status, stale.rules) == (0, {"tag-content"})
    write(root, {"demo/new.py": ""})
    assert release(root, "check").rules == {"dirty-tree"}


def test_check_sees_origins_branches_as_a_runner_has_them(root, tmp_path):
    git(tmp_path, "clone", "-q", "--branch", "v1.0", root.as_uri(), "runner")
    assert release(tmp_path / "runner", "check").json["branch"] == "main"
    git(tmp_path, "clone", "-q", "--depth=1", "--branch", "v1.0", root.as_uri(), "shallow")
    assert release(tmp_path / "shallow", "check").rules == {"shallow-clone"}
