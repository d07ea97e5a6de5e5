# SPDX-License-Identifier: Apache-2.0
"""`wheelgate release baseline` and `wheelgate release checksums`."""

from functools import partial
from hashlib import sha256

import pytest

from support.cli import wheelgate
from support.indexes import reply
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
    assert [path.read_bytes() for path in (tmp_path / "old").iterdir()] == [b"1.10"]


def test_a_first_release_is_reported_and_not_failed(fetch, tmp_path):
    result = fetch()
    assert result.status == 0
    assert "first release" in result.json["not_checked"][0]["reason"]
    assert list((tmp_path / "old").iterdir()) == []


def test_an_index_that_is_down_does_not_pass_for_a_first_release(fetch, index):
    index.page_faults = [reply(503)] * 5
    assert fetch().status == 1


def test_a_download_must_have_the_listed_hash(fetch, index, tmp_path):
    index.files["demo-1.0-py3-none-any.whl"] = b"listed"
    index.routes["/files/demo-1.0-py3-none-any.whl"] = reply(200, "served")
    assert fetch().status == 1
    assert not (tmp_path / "old").exists()


def test_checksums_are_written_as_sha256sum_writes_them(tmp_path):
    files = [make_wheel(tmp_path / "dist"), make_sdist(tmp_path / "dist")]
    expected = "".join(f"{sha256(file.read_bytes()).hexdigest()}  {file.name}\n" for file in files)
    assert wheelgate("release", "checksums", cwd=tmp_path).stdout == expected
