# SPDX-License-Identifier: Apache-2.0
"""An empty directory on each kind of filesystem."""

import uuid

import pytest

from tensorlet.io import gfile, read_cache


@pytest.fixture(scope="module")
def gcs_emulator():
    from gcp_storage_emulator.server import create_server

    with create_server("127.0.0.1", 0, in_memory=True, default_bucket="bucket") as server:
        yield f"http://127.0.0.1:{server._api._httpd.server_port}"


@pytest.fixture(params=["local", "memory", pytest.param("gs", marks=pytest.mark.integration)])
def root(request, tmp_path, monkeypatch):
    if request.param == "local":
        yield str(tmp_path)
        return
    if request.param == "gs":
        monkeypatch.setenv("STORAGE_EMULATOR_HOST", request.getfixturevalue("gcs_emulator"))
    directory = f"{request.param}://bucket/{uuid.uuid4().hex}"
    gfile.makedirs(directory)
    yield directory
    gfile.rmtree(directory)


@pytest.fixture
def small_blocks():
    original = read_cache.block_size
    read_cache.configure(block_size=4096)
    yield
    read_cache.configure(block_size=original)


def write(path, content=b""):
    with gfile.GFile(path, "wb") as file:
        file.write(content)


def read(path):
    with gfile.GFile(path, "rb") as file:
        return file.read()
