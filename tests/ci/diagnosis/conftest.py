# SPDX-License-Identifier: Apache-2.0
import shutil

import pytest

from support.cli import wheelgate
from support.dated_index import DatedIndex
from support.indexes import serving
from support.repos import commit, git

PYPROJECT = """\
[build-system]
requires = ["flit_core"]
build-backend = "flit_core.buildapi"
[project]
name = "demo"
version = "1.0"
description = "A demo"
dependencies = {}
"""


class Demo:
    """Always in the same folder, so that tests share its warm environments."""

    def __init__(self, root):
        self.root = root

    def start(self, test, requires="[]", day="2021-01-15"):
        """Returns the first commit, which is made on `day`."""
        shutil.rmtree(self.root, ignore_errors=True)
        files = {"pyproject.toml": PYPROJECT.format(requires), "demo/__init__.py": "N = 0\n"}
        files["tests/test_it.py"] = (
            f"import demo\ndef test_other(): pass\ndef test_it():\n    {test}\n"
        )
        with pytest.MonkeyPatch.context() as patch:
            patch.setenv("GIT_COMMITTER_DATE", f"{day}T12:00:00Z")
            return self.commit(files)

    def commit(self, files):
        commit(self.root, files)
        return git(self.root, "rev-parse", "HEAD")

    def run(self, command, *words):
        return wheelgate(*command.split(), "--format=json", *words, cwd=self.root)


@pytest.fixture(scope="package")
def demo(tmp_path_factory):
    return Demo(tmp_path_factory.mktemp("diagnosis") / "demo")


@pytest.fixture
def index(tmp_path, wheelhouse, monkeypatch):
    server = DatedIndex(tmp_path / "index")
    for wheel in wheelhouse.add("flit_core", "pytest").glob("*.whl"):
        server.add(wheel)
    with serving(server) as url:
        monkeypatch.setenv("UV_DEFAULT_INDEX", f"{url}simple/")
        monkeypatch.delenv("UV_FIND_LINKS")
        monkeypatch.delenv("PIP_FIND_LINKS")
        yield server
