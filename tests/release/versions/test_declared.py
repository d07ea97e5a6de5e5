# SPDX-License-Identifier: Apache-2.0
"""Finding and changing the version, wherever a project writes it."""

import pytest
from packaging.version import Version

from support.projects import project, versioned_by_git
from support.repos import commit, git, write
from wheelgate.config.project import Project
from wheelgate.versions import declared
from wheelgate.versions.bump import bump
from wheelgate.versions.origin import version_comes_from_git

# `@` stands for the version. Every 1.0 that is written out is something else's, and must stay.
LAYOUTS = {
    "static": {
        "pyproject.toml": '\ufeff[project]\r\nname = "demo"\r\nversion = "@"  # ours\r\n'
        '[tool.other]\r\nversion = "1.0"\r\n',
        "demo/__init__.py": '__version__: str = "@"\r\nVERSION = "1.0"\r\n',
        "demo/_vendor/six.py": '__version__ = "1.0"\n',
        "uv.lock": 'name = "demo"\nversion = "@"\n\nname = "six"\nversion = "1.0"\n',
    },
    "poetry": {"pyproject.toml": '[tool.poetry]\nversion = "@"\n'},
    "hatch": {
        "pyproject.toml": '[tool.hatch.version]\npath = "about.py"\n',
        "about.py": "VERSION = '@'\n",
    },
    "flit": {**project("flit", None), "demo/__init__.py": '__version__ = "@"\n'},
    "attr": {
        "pyproject.toml": '[tool.setuptools.dynamic]\nversion = {attr = "demo.meta.VERSION"}\n',
        "src/demo/meta.py": 'VERSION = "@"\n',
    },
    "file": {"setup.cfg": "[metadata]\nversion = file: NUMBER\n", "NUMBER": "@\n"},
    "setup.cfg": {"setup.cfg": "[metadata]\nversion = @\n"},
    "setup.py": {"setup.py": 'setup(name="demo", version="@", python_version="1.0")\n'},
    "read by setup.py": {
        "setup.py": "setup(version=read())\n",
        "demo/__init__.py": "from .v import a, __version__\n",
        "demo/v.py": '__version__ = "@"\n',
    },
    "constant": {
        "setup.py": "NUMBER = '@'\nsetup(version=NUMBER)\n",
        "demo/__init__.py": "__version__ = '@'\n",
        "demo/file_format.py": "__version__ = '1.0'\n",
        "demo/part/__init__.py": "__version__ = '1.0'\n",
        "docs/conf.py": "version = release = '@'\nneeds_sphinx = '1.0'\n",
    },
    "maturin": {
        "pyproject.toml": '[build-system]\nbuild-backend = "maturin"\n',
        "Cargo.toml": '[package]\nname = "d"\nversion = "@.0"\n[dependencies.a]\nversion = "1.0"\n',
        "Cargo.lock": 'name = "d"\nversion = "@.0"\n\nname = "a"\nversion = "1.0.0"\n',
    },
    "further": {
        "pyproject.toml": '[project]\nname = "demo"\nversion = "@"\ndependencies = ["attrs"]\n',
        "further.txt": "pip install demo==@ six==1.0, or v@. Not 1.0.1, 11.0 or attrs 1.0\n"
        "demo-@.tar.gz six-1.0.tar.gz\nDEMO_VERSION=@\ncff-version: 1.0\nversion: @\n"
        '{"name": "demo",\n"version": "@",\n"dependencies": {\n"six": "^1.0"}}\n'
        '{"name": "six",\n"version": "1.0"}\nsix = { version = "1.0" }\n',
    },
    "a lone key": {"setup.cfg": "[metadata]\nversion = @\n", "further.txt": "IMAGE: @\n"},
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_only_the_projects_own_version_changes(tmp_path, layout):
    files = LAYOUTS[layout]
    write(tmp_path, {name: text.replace("@", "1.0") for name, text in files.items()})
    git(tmp_path, "init", "-q", "--template=")
    git(tmp_path, "add", "-A")
    further = list({"further.txt"} & set(files))
    found = declared.find(Project.at(tmp_path), further)
    bump(Project.at(tmp_path), found, Version("1.1"), further)
    changed = {name: (tmp_path / name).read_bytes().decode() for name in files}
    assert changed == {name: text.replace("@", "1.1") for name, text in files.items()}


def test_a_tuple_and_sphinxs_short_version_follow(tmp_path):
    files = {
        "demo/__init__.py": "__version__ = '{0}.{1}.{2}'\n__version_info__ = ({0}, {1}, {2})\n",
        "conf.py": "version = '{0}.{1}'\nrelease = '{0}.{1}.{2}'\n",
    }
    commit(tmp_path, {name: text.format(1, 0, 3) for name, text in files.items()})
    bump(Project.at(tmp_path), declared.find(Project.at(tmp_path)), Version("1.1.0"))
    for name, text in files.items():
        assert (tmp_path / name).read_text() == text.format(1, 1, 0)


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        (versioned_by_git("setuptools"), True),
        (versioned_by_git("hatchling"), True),
        (project("pdm", None, extra='[tool.pdm.version]\nsource = "scm"'), True),
        (project("setuptools", None, plugins=["Setuptools_SCM[simple]>=9"]), True),
        ({"setup.py": "setup(use_scm_version=True)"}, True),
        (project("setuptools", plugins=["setuptools-scm"]), False),
        (project("flit", None), False),
        (
            project(
                "setuptools",
                None,
                plugins=["setuptools-scm"],
                extra='[tool.setuptools.dynamic]\nversion = {attr = "demo.__version__"}',
            ),
            False,
        ),
    ],
)
def test_a_version_from_git_is_recognised(tmp_path, files, expected):
    assert version_comes_from_git(Project.at(write(tmp_path, files))) is expected
