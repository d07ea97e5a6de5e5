# SPDX-License-Identifier: Apache-2.0
"""`wheelgate release baseline` and `wheelgate release checksums`."""

from functools import partial
from hashlib import sha256

import pytest

from support.cli import wheelgate
from support.indexes import PASSWORD, reply
from support.repos import commit, git
from support.wheels import make_sdist, make_wheel

pytestmark = pytest.mark.slow


@pytest.fixture
def fetch(index, tmp_path, monkeypatch):
    monkeypatch.setenv("TWINE_REPOSITORY_URL", index.url)
    make_wheel(tmp_path / "dist", version="2.0")
    options = ["--out", "old", "--index-url", index.url + "simple/", "--format", "json"]
    return partial(wheelgate, "release", "baseline", *options, cwd=tmp_path)


@pytest.mark.parametrize("page_format", ["html", "json"])
def test_the_baseline_is_what_users_upgrade_from(fetch, index, tmp_path, page_format):
    for version in ("1.9", "1.10", "1.11", "2.0rc1", "2.0", "3.0"):
        index.files[f"demo-{version}-py3-none-any.whl"] = version.encode()
    index.files["demo-1.12.tar.gz"] = b""
    index.yanked, index.page_format = {"demo-1.11-py3-none-any.whl"}, page_format
    make_wheel(tmp_path / "old", version="0.1")
    assert fetch().json["version"] == "1.10"
    assert [path.read_bytes() for path in tmp_path.glob("old/*.whl")] == [b"1.10"]
    assert (tmp_path / "old/extra_wheels/demo-0.1-py3-none-any.whl").exists()


def test_a_first_release_is_reported_and_not_failed(fetch, tmp_path):
    result = fetch()
    assert result.status == 0
    assert "first release" in result.json["not_checked"][0]["reason"]
    assert list((tmp_path / "old").iterdir()) == []


def test_a_project_with_an_earlier_tag_is_not_called_a_first_release(fetch, tmp_path):
    commit(tmp_path, {})
    git(tmp_path, "tag", "v1.0")
    result = fetch()
    assert (result.status, result.rules) == (0, {"index"})
    assert "first release" not in result.output


def test_an_index_that_is_down_does_not_pass_for_a_first_release(fetch, index):
    index.page_faults = [reply(503)] * 5
    assert fetch().status == 1


@pytest.mark.parametrize(
    "fault",
    [
        reply(302, Location="/login?next=/simple/demo/"),
        reply(302, Location="http://127.0.0.1:1/sso/"),
        reply(200, "<form><input type=password></form>"),
        reply(401),
    ],
)
def test_a_login_page_does_not_pass_for_a_first_release(fetch, index, fault):
    index.page_faults, index.routes["/login"] = [fault], reply(200, "Please sign in")
    result = fetch()
    assert (result.status, result.rules) == (1, {"index"})
    assert "WHEELGATE_INDEX_PASSWORD" in result.stderr


def test_a_private_index_is_read_without_the_right_to_upload(fetch, index, monkeypatch):
    index.private, index.files["demo-1.0-py3-none-any.whl"] = True, b"old"
    for name in ("TWINE_REPOSITORY_URL", "TWINE_USERNAME", "TWINE_PASSWORD"):
        monkeypatch.delenv(name)
    assert fetch().status == 1
    monkeypatch.setenv("WHEELGATE_INDEX_PASSWORD", PASSWORD)
    assert fetch().json["version"] == "1.0"


def test_a_download_must_have_the_listed_hash(fetch, index, tmp_path):
    index.files["demo-1.0-py3-none-any.whl"] = b"listed"
    index.routes["/files/demo-1.0-py3-none-any.whl"] = reply(200, "served")
    assert fetch().status == 1
    assert not (tmp_path / "old").exists()


def test_checksums_are_written_as_sha256sum_writes_them(tmp_path):
    files = [make_wheel(tmp_path / "dist"), make_sdist(tmp_path / "dist")]
    expected = "".join(f"{sha256(file.read_bytes()).hexdigest()}  {file.name}\n" for file in files)
    assert wheelgate("release", "checksums", cwd=tmp_path).stdout == expected
