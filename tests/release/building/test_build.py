# SPDX-License-Identifier: Apache-2.0
"""`wheelgate build`, with real backends."""

import os
import sys
import tarfile
import zipfile

import pytest

from support.cli import wheelgate
from support.projects import BACKENDS, project, versioned_by_git, with_own_backend
from support.repos import commit, git, write
from wheelgate.building.backend import Backend
from wheelgate.config.project import Project
from wheelgate.host.environments import Environment

pytestmark = pytest.mark.slow
WHEEL, SDIST = "demo-1.0-py3-none-any.whl", "demo-1.0.tar.gz"


@pytest.fixture(scope="module", autouse=True)
def backends(wheelhouse):
    wheelhouse.add(*(name for name, _ in BACKENDS.values()), "setuptools-scm", "hatch-vcs")


def build(root, *options):
    result = wheelgate("build", *options, cwd=root)
    assert result.status == 0, result.output
    return {path.name: path.read_bytes() for path in root.glob("dist/[!.]*")}


def members(sdist):
    with tarfile.open(sdist) as archive:
        return {name.partition("/")[2] for name in archive.getnames()}


@pytest.mark.parametrize(
    "backend",
    [
        "setuptools",
        *(pytest.param(b, marks=pytest.mark.integration) for b in BACKENDS if b != "setuptools"),
    ],
)
def test_two_checkouts_of_a_commit_give_the_same_bytes_and_stay_clean(tmp_path, backend):
    commit(tmp_path / "first", project(backend))
    first = build(tmp_path / "first")
    before = os.umask(0o077)
    try:
        git(tmp_path, "clone", "-q", "first", "second")
        assert build(tmp_path / "second") == first
    finally:
        os.umask(before)
    assert set(first) == {WHEEL, SDIST}
    assert git(tmp_path / "first", "status", "--porcelain") == ""
    assert git(tmp_path / "first", "ls-files", "--others", "--directory") == "dist/"


@pytest.mark.integration
def test_a_c_extension_is_reproducible(tmp_path):
    setup = "from setuptools import *\nsetup(ext_modules=[Extension('demo.x', ['x.c'])])\n"
    commit(tmp_path, {**project("setuptools"), "setup.py": setup, "x.c": "int x() { return 1; }\n"})
    assert build(tmp_path) == build(tmp_path)


def test_only_its_own_earlier_artifacts_are_replaced(tmp_path):
    others = ["demo_plugin-1.0-py3-none-any.whl", "demo-plugin-1.0.tar.gz", "notes.txt"]
    own = ["Demo-0.9-py3-none-any.whl", "demo-0.9.tar.gz", "demo_nightly-0.9.dev20260101.tar.gz"]
    write(tmp_path, with_own_backend({f"dist/{name}": "" for name in others + own}))
    assert set(build(tmp_path)) == {WHEEL, SDIST, *others}
    assert not any(name.startswith("dist") for name in members(tmp_path / "dist" / SDIST))


def test_another_folder_keeps_earlier_releases_and_a_removal_is_told(tmp_path):
    kept, stale = "demo-0.9.tar.gz", "demo-1.0-py2-none-any.whl"
    archive = write(tmp_path / "archive", {kept: "", stale: ""})
    result = wheelgate("build", "--out", archive, cwd=write(tmp_path / "demo", with_own_backend()))
    assert set(os.listdir(archive)) == {kept, WHEEL, SDIST}
    assert f"removed {stale}" in result.stdout


def test_what_stayed_out_of_a_package_is_reported_unless_the_backend_made_it(tmp_path):
    commit(tmp_path, {**versioned_by_git("hatchling"), "demo/.gitignore": "_version.py\nstatic/\n"})
    ignored = ["demo/_version.py", "demo/static/a.js", "demo/gone/__pycache__/a.pyc", ".envrc"]
    write(tmp_path, {**dict.fromkeys(ignored, ""), ".git/info/exclude": ".envrc\n*.pyc\n"})
    findings = wheelgate("build", "--format=json", cwd=tmp_path).json["findings"]
    assert [(f["rule"], f["path"]) for f in findings] == [("ignored-file", "demo/static")]
    (sdist,) = tmp_path.glob("dist/*.tar.gz")
    assert members(sdist) & set(ignored) == {"demo/_version.py"}


def test_an_included_file_that_the_backend_itself_leaves_out_is_reported(tmp_path):
    files = project("hatchling", extra='[tool.wheelgate.build]\ninclude = ["*.js"]')
    commit(tmp_path, {**files, ".gitignore": "a.js\n", "demo/.gitignore": "b.js\n"})
    write(tmp_path, {"demo/a.js": "", "demo/b.js": ""})
    (finding,) = wheelgate("build", "--format=json", cwd=tmp_path).json["findings"]
    assert finding["message"] == "demo/a.js is ignored by git, and the backend left it out"
    assert "demo/b.js" in members(tmp_path / "dist" / SDIST)


def test_the_backend_gets_the_builds_variables_and_no_upload_credentials(tmp_path, monkeypatch):
    monkeypatch.setenv("TWINE_PASSWORD", "upload-token")
    check = "assert (os.environ['SPEEDUPS'], os.getenv('TWINE_PASSWORD')) == ('1', None)"
    files = with_own_backend(before_wheel=check)
    files["pyproject.toml"] += (
        "[tool.wheelgate.build]\nenvironment.SPEEDUPS = 1\n"
        "[tool.cibuildwheel]\nenvironment-pass = ['OWN']\n"
    )
    build(write(tmp_path / "demo", files))
    code = "import os; exit(os.environ['CIBW_ENVIRONMENT_PASS_LINUX'] + os.environ['SPEEDUPS'])"
    fake_cibuildwheel(tmp_path / "bin", monkeypatch, code)
    assert "OWN SPEEDUPS1" in wheelgate("build", cwd=tmp_path / "demo").stderr


def test_the_wheel_comes_from_the_sdist_and_a_failure_keeps_earlier_files(tmp_path):
    files = project("hatchling", extra='[tool.hatch.build.targets.sdist]\nexclude = ["demo"]')
    write(tmp_path, {**files, f"dist/{WHEEL}": "earlier"})
    result = wheelgate("build", cwd=tmp_path)
    assert result.status == 1
    assert "check that the sdist holds every file" in result.stderr
    assert [path.read_text() for path in tmp_path.glob("dist/*")] == ["earlier"]


@pytest.mark.parametrize(
    ("files", "status", "cause"),
    [
        ({}, 2, "no pyproject.toml"),
        ({**project(), "dist": "a file"}, 2, "is not a folder"),
        ({"pyproject.toml": "\ufeff[project]"}, 1, "byte order mark"),
        ({"pyproject.toml": "[build-system]"}, 1, "`requires` is a required"),
        ({"pyproject.toml": '[build-system]\nrequires = ["absent-one"]'}, 1, "absent-one"),
        ({"pyproject.toml": '[build-system]\nrequires = []\nbuild-backend = "gone"'}, 1, "gone"),
        (with_own_backend(before_wheel="raise OSError('no compiler')"), 1, "no compiler"),
        (
            with_own_backend(before_wheel="name = name.replace('1', '0')"),
            1,
            "another name or version",
        ),
    ],
)
def test_a_failure_names_its_cause(tmp_path, files, status, cause):
    result = wheelgate("build", cwd=write(tmp_path, files))
    assert result.status == status
    assert cause in result.stderr


@pytest.mark.parametrize(
    "backend", ["setuptools", pytest.param("hatchling", marks=pytest.mark.integration)]
)
def test_a_version_from_git_is_the_tags_and_needs_the_history(tmp_path, backend):
    root = tmp_path / "demo"
    commit(root, {})
    commit(root, {**versioned_by_git(backend), "demo/data.txt": "found through git"})
    git(root, "tag", "v1.0")
    assert set(build(root)) == {WHEEL, SDIST}
    with zipfile.ZipFile(root / "dist" / WHEEL) as wheel:
        assert {"demo/_version.py", "demo/data.txt"} <= set(wheel.namelist())
    assert git(root, "status", "--porcelain") == ""
    git(tmp_path, "clone", "-q", "--depth=1", root.as_uri(), "shallow")
    assert wheelgate("build", "--format=json", cwd=tmp_path / "shallow").rules == {"shallow-clone"}


def test_a_kept_environment_holds_the_bytecode_and_the_sdist_none(tmp_path):
    kept = Environment.create(tmp_path / "kept")
    demo = Project.at(write(tmp_path / "demo", with_own_backend()))
    sdist = Backend(demo, environment=kept).sdist(tmp_path / "out")
    assert list(kept.root.rglob("own.*.pyc"))
    assert not any(name.endswith(".pyc") for name in members(sdist))


def fake_cibuildwheel(folder, monkeypatch, code):
    """Stands in for the real one, which needs a container engine."""
    script = f"#!{sys.executable}\nimport pathlib, sys\nout = pathlib.Path(sys.argv[2])\n{code}\n"
    write(folder, {"cibuildwheel": script})
    (folder / "cibuildwheel").chmod(0o755)
    monkeypatch.setenv("PATH", str(folder), prepend=os.pathsep)
    monkeypatch.setenv("WHEELGATE_BUILD_BUILDER", "cibuildwheel")


def test_each_runner_adds_its_wheels_to_the_one_sdist(tmp_path, monkeypatch):
    root = write(tmp_path / "demo", with_own_backend())
    sdist = build(root, "--sdist-only")
    assert set(sdist) == {SDIST}
    for platform in ("win_amd64", "macosx_11_0_arm64"):
        wheel = f"out / 'demo-1.0-cp39-abi3-{platform}.whl'"
        code = f"out.mkdir()\n({wheel}).write_text(open('PKG-INFO').read())"
        fake_cibuildwheel(tmp_path / "bin", monkeypatch, code)
        files = build(root, "--from-sdist", "dist")
    assert len(files) == 3
    assert files[SDIST] == sdist[SDIST]


@pytest.mark.parametrize(
    ("code", "cause"), [("", "built no wheel"), ("exit('no engine')", "no engine")]
)
def test_cibuildwheel_must_succeed_and_build_something(tmp_path, monkeypatch, code, cause):
    fake_cibuildwheel(tmp_path / "bin", monkeypatch, code)
    result = wheelgate("build", cwd=write(tmp_path / "demo", with_own_backend()))
    assert result.status == 1
    assert cause in result.stderr
