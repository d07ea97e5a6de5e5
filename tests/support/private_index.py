# SPDX-License-Identifier: Apache-2.0
"""`private_index.py FOLDER COMMAND...` runs a command while pypiserver serves the folder.

Its port is fixed, so it belongs in a network namespace of its own.
"""

import subprocess
import sys
import threading
from wsgiref.simple_server import make_server

URL = "http://127.0.0.1:8080/"
READER = ("reader", "may-only-read")
UPLOADER = ("uploader", "may-also-upload")


def main():
    import pypiserver

    def app(users):
        return pypiserver.app(
            roots=[sys.argv[1]],
            disable_fallback=True,
            backend_arg="simple-dir",
            authenticate=["list", "download", "update"],
            auther=lambda *login: login in users,
        )

    reading, writing = app([READER, UPLOADER]), app([UPLOADER])

    def by_method(environ, respond):
        return (writing if environ["REQUEST_METHOD"] == "POST" else reading)(environ, respond)

    server = make_server("127.0.0.1", 8080, by_method)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    sys.exit(subprocess.call(sys.argv[2:]))


if __name__ == "__main__":
    main()
