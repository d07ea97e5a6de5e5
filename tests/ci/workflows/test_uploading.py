# SPDX-License-Identifier: Apache-2.0
"""The jobs that have rights, and the steps that they run with the runner's own tools."""

import re

import pytest

from support.cli import wheelgate
from support.indexes import PASSWORD, FaultyIndex, index, reply, serving
from support.repos import commit, git, write
from support.wheels import make_sdist, make_wheel
from support.workflows import PROJECT, generate, run_step, step_named

__all__ = ["index"]

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def workflows(tmp_path_factory):
    return generate(tmp_path_factory.mktemp("project"))


@pytest.fixture
def files(tmp_path):
    return [make_wheel(tmp_path / "dist"), make_sdist(tmp_path / "dist")]


def test_a_job_that_can_write_runs_nothing_of_the_project(workflows):
    jobs = [job for name in ("release", "nightly") for job in workflows[name]["jobs"].values()]
    mighty = [job for job in jobs if "write" in job.get("permissions", {}).values()]
    assert len(mighty) == 3
    for job in mighty:
        used = {step["uses"].partition("@")[0] for step in job["steps"] if "uses" in step}
        assert used <= {"actions/download-artifact", "pypa/gh-action-pypi-publish"}
        assert not re.search(r"\b(nox|pip|uvx?)\b", str(job))
        assert job["steps"][1]["name"] == "Check that dist/ holds what was built"


@pytest.mark.parametrize(
    ("change", "passes"),
    [
        ({}, True),
        ({"dist/demo-1.0.tar.gz": "other bytes"}, False),
        ({"dist/demo-1.0-cp312-abi3-win_amd64.whl": "a further file"}, False),
        ({"dist/folder/demo-2.0.tar.gz": "a further folder"}, False),
    ],
)
def test_only_the_files_that_were_built_pass(workflows, files, tmp_path, change, passes):
    jobs, output = workflows["release"]["jobs"], tmp_path / "output"
    run_step(step_named(jobs["build"], "Record"), tmp_path, GITHUB_OUTPUT=str(output))
    recorded = re.fullmatch(r"sha256<<END\n(.*)\nEND\n", output.read_text(), re.DOTALL)[1]
    write(tmp_path, change)
    check = step_named(jobs["publish"], "Check")
    assert (run_step(check, tmp_path, SHA256=recorded).returncode == 0) == passes
    assert run_step(check, tmp_path, SHA256="").returncode != 0


@pytest.fixture
def set_aside(workflows, index, files, tmp_path):
    def run(**variables):
        step = step_named(workflows["release"]["jobs"]["publish"], "Set aside")
        variables.update(
            INDEX=f"{index.url}simple",
            INDEX_USERNAME="releaser",
            GITHUB_OUTPUT=str(tmp_path / "output"),
        )
        return run_step(step, tmp_path, **variables)

    return run


@pytest.mark.parametrize("page_format", ["html", "html without hashes"])
def test_what_the_index_has_is_set_aside(set_aside, index, files, tmp_path, page_format):
    index.hold(files[0])
    index.page_format, index.private = page_format, True
    assert set_aside(INDEX_PASSWORD=PASSWORD).returncode == 0
    assert [file.exists() for file in files] == [False, True]
    assert (tmp_path / "output").read_text() == "remaining=1\n"


def test_other_bytes_under_the_same_name_stop_the_upload(set_aside, index, files):
    index.files[files[1].name] = b"another build"
    assert "on the index with other bytes" in set_aside().stderr


def test_an_index_that_cannot_be_read_stops_the_upload(set_aside, index):
    index.private = True
    assert "401" in set_aside().stderr


def test_a_redirect_to_another_server_is_not_followed(set_aside, index, files):
    public = FaultyIndex()
    public.hold(*files)
    with serving(public) as url:
        index.page_faults.append(reply(303, Location=f"{url}simple/demo/"))
        assert set_aside(INDEX_PASSWORD=PASSWORD).returncode == 0
    assert (public.requests, all(file.exists() for file in files)) == ([], True)


@pytest.mark.parametrize(
    ("name", "passes"),
    [
        ("demo_nightly-1.1.dev20270102-py3-none-any.whl", True),
        ("demo-1.1.dev20270102.tar.gz", True),
        ("demo-1.1.tar.gz", False),
        ("demo-1.1-1.dev20270102-py3-none-any.whl", False),
    ],
)
def test_the_nightly_job_uploads_nightlies_alone(workflows, tmp_path, name, passes):
    write(tmp_path, {f"dist/{name}": ""})
    step = step_named(workflows["nightly"]["jobs"]["publish"], "Refuse")
    assert (run_step(step, tmp_path).returncode == 0) == passes


def test_a_private_index_is_written_to_by_one_job_and_gets_no_identity(tmp_path):
    settings = '[tool.wheelgate.publish]\nrepository-url = "https://packages.example.org/"'
    jobs = generate(tmp_path, settings)["release"]["jobs"]
    assert [name for name, job in jobs.items() if "PUBLISH_PASSWORD" in str(job)] == ["publish"]
    assert jobs["publish"]["permissions"] == {}
    assert (
        step_named(jobs["publish"], "Set")["env"]["INDEX"] == "https://packages.example.org/simple/"
    )


def test_a_repository_that_only_a_pypirc_knows_is_refused(tmp_path):
    write(tmp_path, {"pyproject.toml": f"{PROJECT}[tool.wheelgate.publish]\nrepository = 'corp'"})
    result = wheelgate("workflows", cwd=tmp_path)
    assert (result.status, "publish.repository-url" in result.stderr) == (2, True)


def test_pypi_waits_for_the_testpypi_stage(tmp_path):
    jobs = generate(tmp_path, "[tool.wheelgate.workflows]\ntestpypi = true")["release"]["jobs"]
    assert "confirm-testpypi" in jobs["publish"]["needs"]
    assert jobs["publish-testpypi"]["environment"] == "testpypi"
    assert "with" not in jobs["publish"]["steps"][-1]


def test_a_backport_is_not_the_latest_release(tmp_path, index):
    commit(tmp_path, {"pyproject.toml": PROJECT})
    git(tmp_path, "tag", "v2.0")
    make_wheel(tmp_path / "dist", version="1.5")
    result = wheelgate("release", "describe", "--index-url", index.url, cwd=tmp_path)
    assert result.stdout == f"version=1.5\nprerelease=false\nlatest=false\nindex={index.url}\n"
