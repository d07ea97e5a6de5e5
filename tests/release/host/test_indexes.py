# SPDX-License-Identifier: Apache-2.0
import pytest

from support.repos import write
from support.wheels import make_wheel
from wheelgate.config.project import Project
from wheelgate.errors import UsageError
from wheelgate.host.environments import Environment, uv_variables
from wheelgate.host.indexes import index_variables

PRIVATE, OTHER = "https://private.example/simple", "https://other.example/simple"


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    """Only this folder configures pip and uv, whatever the machine has."""
    for name in ("PIP_INDEX_URL", "UV_DEFAULT_INDEX", "PIP_FIND_LINKS", "UV_FIND_LINKS"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setattr("wheelgate.host.indexes._pip_files", lambda: [str(tmp_path / "pip.conf")])
    monkeypatch.setattr("wheelgate.host.indexes._configuration_folders", lambda: [tmp_path])
    monkeypatch.chdir(tmp_path)


def test_pips_file_is_translated_and_missing_paths_are_skipped(tmp_path):
    lines = ["[global]", f"index_url = {PRIVATE}", "[install]", "find-links =", " house", " absent"]
    conf = "\ufeff" + "\r\n".join(lines)
    write(tmp_path, {"pip.conf": conf, "house/a.whl": ""})
    variables = index_variables()
    assert variables["UV_DEFAULT_INDEX"] == PRIVATE
    assert variables["UV_FIND_LINKS"] == (tmp_path / "house").as_uri()


def test_a_variable_beats_pips_file_and_uv_beats_pip(tmp_path, monkeypatch):
    write(tmp_path, {"pip.conf": "[global]\nindex-url = https://file.example"})
    monkeypatch.setenv("PIP_INDEX_URL", PRIVATE)
    assert index_variables()["UV_DEFAULT_INDEX"] == PRIVATE
    monkeypatch.delenv("UV_NO_CONFIG")
    write(tmp_path, {"uv/uv.toml": f'index-url = "{OTHER}"'})
    assert index_variables()["UV_DEFAULT_INDEX"] == OTHER


def test_a_projects_indexes_are_kept_under_their_names(tmp_path, monkeypatch):
    monkeypatch.delenv("UV_NO_CONFIG")
    indexes = [{"name": "corp", "url": PRIVATE}, {"name": "gpu", "url": OTHER, "explicit": True}]
    project = Project(tmp_path, {"tool": {"uv": {"index": indexes}}})
    assert index_variables(project)["UV_INDEX"] == f"corp={PRIVATE}"


def test_a_default_index_that_is_missing_does_not_become_the_public_one(monkeypatch):
    monkeypatch.setenv("PIP_INDEX_URL", "file:///absent/simple")
    assert index_variables()["UV_DEFAULT_INDEX"].startswith("file:")


def test_a_broken_pip_file_is_named(tmp_path):
    write(tmp_path, {"pip.conf": "index-url = a"})
    with pytest.raises(UsageError, match=r"pip\.conf"):
        index_variables()


def test_the_callers_paths_and_overrides_are_removed():
    assert [uv_variables()[name] for name in ("PYTHONPATH", "UV_OVERRIDE")] == [None, None]


@pytest.mark.slow
def test_no_index_leaves_only_the_wheelhouse(tmp_path, monkeypatch):
    make_wheel(tmp_path / "house", name="near")
    far = make_wheel(tmp_path / "index/far", name="far")
    write(far.parent, {"index.html": f'<a href="{far.name}">{far.name}</a>'})
    write(tmp_path, {"pip.conf": "[global]\nindex-url = index\nfind-links = house"})
    environment = Environment.create(tmp_path / "venv")
    assert environment.install("--dry-run", "near", "far").ok
    monkeypatch.setenv("PIP_NO_INDEX", "1")
    assert environment.install("near").ok
    assert not environment.install("far").ok
