# SPDX-License-Identifier: Apache-2.0
import pytest

from support.repos import write
from wheelgate.config.project import Project
from wheelgate.config.repository import Repository
from wheelgate.config.workspace import Workspace
from wheelgate.errors import UsageError

PACKAGE = '[build-system]\n[project]\nname = "any"\n'
ROOT = '[tool.uv.workspace]\nmembers = [".", "packages/*"]\nexclude = ["packages/old"]\n'


@pytest.fixture
def top(tmp_path):
    files = {f"packages/{name}/pyproject.toml": PACKAGE for name in ("b", "a", "old")}
    files["packages/scripts/pyproject.toml"] = '[project]\nname = "scripts"\n'
    files.update({"pyproject.toml": ROOT, "packages/__pycache__/x": "", ".git/HEAD": ""})
    return write(tmp_path.resolve(), files)


def test_a_repository_knows_where_each_project_is(top):
    member = Project.at(top / "packages/a")
    assert Repository.of(member) == Repository(top)
    assert [Repository(top).folder_of(p) for p in (Project.at(top), member)] == ["", "packages/a"]


@pytest.mark.parametrize("folder", [".", "packages/a"])
def test_a_workspace_is_found_from_its_root_and_from_a_member(top, folder):
    workspace = Workspace.of(Project.at(top / folder))
    assert [each.root.name for each in workspace.members] == ["a", "b", "scripts"]
    assert [each.root.name for each in workspace.packages] == ["a", "b"]


def test_an_excluded_project_stands_alone(top):
    assert Workspace.of(Project.at(top / "packages/old")) is None


def test_malformed_members_are_named(top):
    write(top, {"pyproject.toml": "[tool.uv.workspace]\nmembers = [1]"})
    with pytest.raises(UsageError, match=r"tool\.uv\.workspace\.members"):
        Workspace.at(Project.at(top))
