# SPDX-License-Identifier: Apache-2.0
"""Commands at the root of a uv workspace."""

import pytest

from support.cli import wheelgate
from support.repos import write
from support.wheels import make_wheel

ROOT = '[tool.uv.workspace]\nmembers = ["packages/*"]\n'


def member(name, settings=""):
    pyproject = f"""
        [build-system]
        requires = ["flit_core"]
        build-backend = "flit_core.buildapi"
        [project]
        name = "{name}"
        version = "1.0"
        description = "A demo"
        {settings}
    """
    return {
        f"packages/{name}/pyproject.toml": pyproject,
        f"packages/{name}/{name}/__init__.py": "",
    }


@pytest.fixture
def root(tmp_path):
    return write(tmp_path, {"pyproject.toml": ROOT, **member("app"), **member("core")})


def verify(root, *words):
    return wheelgate("verify", "--static", "--format=json", *words, cwd=root)


@pytest.mark.slow
def test_every_package_is_built_into_the_roots_dist_and_replaces_only_its_own(root, wheelhouse):
    wheelhouse.add("flit_core")
    make_wheel(root / "dist", name="app", version="0.9")
    result = wheelgate("build", "--format=json", cwd=root)
    assert result.json["members"] == [{"name": "app", "ok": True}, {"name": "core", "ok": True}]
    assert [each["package"] for each in result.json["artifacts"]] == ["app", "app", "core", "core"]
    wheels = sorted(path.name for path in root.glob("dist/*.whl"))
    assert [name.split("-")[:2] for name in wheels] == [["app", "1.0"], ["core", "1.0"]]


def test_each_package_is_gated_by_its_own_settings_over_the_roots(root):
    files = {
        "pyproject.toml": f"{ROOT}[tool.wheelgate.wheel]\nsize-limit = 10",
        **member("app", "[tool.wheelgate.wheel]\nsize-limit = '1M'"),
    }
    write(root, files)
    for name in ("app", "core"):
        make_wheel(root / "dist", name=name)
    result = verify(root)
    assert result.json["members"] == [{"name": "app", "ok": True}, {"name": "core", "ok": False}]
    assert (result.status, result.rules) == (1, {"size-limit"})
    assert verify(root, "--package", "App").status == 0


def test_a_package_that_was_not_built_is_not_checked(root):
    wheel = make_wheel(root / "dist", name="app")
    assert "no file of core" in verify(root).stdout
    assert "no file of core" not in verify(root, wheel).stdout


def test_a_private_helper_is_not_shipped(root):
    write(root, member("core", 'classifiers = ["Private :: Do Not Upload"]'))
    make_wheel(root / "dist", name="app")
    assert "core is classified as private" in verify(root).stdout
    assert wheelgate("release", "checksums", cwd=root).status == 0


def test_a_file_of_no_member_is_gated_too(root):
    wheel = make_wheel(root / "elsewhere", tamper={"demo/__init__.py": "changed = True"})
    assert "record-hash" in verify(root, wheel).rules


@pytest.mark.parametrize(
    ("words", "folder", "cause"),
    [
        (["release", "checksums"], ".", "name one with --package: app, core"),
        (["build", "--package", "ap"], ".", "did you mean app?"),
        (["build", "--package", "app"], "packages/core", "root of a uv workspace"),
    ],
)
def test_a_missing_or_wrong_choice_of_package_is_refused(root, words, folder, cause):
    result = wheelgate(*words, cwd=root / folder)
    assert (result.status, cause in result.stderr) == (2, True)


def test_a_release_takes_the_files_of_its_package_alone(root):
    for name in ("app", "core"):
        make_wheel(root / "dist", name=name)
    result = wheelgate("release", "checksums", "--package=core", "--format=json", cwd=root)
    assert list(result.json["sha256"]) == ["core-1.0-py3-none-any.whl"]
