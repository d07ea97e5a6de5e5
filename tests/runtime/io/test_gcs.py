# SPDX-License-Identifier: Apache-2.0
"""The requests that gs:// makes. The emulator has no pages or refusals, so a stand-in adds them."""

import json
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from urllib.parse import parse_qsl, urlsplit

import pytest

from support.filesystems import read, write
from tensorlet.core import errors
from tensorlet.io import gcs, gfile

pytestmark = pytest.mark.integration

NAMES = ["big/", *(f"big/{number:04}" for number in range(3500))]


class PagedBucket(BaseHTTPRequestHandler):
    def do_GET(self):
        url = urlsplit(self.path)
        bucket = url.path.split("/")[4]
        if bucket.isdigit() or not url.path.endswith("/o"):
            self.reply(int(bucket) if bucket.isdigit() else 404, {"error": {"message": "no"}})
            return
        query = dict(parse_qsl(url.query))
        names = [name for name in NAMES if name.startswith(query["prefix"])]
        start = int(query.get("pageToken", 0))
        stop = start + min(int(query["maxResults"]), self.server.page_limit)
        page = {"items": [{"name": name} for name in names[start:stop]]}
        if stop < len(names):
            page["nextPageToken"] = str(stop)
        self.server.pages.append(len(page["items"]))
        self.reply(200, page)

    def reply(self, status, body):
        self.send_response(status)
        self.end_headers()
        self.wfile.write(json.dumps(body).encode())

    def log_message(self, *args):
        pass


@pytest.fixture
def server(monkeypatch):
    with HTTPServer(("127.0.0.1", 0), PagedBucket) as server:
        server.pages, server.page_limit = [], 1000
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        monkeypatch.setenv("STORAGE_EMULATOR_HOST", f"http://127.0.0.1:{server.server_port}")
        yield server
        server.shutdown()


@pytest.mark.parametrize(
    ("limit", "pages"), [(3, [4]), (1500, [1000, 501]), (None, [1000, 1000, 1000, 501])]
)
def test_a_listing_fetches_only_the_pages_it_needs(server, limit, pages):
    expected = [name.removeprefix("big/") for name in NAMES[1:]][:limit]
    assert gfile.listdir("gs://bucket/big", max_results=limit) == expected
    assert server.pages == pages


def test_a_short_page_is_not_taken_for_the_last(server):
    server.page_limit = 2
    assert gfile.listdir("gs://bucket/big", max_results=4) == ["0000", "0001", "0002", "0003"]


def test_isdir_fetches_one_entry_and_glob_only_its_prefix(server):
    assert gfile.isdir("gs://bucket/big")
    assert len(gfile.glob("gs://bucket/big/012?")) == 10
    assert server.pages == [1, 10]


@pytest.mark.parametrize(
    ("status", "error"), [(401, errors.UnauthenticatedError), (403, errors.PermissionDeniedError)]
)
def test_a_refusal_is_not_taken_for_a_missing_file(server, status, error):
    with pytest.raises(error, match=f"gs://{status}/f"):
        gfile.exists(f"gs://{status}/f")


def test_an_append_uploads_only_the_new_bytes(gcs_emulator, monkeypatch):
    monkeypatch.setenv("STORAGE_EMULATOR_HOST", gcs_emulator)
    write("gs://bucket/log", b"x" * 1000)
    upload, uploaded = gcs.GcsBackend._upload, []

    def record(backend, path, content):
        upload(backend, path, content)
        uploaded.append(content.tell())

    monkeypatch.setattr(gcs.GcsBackend, "_upload", record)
    with gfile.GFile("gs://bucket/log", "a") as file:
        file.write("tail")
    assert uploaded == [4]
    assert read("gs://bucket/log") == b"x" * 1000 + b"tail"


def test_a_bucket_is_never_made_by_accident(gcs_emulator, monkeypatch):
    monkeypatch.setenv("STORAGE_EMULATOR_HOST", gcs_emulator)
    with pytest.raises(errors.NotFoundError, match="no such bucket"):
        gfile.makedirs("gs://misspelt")
