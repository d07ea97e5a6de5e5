# SPDX-License-Identifier: Apache-2.0
"""gs:// when requests fail. A stand-in adds generations, encodings and faults."""

import email
import gzip
import itertools
import json
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from urllib.parse import parse_qsl, unquote, urlsplit

import pytest

from support.filesystems import read, write
from tensorlet.core import errors
from tensorlet.io import gfile

pytestmark = pytest.mark.integration

LOG = "gs://bucket/log"


class Bucket(HTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.objects, self.generations = {}, itertools.count(1)
        self.faults = {}  # For each kind of request: what the next ones do in place of `carry_out`.

    def put(self, name, content, **fields):
        described = {"name": name, "size": len(content), "updated": "2026-01-01T00:00:00.000Z"}
        fields = {**fields, **described, "generation": str(next(self.generations))}
        self.objects[name] = content, fields
        return 200, fields

    def answer(self, kind, name, query, body):
        content, fields = self.objects.get(name, (None, {"generation": "0"}))
        if query.get("ifGenerationMatch", fields["generation"]) != fields["generation"]:
            return 412, {}
        if kind == "upload":
            return self.put(name, body[1], metadata=body[0].get("metadata"))
        if kind == "list":
            return 200, {}
        if content is None:
            return 404, {}
        if kind == "compose":
            parts = [self.objects[each["name"]][0] for each in body["sourceObjects"]]
            return self.put(name, b"".join(parts), **body["destination"])
        if kind == "delete":
            del self.objects[name]
        return 200, content if kind == "download" else fields


class Handler(BaseHTTPRequestHandler):
    def handle_request(self):
        url = urlsplit(self.path)
        query, name = dict(parse_qsl(url.query)), unquote(url.path.partition("/o/")[2])
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        if url.path.startswith("/upload"):
            header = f"Content-Type: {self.headers['Content-Type']}\n\n".encode()
            parts = email.message_from_bytes(header + body).get_payload()
            body = json.loads(parts[0].get_payload()), parts[1].get_payload(decode=True)
            kind, name = "upload", body[0]["name"]
        elif self.command == "POST":
            kind, name, body = "compose", name.removesuffix("/compose"), json.loads(body)
        elif self.command == "DELETE":
            kind = "delete"
        else:
            kind = "download" if "alt" in query else "describe" if name else "list"
        fault = next(self.server.faults.get(kind, iter(())), lambda carry_out: carry_out())
        status, reply = fault(lambda: self.server.answer(kind, name, query, body))
        self.send_response(status)
        if isinstance(reply, bytes) and self.server.objects[name][1].get("contentEncoding"):
            self.send_header("Content-Encoding", "gzip")
        self.end_headers()
        self.wfile.write(reply if isinstance(reply, bytes) else json.dumps(reply).encode())

    do_GET = do_POST = do_DELETE = handle_request

    def log_message(self, *args):
        pass


@pytest.fixture
def bucket(monkeypatch):
    monkeypatch.setattr("gcsfs.retry.min", lambda *_: 0, raising=False)  # No pause before a retry.
    with Bucket() as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        monkeypatch.setenv("STORAGE_EMULATOR_HOST", f"http://127.0.0.1:{server.server_port}")
        yield server
        server.shutdown()


def fails_after_taking_effect(carry_out):
    carry_out()
    return 503, {}


def append(text):
    with gfile.GFile(LOG, "a") as file:
        file.write(text)


@pytest.mark.parametrize("kind", ["upload", "compose", "delete"])
def test_an_append_is_stored_once_when_gcsfs_repeats_a_request(bucket, kind):
    for text in ("1", "2"):
        bucket.faults[kind] = iter([fails_after_taking_effect])
        append(text)
    assert (read(LOG), list(bucket.objects)) == (b"12", ["log"])


def test_a_flush_that_outlasts_the_retries_can_be_repeated(bucket):
    write(LOG, b"0")
    with gfile.GFile(LOG, "a") as file:
        file.write("1")
        bucket.faults["compose"] = itertools.repeat(fails_after_taking_effect)
        with pytest.raises(errors.UnavailableError):
            file.flush()
        bucket.faults.clear()
        file.write("2")
    assert read(LOG) == b"012"


def test_the_same_bytes_from_another_writer_are_not_taken_for_ones_own(bucket):
    def overtaken(carry_out):
        bucket.put("log", b"01", metadata={"tensorlet-appends": "1:other", "owner": "me"})
        return carry_out()

    write(LOG, b"0")
    bucket.faults["compose"] = iter([overtaken])
    append("1")
    assert (read(LOG), bucket.objects["log"][1]["metadata"]["owner"]) == (b"011", "me")


def test_a_gzip_encoded_object_is_read_decompressed_and_never_appended_to(bucket):
    bucket.put("log", gzip.compress(b"line\n" * 100), contentEncoding="gzip")
    assert read(LOG) == b"line\n" * 100
    with pytest.raises(errors.FailedPreconditionError, match="gzip"):
        append("more")


@pytest.mark.parametrize("status", [500, 502, 503, 504])
def test_a_failing_service_is_unavailable(bucket, status):
    bucket.faults["describe"] = itertools.repeat(lambda _: (status, {}))
    with pytest.raises(errors.UnavailableError, match=LOG):
        gfile.exists(LOG)
    with pytest.raises(errors.UnavailableError):
        gfile.exists(f"http://127.0.0.1:{bucket.server_port}/o/log")
