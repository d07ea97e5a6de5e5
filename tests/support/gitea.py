# SPDX-License-Identifier: Apache-2.0
"""A real Gitea on loopback."""

import os
import shutil
import socket
import subprocess
import tempfile
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import requests

ADMIN = "root-user"
_PASSWORD = "correct-horse-battery"
_NOBODY = 65534
_START_SECONDS = 180

_SETTINGS = """\
RUN_MODE = prod
WORK_PATH = {home}
[server]
HTTP_ADDR = 127.0.0.1
HTTP_PORT = {port}
ROOT_URL = http://127.0.0.1:{port}/
OFFLINE_MODE = true
DISABLE_SSH = true
[database]
DB_TYPE = sqlite3
PATH = {home}/gitea.db
SQLITE_JOURNAL_MODE = WAL
[security]
INSTALL_LOCK = true
PASSWORD_HASH_ALGO = pbkdf2_v1
[api]
; So that a few items already take several pages.
MAX_RESPONSE_ITEMS = 2
[cron]
ENABLED = false
[cron.update_checker]
ENABLED = false
[actions]
ENABLED = false
[log]
LEVEL = Warn
"""


class Gitea:
    def __init__(self, url):
        self.url = url
        self.tokens = {}

    def api(self, login, method, path, **body):
        token = self.tokens.get(login)
        reply = requests.request(
            method,
            f"{self.url}/api/v1{path}",
            json=body or None,
            auth=(login, token or _PASSWORD),
            timeout=120,
        )
        assert reply.ok, f"{method} {path}: {reply.status_code} {reply.text}"
        return reply.json() if reply.content else None

    def add_user(self, login):
        account = {"username": login, "email": f"{login}@example.org", "password": _PASSWORD}
        self.api(ADMIN, "POST", "/admin/users", **account, must_change_password=False)
        self.add_token(login)

    def add_token(self, login):
        made = self.api(login, "POST", f"/users/{login}/tokens", name="tests", scopes=["all"])
        self.tokens[login] = made["sha1"]

    def git_url(self, login, repository):
        return f"{self.url.replace('://', f'://{login}:{self.tokens[login]}@')}/{repository}.git"


def eventually(condition, what, seconds=_START_SECONDS):
    """Gitea does much of its work in queues, after it has answered."""
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, f"waited in vain until {what}"
        time.sleep(0.2)


@contextmanager
def running_gitea():
    program = shutil.which("gitea")
    assert program, "gitea is not on PATH; `nox -s integration` installs it"
    with tempfile.TemporaryDirectory(prefix="gitea-") as folder:
        home, port = Path(folder), _free_port()
        (home / "app.ini").write_text(_SETTINGS.format(home=home, port=port))
        options = {"cwd": home, "env": {"HOME": folder, "PATH": os.environ["PATH"]}}
        if os.getuid() == 0:
            # Gitea refuses to run as root, and nobody else may be able to reach where it lies.
            program = shutil.copy(program, home)
            for path in (home, home / "app.ini"):
                os.chown(path, _NOBODY, _NOBODY)
            options.update(user=_NOBODY, group=_NOBODY, extra_groups=[])
            options["env"].update(USER="nobody", PATH=os.defpath)
        command = [program, "--config", home / "app.ini"]
        server = subprocess.Popen([*command, "web"], **options)
        try:
            gitea = Gitea(f"http://127.0.0.1:{port}")
            eventually(lambda: _answers(server, gitea.url), "Gitea answers")
            account = ["--username", ADMIN, "--password", _PASSWORD, "--email", "root@example.org"]
            create = ["admin", "user", "create", "--admin", "--must-change-password=false"]
            subprocess.run([*command, *create, *account], check=True, **options)
            gitea.add_token(ADMIN)
            yield gitea
        finally:
            server.kill()
            server.wait()


def _free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def _answers(server, url):
    assert server.poll() is None, "Gitea stopped as it started"
    with suppress(requests.RequestException):
        return requests.get(f"{url}/api/v1/version", timeout=10).ok
    return False
