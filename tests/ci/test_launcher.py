# SPDX-License-Identifier: Apache-2.0
"""`ci/nox` on a Python that has neither ensurepip nor pip, as Debian ships it."""

import hashlib
import runpy
import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import pytest

from support.repos import write

pytestmark = pytest.mark.slow

WHEEL = b"not quite pip"


@pytest.fixture
def launcher(pytestconfig, tmp_path):
    names = runpy.run_path(str(pytestconfig.rootpath / "ci/nox"))["main"].__globals__
    names.update(HOME=tmp_path / "home", find_spec=lambda module: None)
    return names


@pytest.fixture
def index(launcher, tmp_path, monkeypatch):
    name = launcher["PIP_WHEEL"]
    page = f'<a href="pip-9.whl">9</a> <a href="../../files/{name}#sha256=0">{name}</a>'
    write(tmp_path, {"simple/pip/index.html": page, f"files/{name}": WHEEL})
    handler = partial(SimpleHTTPRequestHandler, directory=tmp_path)
    with HTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        monkeypatch.setenv("PIP_INDEX_URL", f"http://127.0.0.1:{server.server_port}/simple/")
        yield
        server.shutdown()


def test_pip_is_taken_from_the_index(launcher, index):
    launcher["PIP_SHA256"] = hashlib.sha256(WHEEL).hexdigest()
    (_, pip), _ = launcher["make_environment"]()
    assert (pip.name, pip.parent.read_bytes()) == ("pip", WHEEL)


def test_another_file_under_its_name_is_refused(launcher, index):
    with pytest.raises(SystemExit, match="does not have the expected sha256"):
        launcher["make_environment"]()


def test_without_an_index_it_says_what_to_install(launcher, monkeypatch):
    monkeypatch.delenv("PIP_INDEX_URL")
    with pytest.raises(SystemExit, match="install python3-venv"):
        launcher["make_environment"]()
