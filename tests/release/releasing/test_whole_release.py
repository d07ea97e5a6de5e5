# SPDX-License-Identifier: Apache-2.0
"""A release from `prepare` to `pip install`, off a real index, with the publisher killed."""

import subprocess
import sys
import threading

import pytest

from support.cli import wheelgate
from support.indexes import pypiserver
from support.projects import project
from support.repos import commit, git


@pytest.mark.slow
@pytest.mark.usefixtures("index")
def test_a_release_survives_a_killed_publisher(tmp_path, wheelhouse):
    wheelhouse.add("flit_core")
    root, stored = tmp_path / "demo", tmp_path / "stored"
    commit(root, project(), "feat: begin")
    assert wheelgate("release", "prepare", "1.1", cwd=root).status == 0
    assert wheelgate("build", cwd=root).status == 0
    built = {path.name: path.read_bytes() for path in root.glob("dist/demo*")}
    arrived, killed = threading.Event(), threading.Event()

    def withholding_the_first_reply(app):
        def serve(environ, start_response):
            response = app(environ, start_response)
            if environ["REQUEST_METHOD"] == "POST":
                arrived.set()
                killed.wait(120)
            return response

        return serve

    with pypiserver(stored, withholding_the_first_reply) as url:
        publish = ["publish", "--repository-url", url, "--format", "json"]
        with subprocess.Popen([sys.executable, "-m", "wheelgate", *publish], cwd=root) as first:
            while first.poll() is None and not arrived.wait(0.1):
                pass
            first.kill()
        killed.set()
        assert [path.name for path in stored.iterdir()] == ["demo-1.1-py3-none-any.whl"]
        second = wheelgate(*publish, cwd=root)
        assert second.status == 0
        assert [file["state"] for file in second.json["files"]] == ["skipped", "uploaded"]

        options = ["--index-url", url + "simple/", "--no-cache-dir", "--target", tmp_path / "site"]
        subprocess.run([sys.executable, "-m", "pip", "install", *options, "demo"], check=True)

    assert {path.name: path.read_bytes() for path in stored.iterdir()} == built
    assert (tmp_path / "site/demo/__init__.py").read_text() == '__version__ = "1.1"\n'
    assert git(root, "status", "--porcelain") == ""
