# SPDX-License-Identifier: Apache-2.0
"""The copy that backends build in, and the packing of an sdist."""

import io
import os
import tarfile

import pytest

from support.repos import commit, git, write
from wheelgate.building import sdists
from wheelgate.building.workspace import copy_project
from wheelgate.errors import Refusal


def files_of(root):
    return {
        p.relative_to(root).as_posix()
        for p in root.rglob("*")
        if p.is_file() and ".git" not in p.parts
    }


def test_what_a_build_may_need_is_copied_and_what_tools_left_is_not(tmp_path):
    root = tmp_path / "demo"
    tracked = {
        ".gitignore": "data/\nassets/\n*.js\n",
        "MANIFEST.in": "graft assets\n",
        "tests/fixture.egg-info/PKG-INFO": "",
        "demo/__init__.py": "",
    }
    needed = {"assets/a.png": "", "demo/bundle.js": "", "new.py": ""}
    left = ["data/huge", "env/pyvenv.cfg", "demo.egg-info/SOURCES.txt", "demo/__pycache__/a.pyc"]
    commit(root, tracked)
    write(root, {**needed, **dict.fromkeys(left, "")})
    assert files_of(copy_project(root, tmp_path / "scratch")) == {*tracked, *needed}


def test_git_sees_the_copy_as_the_original_and_changes_stay_there(tmp_path):
    commit(tmp_path / "main", {"a.py": ""})
    git(tmp_path / "main", "tag", "v1.0")
    git(tmp_path / "main", "worktree", "add", "-q", tmp_path / "linked")
    write(tmp_path / "linked", {"a.py": "edited"})
    copy = copy_project(tmp_path / "linked", tmp_path / "scratch")
    assert git(copy, "describe", "--tags", "--dirty") == "v1.0-dirty"
    git(copy, "rm", "-qf", "a.py")
    assert git(tmp_path / "linked", "status", "--porcelain") == "M a.py"


def test_a_project_in_a_larger_repository_still_reaches_its_neighbours(tmp_path):
    top = write(
        tmp_path / "top", {"README.md": "shared", "libs/other/a.py": "", "libs/demo/a.py": ""}
    )
    (top / "libs/demo/README.md").symlink_to("../../README.md")
    commit(top, {})
    git(top, "tag", "v1.0")
    copy = copy_project(top / "libs/demo", tmp_path / "scratch")
    assert (copy / "README.md").read_text() == "shared"
    assert (copy / "../other/a.py").exists()
    assert git(copy, "describe", "--tags", "--dirty") == "v1.0"


def test_packing_depends_on_content_alone(tmp_path):
    first = write(tmp_path / "1/demo", {"a": "a", "b/c": "c"})
    second = write(tmp_path / "2/demo", {"b/c": "c", "a": "a"})
    os.utime(second / "a", (5, 5))
    (second / "a").chmod(0o600)
    packed = [sdists.pack(top, top.with_suffix(".tgz"), 10**9) for top in (first, second)]
    assert packed[0].read_bytes() == packed[1].read_bytes()
    assert files_of(sdists.unpack(packed[0], tmp_path / "3")) == {"a", "b/c"}


@pytest.mark.parametrize("names", [["demo/../../escaped"], ["one/a", "two/a"], []])
def test_a_malformed_sdist_is_refused(tmp_path, names):
    with tarfile.open(tmp_path / "demo.tar.gz", "w:gz") as archive:
        for name in names:
            archive.addfile(tarfile.TarInfo(name), io.BytesIO())
    with pytest.raises(Refusal, match=r"demo\.tar\.gz"):
        sdists.unpack(tmp_path / "demo.tar.gz", tmp_path / "out")
    assert not (tmp_path / "escaped").exists()
