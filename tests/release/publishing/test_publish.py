# SPDX-License-Identifier: Apache-2.0
"""`wheelgate publish` against an index that fails on cue."""

import os
import threading
from functools import partial

import pytest

from support.cli import wheelgate
from support.indexes import PASSWORD, FaultyIndex, hang_up, reply, serving
from support.repos import commit, git, write
from support.wheels import make_sdist, make_wheel, metadata, package
from wheelgate.config.project import Project
from wheelgate.host.cache import log_folder

pytestmark = pytest.mark.slow
WHEEL, SDIST = "demo-1.0-py3-none-any.whl", "demo-1.0.tar.gz"
# The tests' wheels are made by hand. With no backend to be had, only their files are compared.
SOURCES = {"pyproject.toml": '[build-system]\nrequires = ["absent-backend"]\n', **package()}


@pytest.fixture(autouse=True)
def dist(tmp_path):
    make_sdist(tmp_path / "dist")
    make_wheel(tmp_path / "dist")
    return tmp_path / "dist"


@pytest.fixture
def publish(index, tmp_path):
    options = ["--repository-url", index.url, "--format", "json"]
    return partial(wheelgate, "publish", *options, cwd=tmp_path)


def states(result):
    return [file["state"] for file in result.json["files"]]


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


@pytest.mark.parametrize("page_format", ["html", "json", "without hashes"])
def test_wheels_go_first_and_a_second_run_sends_nothing(publish, index, dist, page_format):
    index.page_format = page_format
    first, second = publish(), publish()
    assert (first.status, states(first)) == (0, ["uploaded", "uploaded"])
    assert (second.status, states(second)) == (0, ["skipped", "skipped"])
    assert index.attempts == [WHEEL, SDIST]
    assert index.files == contents(dist)


@pytest.mark.parametrize(
    ("name", "page_format"),
    [
        (SDIST, "html"),
        (SDIST, "without hashes"),
        ("Demo-1.0.0.tar.gz", "json"),
        ("demo-1.0.zip", "html"),
    ],
)
def test_other_bytes_under_one_name_stop_the_whole_release(publish, index, name, page_format):
    index.files[name], index.page_format = b"other", page_format
    result = publish()
    assert (result.status, states(result)) == (1, ["not uploaded", "conflict"])
    assert "index-conflict" in result.rules
    assert index.attempts == []


def test_further_files_of_the_version_are_pointed_out(publish, index):
    index.files.update({"demo-1.0-py2-none-any.whl": b"", "demo-0.9-py3-none-any.whl": b""})
    result = publish("--dry-run")
    (extra,) = [each for each in result.json["findings"] if each["rule"] == "index-extra"]
    assert (result.status, extra["severity"]) == (0, "warning")
    assert "demo-1.0-py2-none-any.whl" in extra["message"]


def test_the_gate_stops_a_broken_wheel_before_any_request(publish, index, dist):
    make_wheel(dist, tamper={"demo/__init__.py": "changed = True\n"})
    assert publish().status == 1
    assert index.requests == []


def test_bytes_that_the_full_gate_failed_wait_until_it_passes_them(publish, index, dist, tmp_path):
    verify = partial(wheelgate, "verify", dist / WHEEL, cwd=tmp_path)
    assert verify("--imports", "absent").status == 1
    assert verify("--static").status == 0
    assert (publish().rules, index.requests) == ({"gate-failed"}, [])
    assert verify().status == 0
    assert publish().status == 0


def test_the_gate_takes_its_limits_from_flags(publish, index, dist):
    make_wheel(dist, tag="py39-none-any")
    assert publish("--dry-run").status == 1
    assert publish("--wheels", "2", "--size-limit", "100").rules == {"size-limit"}
    assert publish("--wheels", "2").status == 0
    assert index.attempts[2:] == [SDIST]


def test_no_code_of_an_artifact_runs(publish, dist, tmp_path):
    code = f"open({str(tmp_path / 'ran')!r}, 'w')\n"
    make_wheel(dist, {"demo/__init__.py": code})
    make_sdist(dist, {"demo/__init__.py": code, "setup.py": code})
    assert publish().status == 0
    assert not (tmp_path / "ran").exists()


def test_the_checked_bytes_are_uploaded_though_the_file_changes(publish, index, dist):
    checked = contents(dist)

    def rebuild_meanwhile(request):
        (dist / SDIST).write_bytes(b"rebuilt")
        reply(200, stored=True)(request)

    index.upload_faults = [rebuild_meanwhile]
    assert publish().status == 0
    assert index.files == checked


def test_the_newest_metadata_version_is_uploaded_by_any_twine(publish, index, dist):
    newest = metadata().replace("Metadata-Version: 2.4", "Metadata-Version: 2.5")
    wheel = make_wheel(dist, {"{info}/METADATA": newest})
    assert publish(wheel).status == 0
    assert index.uploaded == [WHEEL]


def test_a_dry_run_compares_but_uploads_nothing(publish, index, dist):
    index.hold(dist / WHEEL)
    result = publish("--dry-run")
    assert (result.status, states(result)) == (0, ["skipped", "would upload"])
    assert "upload" in [each["rule"] for each in result.json["not_checked"]]
    assert index.attempts == []


def test_a_dry_run_in_a_workflow_needs_no_credentials(publish, index, monkeypatch):
    monkeypatch.delenv("TWINE_PASSWORD")
    monkeypatch.setenv("GITHUB_ACTIONS", "true")
    result = publish("--dry-run")
    assert (result.status, states(result)) == (0, ["would upload", "would upload"])
    assert "credentials" not in result.rules
    assert "credentials" in [each["rule"] for each in result.json["not_checked"]]


def test_confirm_waits_for_each_hash_and_uploads_nothing(publish, index, dist, monkeypatch):
    monkeypatch.delenv("TWINE_PASSWORD")
    index.hold(dist / WHEEL)
    half_done = publish("--confirm")
    assert (half_done.status, states(half_done)) == (1, ["confirmed", "unconfirmed"])
    index.files[SDIST] = b"other"
    assert publish("--confirm").rules == {"index-confirmed"}
    index.hold(dist / SDIST)
    index.uploaded, index.lag = [SDIST], 3
    done = publish("--confirm")
    assert (done.status, states(done), index.attempts) == (0, ["confirmed", "confirmed"], [])


@pytest.mark.parametrize("fault", [reply(429), reply(500), reply(503), hang_up()])
def test_a_passing_failure_is_retried_after_asking_the_index(publish, index, dist, fault):
    index.upload_faults = [fault]
    assert publish().status == 0
    assert index.requests == ["page", WHEEL, "page", WHEEL, SDIST, "page"]
    assert index.files == contents(dist)


@pytest.mark.parametrize("fault", [reply(502, stored=True), hang_up(stored=True)])
def test_a_file_that_arrived_is_not_sent_again(publish, index, fault):
    index.upload_faults = [fault]
    assert publish().status == 0
    assert index.attempts == [WHEEL, SDIST]


@pytest.mark.parametrize("refusal", [reply(400, "File already exists"), reply(409)])
def test_a_lost_reply_and_a_lagging_index_together_are_survived(publish, index, refusal):
    index.upload_faults, index.lag = [hang_up(stored=True), refusal], 4
    assert states(publish()) == ["uploaded", "uploaded"]


def test_retries_are_bounded_and_a_later_run_finishes(publish, index, dist):
    index.upload_faults = [reply(200, stored=True), *[reply(503, "down for repair")] * 5]
    result = publish()
    assert (result.status, states(result)) == (1, ["unconfirmed", "upload failed"])
    assert "503 Service Unavailable: down for repair" in result.stdout
    assert index.pauses == [1, 2, 4, 8]
    assert states(publish()) == ["skipped", "uploaded"]
    assert index.files == contents(dist)


@pytest.mark.parametrize(
    ("asked", "status", "pauses"), [("7", 0, [7]), ("soon", 0, [1]), ("3600", 1, [])]
)
def test_retry_after_is_obeyed_within_a_bound(publish, index, asked, status, pauses):
    index.upload_faults = [reply(429, Retry_After=asked)]
    assert (publish().status, index.pauses) == (status, pauses)


def test_a_silent_server_does_not_hang_the_upload(publish, index, monkeypatch):
    monkeypatch.setenv("WHEELGATE_PUBLISH_TIMEOUT", "0.5")
    finished = threading.Event()
    index.upload_faults = [lambda request: finished.wait(60)]
    result = publish()
    finished.set()
    assert result.status == 0
    assert "timed out" in result.stderr


@pytest.mark.parametrize(
    ("status", "text"), [(400, "Bad classifier"), (400, "File already exists"), (403, "Bad token")]
)
def test_a_refusal_stops_at_once_with_its_cause(publish, index, status, text):
    index.upload_faults = [reply(status, f"<html><body><p>{text}</p></body></html>")]
    result = publish()
    (finding,) = [each for each in result.json["findings"] if each["rule"] == "upload"]
    assert result.status == 1
    assert f"{WHEEL}: {status}" in finding["message"]
    assert finding["message"].endswith(text)
    assert (index.attempts, index.pauses) == ([WHEEL], [])


def test_a_redirected_upload_is_neither_followed_nor_taken_for_success(publish, index):
    index.upload_faults = [reply(302, Location=index.url + "login")]
    result = publish()
    assert (result.status, index.attempts) == (1, [WHEEL])
    assert "/login" in result.stdout


def test_confirmation_waits_for_a_lagging_index(publish, index):
    index.lag = 4
    assert (publish().status, len(index.pauses)) == (0, 3)


def test_a_file_that_never_appears_is_not_green(publish, index, monkeypatch):
    monkeypatch.setenv("WHEELGATE_PUBLISH_LAG", "4")
    index.upload_faults = [reply(200)]
    result = publish()
    assert (result.status, states(result)) == (1, ["unconfirmed", "uploaded"])
    assert sum(index.pauses) == 4


@pytest.mark.parametrize(("status", "rule"), [(200, "index-confirmed"), (502, "index-conflict")])
def test_other_bytes_after_an_upload_are_not_green(publish, index, status, rule):
    def corrupt(request):
        request.content = b"other"
        reply(status, stored=True)(request)

    index.upload_faults = [corrupt]
    result = publish()
    assert result.status == 1
    assert rule in result.rules


@pytest.mark.parametrize(
    "faults",
    [[reply(503)] * 5, [hang_up()] * 5, [reply(403)], [reply(200, "[", Content_Type="text/json")]],
)
def test_an_unreadable_index_is_not_taken_for_an_empty_one(publish, index, faults):
    index.page_faults = list(faults)
    result = publish()
    assert (result.status, index.attempts) == (1, [])
    assert "index" in result.rules


def test_a_redirect_to_another_index_means_that_the_project_is_new(publish, index):
    other = FaultyIndex()
    with serving(other) as url:
        index.page_faults = [reply(303, Location=url + "simple/demo/")]
        assert publish().status == 0
    assert other.requests == []


def test_an_index_that_cannot_be_derived_must_be_named(publish, index):
    result = publish("--repository-url", index.url + "upload/")
    assert (result.status, index.attempts) == (2, [])
    assert "--index-url" in result.stderr
    named = ["--repository-url", index.url + "upload/", "--index-url", index.url + "simple"]
    assert publish(*named).status == 0


def test_a_private_index_is_read_with_the_upload_credentials(publish, index):
    index.private = True
    assert publish().status == 0


def test_credentials_do_not_go_to_an_index_on_another_server(publish, index):
    other = FaultyIndex()
    other.private = True
    with serving(other) as url:
        assert "401" in publish("--index-url", url + "simple/", "--dry-run").stdout
        own = url.replace("://", f"://reader:{PASSWORD}@")
        assert publish("--index-url", own + "simple/", "--dry-run").status == 0


@pytest.mark.parametrize("password", ["from-the-pypirc-file", "pw7"])
def test_an_echoed_secret_reaches_neither_output_nor_log(
    publish, index, tmp_path, monkeypatch, password
):
    monkeypatch.delenv("TWINE_PASSWORD")
    section = f"[mine]\nrepository = {index.url}\nusername = me\npassword = {password}\n"
    write(tmp_path, {".pypirc": f"[distutils]\nindex-servers = mine\n{section}"})
    headers = []

    def echo(status, request):
        headers.append(request.headers["Authorization"].split()[1])
        request.answer(status, f"bad password {request.password} in {headers[-1]}")

    index.upload_faults = [partial(echo, 500), partial(echo, 403)]
    output = publish().output
    log = "".join(path.read_text() for path in log_folder(Project(tmp_path)).iterdir())
    assert index.passwords == {password}
    for text in (output, log):
        assert "bad password *** in ***" in text
        assert password not in text
        assert headers[0] not in text


def test_without_credentials_or_a_terminal_it_stops_and_asks_nothing(publish, index, monkeypatch):
    monkeypatch.delenv("TWINE_PASSWORD")
    result, rehearsal = publish(), publish("--dry-run")
    assert (result.status, rehearsal.status, index.attempts) == (1, 0, [])
    assert "credentials" in result.rules & rehearsal.rules


def test_a_password_that_cannot_be_sent_is_refused_clearly(publish, monkeypatch):
    monkeypatch.setenv("TWINE_PASSWORD", "“pasted with quotes”")
    assert "credentials" in publish().rules


def test_the_keyring_is_asked(publish, index, monkeypatch):
    monkeypatch.delenv("TWINE_PASSWORD")
    ring = {(index.url, "releaser"): "from-the-keyring"}
    monkeypatch.setattr("keyring.get_password", lambda *key: ring[key])
    assert publish().status == 0
    assert index.passwords == {"from-the-keyring"}


@pytest.mark.parametrize(("tag", "status"), [("v1.0", 0), ("v1.0.0", 0), ("v1.1", 1), ("other", 1)])
def test_in_a_project_the_version_must_be_that_of_the_tag(publish, index, tmp_path, tag, status):
    commit(tmp_path, SOURCES)
    git(tmp_path, "tag", tag)
    result = publish(f"dist/{WHEEL}")
    assert result.status == status
    assert ("release-tag" in result.rules) == (index.attempts == []) == bool(status)


@pytest.mark.parametrize(("version", "status"), [("1.1.dev20260131", 0), ("1.1.dev3", 1)])
def test_only_nightlies_need_no_tag(publish, tmp_path, version, status):
    commit(tmp_path, SOURCES)
    assert publish(make_wheel(tmp_path / "nightly", version=version)).status == status


def test_an_empty_folder_is_refused(publish, dist):
    for name in os.listdir(dist):
        (dist / name).unlink()
    result = publish()
    assert result.status == 1
    assert "no wheel or sdist" in result.stderr
