# SPDX-License-Identifier: Apache-2.0
import pytest

from support.cli import wheelgate
from support.repos import write
from wheelgate.config.project import Project
from wheelgate.host import joblog, process
from wheelgate.host.cache import log_folder

FORMAT_1 = b"""\
{"kind": "run", "format": 1, "job": "build", "started": "2026-01-02T03:04:05+00:00"}
{"kind": "step", "name": "sdist", "ok": false, "seconds": 1.5, "command": "build", "output": "no"}
{"kind": "result", "ok": false, "seconds": 2.0, "output": "build failed"}
"""


@pytest.fixture
def folder(tmp_path):
    return log_folder(Project.find(tmp_path))


def log_run(folder, job, *scripts):
    joblog.begin(job, folder)
    results = [process.run(["sh", "-c", script], step=job) for script in scripts]
    joblog.finish(ok=all(done.ok for done in results), output="")


def test_failed_steps_of_one_job_read_back_in_full(tmp_path, folder):
    log_run(folder, "build", "echo fine", "seq 3000; exit 1")
    log_run(folder, "verify", "echo other; exit 1")
    shown = wheelgate("log", "--job", "build", "--failed", cwd=tmp_path).stdout
    assert {"1", "3000"} <= set(shown.split())
    assert not {"fine", "other"} & set(shown.split())


def test_format_1_opens(folder):
    write(folder, {"1.jsonl": FORMAT_1})
    step = joblog.LogStep("sdist", False, 1.5, "build", "no")
    started = "2026-01-02T03:04:05+00:00"
    assert list(joblog.runs(folder)) == [
        joblog.Run("build", started, [step], False, 2.0, "build failed")
    ]


def test_a_killed_run_keeps_its_steps_and_never_reads_as_passed(tmp_path, folder):
    write(folder, {"1.jsonl": FORMAT_1[:-20]})
    shown = wheelgate("log", "--failed", cwd=tmp_path).stdout
    assert shown.startswith("UNFINISHED  build")
    assert "sdist" in shown


def test_a_later_format_is_refused_by_name(tmp_path, folder):
    write(folder, {"1.jsonl": FORMAT_1.replace(b'"format": 1', b'"format": 2')})
    assert "has log format 2" in wheelgate("log", cwd=tmp_path).stderr


def test_credentials_in_an_address_are_not_logged(folder):
    log_run(folder, "publish", "echo http://me:hunter2@127.0.0.1/")
    assert all(b"hunter2" not in path.read_bytes() for path in folder.iterdir())


def test_a_log_that_cannot_be_written_warns_once(tmp_path, capsys):
    log_run(write(tmp_path, {"file": ""}) / "file", "build", "true")
    assert capsys.readouterr().err.count("not logged") == 1


def test_an_unknown_job_is_a_usage_error(tmp_path):
    assert wheelgate("log", "--job", "wheelie", cwd=tmp_path).status == 2


def test_a_runner_that_keeps_its_cache_shows_only_the_present_jobs_runs(
    folder, tmp_path, monkeypatch
):
    for run_id in ("7", "8"):
        monkeypatch.setenv("GITHUB_RUN_ID", run_id)
        joblog.begin("build", folder)
        joblog.finish(ok=False, output=f"in run {run_id}")
    result = wheelgate("log", "--failed", "--this-ci-job", "--format=json", cwd=tmp_path)
    assert [run["output"] for run in result.json["runs"]] == ["in run 8"]
