# SPDX-License-Identifier: Apache-2.0
import argparse

import pytest

from support.cli import wheelgate
from support.repos import write
from wheelgate.config import values
from wheelgate.config.project import Project
from wheelgate.config.settings import Settings
from wheelgate.config.targets import ARCHS, PYTHONS


def config(root, pyproject):
    write(root, {"pyproject.toml": pyproject})
    return wheelgate("config", "--format", "json", cwd=root)


def test_flag_beats_environment_beats_file_beats_default(tmp_path):
    parser = argparse.ArgumentParser()
    PYTHONS.add_flag(parser, "--python", action="append")
    project = Project(tmp_path, {"tool": {"wheelgate": {"pythons": ["3.10"]}}})
    environ = {"WHEELGATE_PYTHONS": "3.11, 3.12"}
    layers = [
        Settings(project, parser.parse_args(["--python", "3.13"]), environ),
        Settings(project, parser.parse_args([]), environ),
        Settings(project, environ={}),
        Settings(Project(tmp_path), environ={}),
    ]
    assert [(each[PYTHONS], each.origin(PYTHONS)) for each in layers] == [
        (("3.13",), "--python"),
        (("3.11", "3.12"), "WHEELGATE_PYTHONS"),
        (("3.10",), "pyproject.toml"),
        (("3.9", "3.10", "3.11", "3.12", "3.13", "3.14", "3.15"), "default"),
    ]


def test_a_variable_may_hold_toml(tmp_path):
    settings = Settings(
        Project(tmp_path), environ={"WHEELGATE_ARCHS": '["AArch64", "AMD64", "x64"]'}
    )
    assert settings[ARCHS] == ("arm64", "x86_64")


def test_a_file_saved_on_windows_reads_the_same(tmp_path):
    result = config(tmp_path, '\ufeff[tool.wheelgate]\r\n\r\narchs = ["X64"]\r\n')
    assert result.json["settings"]["archs"] == {"value": ["x86_64"], "origin": "pyproject.toml"}


def test_settings_are_found_from_a_subfolder(tmp_path):
    write(tmp_path, {"pyproject.toml": '[tool.wheelgate]\narchs = ["x64"]', "a/b/c.txt": ""})
    assert "pyproject.toml" in wheelgate("config", cwd=tmp_path / "a/b").stdout


@pytest.mark.parametrize(
    ("pyproject", "cause"),
    [
        ("[tool.wheelgate]\npython = ['3.9']", "did you mean pythons?"),
        ("[tool.wheelgate.sanity]\nfile_size_limit = 1", "did you mean sanity.file-size-limit?"),
        ("[tool.wheelgate.sanitty]\nheader = 'x'", "did you mean sanity.header?"),
        ("[tool.wheelgate]\nheader = 'x'", "did you mean sanity.header?"),
        ("[tool.wheelgate]\nsanity = 3", "must be a table"),
        ("[tool]\nwheelgate = 3", "must be a table"),
        ("[tool.wheelgate]\npythons = [3.10]", "in quotes"),
        ("[tool.wheelgate]\npythons = []", "at least one"),
        ("[tool.wheelgate]\narchs = ['sparc']", "archs (from pyproject.toml): expected x86_64"),
        ("[tool.wheelgate", "not valid TOML"),
        ("[project]\nrequires-python = 'three'", "not a version specifier"),
        ("x = 1".encode("utf-16"), "not UTF-8"),
    ],
)
def test_bad_settings_get_one_message(tmp_path, pyproject, cause):
    result = config(tmp_path, pyproject)
    assert result.status == 2
    assert cause in result.stderr
    assert result.rules == {"usage"}


def test_a_mistyped_variable_is_refused(tmp_path, monkeypatch):
    monkeypatch.setenv("WHEELGATE_PYTHON", "3.9")
    assert "did you mean WHEELGATE_PYTHONS?" in config(tmp_path, "").stderr


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        ({"pyproject.toml": "[project]\nrequires-python = '>=3.10.4,<3.12'"}, ("3.10", "3.11")),
        ({"pyproject.toml": "[project]\nrequires-python = '>=3.14'"}, ("3.14", "3.15")),
        ({"pyproject.toml": "[project]\nrequires-python = '>=3.6,<3.10'"}, ("3.8", "3.9")),
        ({"setup.cfg": "python_requires = >=3.14  # for zstd"}, ("3.14", "3.15")),
        ({"pyproject.toml": "[tool.poetry.dependencies]\npython = '^3.14'\n"}, ("3.14", "3.15")),
        (
            {"pyproject.toml": "[project]\nname = 'a'", "setup.py": "python_requires='>=3.15'"},
            ("3.15",),
        ),
        ({"setup.py": "setup(python_requires='>=3.14', name='a')"}, ("3.14", "3.15")),
        (
            {
                "setup.cfg": "classifiers =\n Programming Language :: Python :: 3.13\n"
                " Programming Language :: Python :: 3.8\n Programming Language :: Python :: 3\n"
            },
            ("3.8", "3.13"),
        ),
    ],
)
def test_pythons_default_to_what_the_project_claims(tmp_path, files, expected):
    assert Settings(Project.at(write(tmp_path, files)))[PYTHONS] == expected


@pytest.mark.parametrize(
    ("text", "count", "shown"),
    [
        ("200K", 204800, "200K"),
        ("1.5 mib", 1572864, "1.5M"),
        (1023, 1023, "1023B"),
        ("2GB", 2**31, "2G"),
    ],
)
def test_sizes_are_in_binary_units(text, count, shown):
    assert (values.size(text), values.format_size(count)) == (count, shown)


@pytest.mark.parametrize("text", ["", "0", "-1K", "K", "12 parsecs", True, [1]])
def test_what_is_no_size_is_refused(text):
    with pytest.raises(ValueError, match="expected a size"):
        values.size(text)
