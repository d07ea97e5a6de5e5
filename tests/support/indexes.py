# SPDX-License-Identifier: Apache-2.0
"""Package indexes on loopback: pypiserver, and one that fails on cue."""

import base64
import json
import threading
from contextlib import contextmanager
from email.parser import BytesParser
from hashlib import sha256
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from wsgiref.simple_server import WSGIRequestHandler, make_server

import pytest

PASSWORD = "s3cret-upload-token"


@contextmanager
def serving(server):
    thread = threading.Thread(target=server.serve_forever, args=(0.005,))
    thread.start()
    try:
        yield f"http://127.0.0.1:{server.server_port}/"
    finally:
        server.shutdown()
        server.server_close()
        thread.join()


@contextmanager
def pypiserver(folder, wrap=lambda app: app):
    """The address of a real index that keeps its files in `folder`, and wants PASSWORD."""
    import pypiserver

    class Quiet(WSGIRequestHandler):
        def log_message(self, *args):
            pass

    folder.mkdir(exist_ok=True)
    app = pypiserver.app(
        roots=[folder],
        disable_fallback=True,
        backend_arg="simple-dir",
        auther=lambda user, password: password == PASSWORD,
    )
    with serving(make_server("127.0.0.1", 0, wrap(app), handler_class=Quiet)) as url:
        yield url


class FaultyIndex(ThreadingHTTPServer):
    """A sound index, until a test queues faults: functions that take over one request each."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Request)
        self.files = {}
        self.yanked = set()
        self.upload_faults = []
        self.page_faults = []
        #: Routes beside the index's own, by path.
        self.routes = {}
        #: How many more pages will lack the files that were uploaded.
        self.lag = 0
        self.uploaded = []
        self.page_format = "html"
        self.private = False
        #: `page`, or the name of an upload, for each request.
        self.requests = []
        self.passwords = set()

    @property
    def attempts(self):
        return [each for each in self.requests if each != "page"]

    def hold(self, *paths):
        self.files.update({path.name: path.read_bytes() for path in paths})

    def page(self):
        self.lag -= 1
        hidden = self.uploaded if self.lag >= 0 else ()
        hashes = {n: sha256(data).hexdigest() for n, data in self.files.items() if n not in hidden}
        if self.page_format == "json":
            files = [
                {
                    "filename": n,
                    "url": f"/files/{n}",
                    "hashes": {"sha256": h},
                    "yanked": n in self.yanked,
                }
                for n, h in hashes.items()
            ]
            return json.dumps({"files": files}), "application/vnd.pypi.simple.v1+json"
        links = []
        for name, digest in hashes.items():
            fragment = f"#sha256={digest}" if self.page_format == "html" else ""
            yanked = " data-yanked" if name in self.yanked else ""
            links.append(f'<a href="../../files/{name}{fragment}"{yanked}>{name}</a>')
        return "\n".join(links), "text/html"


def reply(status, text="", *, stored=False, **headers):
    """A fault that answers with `status`, after storing the upload if `stored`."""

    def fault(request):
        if stored:
            request.store()
        request.answer(status, text, **headers)

    return fault


def hang_up(*, stored=False):
    return lambda request: request.store() if stored else None


class _Request(BaseHTTPRequestHandler):
    def log_message(self, *args):
        pass

    @property
    def password(self):
        encoded = self.headers.get("Authorization", "").removeprefix("Basic ")
        return base64.b64decode(encoded).decode().partition(":")[2]

    def answer(self, status, content="", **headers):
        content = content.encode() if isinstance(content, str) else content
        self.send_response(status)
        for name, value in {"Content_Length": len(content), **headers}.items():
            self.send_header(name.replace("_", "-"), str(value))
        self.end_headers()
        self.wfile.write(content)

    def store(self):
        self.server.files[self.filename] = self.content
        self.server.uploaded.append(self.filename)

    def do_GET(self):
        index, path = self.server, self.path.partition("?")[0]
        if path in index.routes:
            return index.routes[path](self)
        index.requests.append("page")
        if index.page_faults:
            return index.page_faults.pop(0)(self)
        if index.private and self.password != PASSWORD:
            return self.answer(401)
        if path.startswith("/files/"):
            return self.answer(200, index.files[path.removeprefix("/files/")])
        if path not in ("/simple/", "/simple/demo/"):
            return self.answer(404)
        content, kind = index.page()
        return self.answer(200, content, Content_Type=kind)

    def do_POST(self):
        index = self.server
        self.body = self.rfile.read(int(self.headers["Content-Length"]))
        if self.path in index.routes:
            return index.routes[self.path](self)
        head = f"Content-Type: {self.headers['Content-Type']}\r\n\r\n".encode()
        (part,) = [p for p in BytesParser().parsebytes(head + self.body).walk() if p.get_filename()]
        self.filename, self.content = part.get_filename(), part.get_payload(decode=True)
        index.requests.append(self.filename)
        index.passwords.add(self.password)
        fault = index.upload_faults.pop(0) if index.upload_faults else reply(200, stored=True)
        return fault(self)


@pytest.fixture
def index(tmp_path, tmp_path_factory, monkeypatch):
    """A FaultyIndex at `index.url`, for a user who has credentials and never waits."""
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("USERPROFILE", str(tmp_path))
    # Other tests have `verify` fail the same bytes, and `publish` would remember that.
    monkeypatch.setenv("WHEELGATE_CACHE_DIR", str(tmp_path_factory.mktemp("cache")))
    monkeypatch.setenv("PYTHON_KEYRING_BACKEND", "keyring.backends.null.Keyring")
    monkeypatch.setenv("TWINE_USERNAME", "releaser")
    monkeypatch.setenv("TWINE_PASSWORD", PASSWORD)
    server = FaultyIndex()
    server.pauses = []
    monkeypatch.setattr("wheelgate.net.retry.sleep", server.pauses.append)
    with serving(server) as server.url:
        yield server
