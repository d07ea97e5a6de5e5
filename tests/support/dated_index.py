# SPDX-License-Identifier: Apache-2.0
"""An index on loopback that says, as PyPI does, when each file was uploaded."""

import json
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from support.wheels import make_wheel


class DatedIndex(ThreadingHTTPServer):
    request_queue_size = 128  # uv connects once for each package, and a refused try waits a second.

    def __init__(self, folder):
        super().__init__(("127.0.0.1", 0), _Request)
        self.folder = folder
        #: Each file's path and day, by its name.
        self.files = {}
        self.gives_dates = True

    def add(self, path, day="2020-01-01"):
        self.files[path.name] = path, day

    def release(self, name, version, day, code="", requires=()):
        headers = [f"Requires-Dist: {each}" for each in requires]
        files = {f"{name}/__init__.py": code}
        self.add(make_wheel(self.folder, files, name=name, version=version, headers=headers), day)

    def page(self, project):
        return [
            {"filename": name, "url": f"/files/{name}", "hashes": {}}
            | ({"upload-time": f"{day}T12:00:00Z"} if self.gives_dates else {})
            for name, (_, day) in self.files.items()
            if name.partition("-")[0].lower().replace("_", "-") == project
        ]


class _Request(BaseHTTPRequestHandler):
    def log_message(self, *args):
        pass

    def do_GET(self):
        kind, _, name = self.path.strip("/").partition("/")
        if kind == "files":
            body = self.server.files[name][0].read_bytes()
        else:
            body = json.dumps({"files": self.server.page(name)}).encode()
        self.send_response(200)
        if kind != "files":
            self.send_header("Content-Type", "application/vnd.pypi.simple.v1+json")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        if self.command == "GET":
            # uv hangs up on a wheel once it has read the metadata.
            with suppress(ConnectionError):
                self.wfile.write(body)

    do_HEAD = do_GET
