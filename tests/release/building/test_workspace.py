# SPDX-License-Identifier: Apache-2.0
"""The copy that backends build in, and the packing of an sdist."""

import io
import os
import tarfile

import pytest

from support.cli import wheelgate
from support.repos import commit, git, write
from wheelgate.building import sdists
from wheelgate.building.ignored import IgnoredFiles
from wheelgate.building.workspace import committed_copy, copy_project
from wheelgate.config.project import Project
from wheelgate.errors import Refusal


def files_of(root):
    return {
        p.relative_to(root).as_posix()
        for p in root.rglob("*")
        if p.is_file() and ".git" not in p.parts
    }


def copied(root, scratch):
    return copy_project(IgnoredFiles.of(Project.at(root)), scratch)


def test_uncommitted_work_is_copied_and_what_tools_left_is_not(tmp_path):
    root = tmp_path / "demo"
    tracked = {".gitignore": "data/\n", "tests/fixture.egg-info/PKG-INFO": "", "demo/a.py": ""}
    left = ["data/huge", "env/pyvenv.cfg", "demo.egg-info/SOURCES.txt", "demo/__pycache__/a.pyc"]
    commit(root, tracked)
    write(root, {"new.py": "", **dict.fromkeys(left, "")})
    assert files_of(copied(root, tmp_path / "scratch")) == {*tracked, "new.py"}


SECRETS = [
    ".envrc",
    "src/demo/local_settings.py",
    "src/demo/secrets.json",
    "src/demo/new/local_settings.py",
    "deploy/prod.yaml",
]
ASSET, CATALOGUE = "src/demo/static/js/app.js", "src/demo/locale/de/demo.mo"


@pytest.mark.parametrize(
    ("name", "text", "named"),
    [
        ("MANIFEST.in", "graft src\ngraft deploy\nrecursive-include src *.py *.json", []),
        ("MANIFEST.in", "include *\nexclude .envrc\nprune src/demo/static", []),
        ("MANIFEST.in", "\ufeffgraft src/demo/static/\r\nglobal-include *.mo", [ASSET, CATALOGUE]),
        ("pyproject.toml", 'tool.ruff.include = ["src/demo/local_settings.py"]', []),
        ("pyproject.toml", 'tool.hatch.build = {exclude = [".envrc"], include = ["src"]}', []),
        ("pyproject.toml", 'tool.hatch.build.targets.wheel.artifacts = ["*.js"]', [ASSET]),
        ("pyproject.toml", 'tool.hatch.build.force-include."src/demo/static" = "s"', [ASSET]),
        ("pyproject.toml", 'tool.setuptools.package-data.demo = ["static/**", "*.json"]', [ASSET]),
        ("pyproject.toml", 'tool.poetry.include = [{path = "src/demo/**/*.mo"}]', [CATALOGUE]),
        ("pyproject.toml", 'tool.wheelgate.build.include = ["src/demo/static/"]', [ASSET]),
        ("setup.cfg", "[options.package_data]\ndemo =\n  locale/*/*.mo\n  *", [CATALOGUE]),
        ("setup.py", "setup(package_data={'': ['static/js/*']}, exclude=['.envrc'])", [ASSET]),
    ],
)
@pytest.mark.slow
def test_an_ignored_file_is_copied_only_if_the_packaging_names_it(tmp_path, name, text, named):
    root = tmp_path / "demo"
    ignores = {
        ".gitignore": "local_settings.py\nsecrets.json\nstatic/\n*.mo\n",
        "deploy/.gitignore": "prod.yaml\n",
    }
    tracked = {**ignores, name: text, "src/demo/__init__.py": "", "deploy/test.yaml": ""}
    commit(root, tracked)
    write(root, dict.fromkeys([*SECRETS, ASSET, CATALOGUE, "src/demo/new/a.py"], ""))
    write(root, {".git/info/exclude": ".envrc\n"})
    assert files_of(copied(root, tmp_path / "scratch")) == {*tracked, *named, "src/demo/new/a.py"}


@pytest.mark.slow
def test_a_submodule_ignores_files_too_and_must_not_be_empty(tmp_path):
    commit(tmp_path / "library", {".gitignore": "*.key\n", "a.c": ""})
    commit(tmp_path / "demo", {})
    root = tmp_path / "demo"
    git(root, "-c", "protocol.file.allow=always", "submodule", "add", tmp_path / "library", "lib")
    commit(root, {"lib/private.key": "", "setup.py": ""})
    expected = {".gitmodules", "setup.py", "lib/.gitignore", "lib/a.c"}
    copy = copied(root, tmp_path / "scratch")
    assert files_of(copy) == expected
    assert git(copy, "status", "--porcelain") == ""
    assert "lib/a.c" in git(copy, "ls-files", "--recurse-submodules")
    assert str(tmp_path) not in (copy / "lib/.git").read_text()
    with committed_copy(Project.at(root)) as committed:
        assert files_of(committed.root) == expected
    git(tmp_path, "clone", "-q", "demo", "clone")
    assert wheelgate("build", "--format=json", cwd=tmp_path / "clone").rules == {"empty-submodule"}


@pytest.mark.parametrize("folder", ["vendor", "vendor/unpacked/demo"])
def test_a_project_that_its_repository_ignores_altogether_is_copied_whole(tmp_path, folder):
    commit(tmp_path / "top", {".gitignore": "vendor/\n"})
    root = write(tmp_path / "top" / folder, {"setup.py": "", "demo/a.py": ""})
    assert files_of(copied(root, tmp_path / "scratch")) == {"setup.py", "demo/a.py"}


def test_git_sees_the_copy_as_the_original_and_changes_stay_there(tmp_path):
    commit(tmp_path / "main", {"a.py": ""})
    git(tmp_path / "main", "tag", "v1.0")
    git(tmp_path / "main", "worktree", "add", "-q", tmp_path / "linked")
    write(tmp_path / "linked", {"a.py": "edited"})
    copy = copied(tmp_path / "linked", tmp_path / "scratch")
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
    copy = copied(top / "libs/demo", tmp_path / "scratch")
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
