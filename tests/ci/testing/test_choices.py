# SPDX-License-Identifier: Apache-2.0
"""Which cells run, and which wheel each takes."""

from pathlib import Path

import pytest

from support.cli import wheelgate
from support.wheels import make_wheel
from wheelgate.config.project import Project, parse_toml
from wheelgate.config.settings import Settings
from wheelgate.errors import Refusal, UsageError
from wheelgate.host import interpreters
from wheelgate_ci.testing.variants import cells
from wheelgate_ci.testing.wheels import GivenWheels, NoWheel


def settings_with(tests=""):
    text = '[project]\nname = "Demo"\nrequires-python = ">=3.9,<3.13"\n'
    text += f"[tool.wheelgate.tests]\n{tests}"
    return Settings(Project(Path("demo"), parse_toml(text.encode(), "pyproject.toml")))


def python(release, machine):
    return interpreters.Interpreter(Path("python"), release, "cpython", "", machine, "2.36")


def test_each_python_runs_on_both_architectures_by_default():
    assert len(set(cells(settings_with()))) == 8


def test_exclusions_match_a_python_an_architecture_or_both():
    settings = settings_with('exclude = [{python = "3.9"}, {python = "3.11", arch = "AArch64"}]')
    names = ["3.10-x86_64", "3.10-arm64", "3.11-x86_64", "3.12-x86_64", "3.12-arm64"]
    assert list(map(str, cells(settings))) == names


@pytest.mark.parametrize(
    ("tests", "message"),
    [
        ('exclude = [{arch = "arm64"}, {arch = "x64"}]', "every cell"),
        ('exclude = [{reason = "none"}]', "python, arch, system or variant"),
        ("exclude = [{python = 3.10}]", "in quotes"),
        ("environment = {DEBUG = true}", "in quotes"),
        ('emulated-skip = ["not slow"]', "name of a pytest marker"),
    ],
)
def test_wrong_settings_are_refused(tests, message):
    with pytest.raises(UsageError, match=message):
        cells(settings_with(tests))


@pytest.mark.parametrize("shard", ["0/2", "3/2", "1/0", "1", "a/b"])
def test_a_wrong_shard_is_refused(tmp_path, shard):
    result = wheelgate("matrix", "--shard", shard, cwd=tmp_path)
    assert (result.status, "expected K/N" in result.stderr) == (2, True)


def test_each_cell_takes_the_wheel_that_fits_it_best(tmp_path):
    fitting = {
        python("3.10.1", "x86_64"): "cp310-cp310-manylinux_2_17_x86_64",
        python("3.10.1", "aarch64"): "cp310-cp310-manylinux2014_aarch64",
        python("3.12.1", "aarch64"): "cp311-abi3-manylinux_2_17_aarch64",
        python("3.9.1", "aarch64"): "py3-none-any",
    }
    for tag in fitting.values():
        make_wheel(tmp_path, tag=tag)
    make_wheel(tmp_path, name="other", tag="cp39-cp39-linux_aarch64")
    wheels = GivenWheels(settings_with(), str(tmp_path))
    for interpreter, tag in fitting.items():
        assert wheels.for_interpreter(interpreter).path.name == f"demo-1.0-{tag}.whl"


def test_a_cell_without_a_wheel_says_what_there_is(tmp_path):
    make_wheel(tmp_path, tag="cp310-cp310-linux_x86_64")
    with pytest.raises(NoWheel, match=r"(?s)3\.10 on aarch64.*linux_x86_64"):
        GivenWheels(settings_with(), str(tmp_path)).for_interpreter(python("3.10.1", "aarch64"))


@pytest.mark.parametrize(
    ("wheels", "message"),
    [
        ([], "no wheel in"),
        ([{"name": "other"}], "no wheel of Demo"),
        ([{"version": "1.0"}, {"version": "2.0"}], "more than one release"),
    ],
)
def test_a_folder_that_is_not_one_release_of_the_project_is_refused(tmp_path, wheels, message):
    for options in wheels:
        make_wheel(tmp_path, **options)
    with pytest.raises(UsageError, match=message):
        GivenWheels(settings_with(), str(tmp_path))


def test_an_empty_or_broken_wheel_is_refused(tmp_path):
    wheel = make_wheel(tmp_path, {"demo/__init__.py": None})
    with pytest.raises(Refusal, match="nothing to test"):
        GivenWheels(settings_with(), str(tmp_path))
    wheel.write_text("not a zip file")
    with pytest.raises(Refusal, match="cannot read"):
        GivenWheels(settings_with(), str(tmp_path))
