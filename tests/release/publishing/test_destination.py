# SPDX-License-Identifier: Apache-2.0
"""Which repository is chosen, and trusted publishing. PyPI's addresses are never dialled."""

import ast
import base64
import json
import ssl
from argparse import Namespace
from importlib.metadata import requires, version
from pathlib import Path

import pytest
from packaging.requirements import Requirement
from twine import utils

from support.cli import wheelgate
from support.indexes import FaultyIndex, reply, serving
from support.repos import write
from support.wheels import make_wheel
from wheelgate.config.project import Project
from wheelgate.config.settings import Settings
from wheelgate.publishing import twine_client
from wheelgate.publishing.destination import Destination, simple_index_of

pytestmark = pytest.mark.slow


def test_twines_modules_are_used_in_one_file_and_only_in_versions_that_were_tried():
    def imports_twine(file):
        nodes = list(ast.walk(ast.parse(file.read_bytes())))
        names = [node.module or "" for node in nodes if isinstance(node, ast.ImportFrom)]
        names += [each.name for n in nodes if isinstance(n, ast.Import) for each in n.names]
        return any(name.partition(".")[0] == "twine" for name in names)

    client = Path(twine_client.__file__)
    suspects = [file for file in client.parents[1].rglob("*.py") if b"twine" in file.read_bytes()]
    assert list(filter(imports_twine, suspects)) == [client]
    (twine,) = [each for each in map(Requirement, requires("wheelgate")) if each.name == "twine"]
    assert version("twine") in twine.specifier
    assert "99" not in twine.specifier


def test_pypis_indexes_are_derived_from_twines_addresses():
    from twine.repository import TEST_WAREHOUSE, WAREHOUSE_WEB

    assert simple_index_of(utils.DEFAULT_REPOSITORY) == WAREHOUSE_WEB + "simple/"
    assert simple_index_of(utils.TEST_REPOSITORY) == TEST_WAREHOUSE + "simple/"


def test_a_flag_beats_twines_variables_which_beat_the_file(index, tmp_path, monkeypatch):
    project = Project(tmp_path, {"tool": {"wheelgate": {"publish": {"repository-url": index.url}}}})
    pypirc = f"[distutils]\nindex-servers = mine\n[mine]\nrepository = {index.url}section/\n"
    write(tmp_path, {".pypirc": pypirc})
    assert Destination(Settings(project)).url == index.url
    monkeypatch.setenv("TWINE_REPOSITORY_URL", index.url + "variable/")
    assert Destination(Settings(project)).url == index.url + "variable/"
    flags = Namespace(**{"setting:publish.repository:--repository": "mine"})
    assert Destination(Settings(project, flags)).url == index.url + "section/"


def test_the_projects_index_is_not_asked_about_another_repository(index, tmp_path):
    own = {"repository-url": index.url + "own/", "index-url": index.url + "listing/"}
    project = Project(tmp_path, {"tool": {"wheelgate": {"publish": own}}})
    for upload, listing in [("own", "listing/"), ("other/", "other/simple/")]:
        flags = Namespace(**{"setting:publish.repository-url:--repository-url": index.url + upload})
        assert Destination(Settings(project, flags)).index.url == index.url + listing


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--repository", "nowhere"], "nowhere"),
        (["--repository-url", "me:hunter22@localhost"], "expected an address"),
        (["--index-url", "http://127.0.0.1/simple/"], "no repository"),
    ],
)
def test_an_unclear_destination_is_wrong_usage(index, tmp_path, monkeypatch, options, cause):
    monkeypatch.setattr(utils, "DEFAULT_REPOSITORY", index.url)
    result = wheelgate("publish", make_wheel(tmp_path), *options, cwd=tmp_path)
    assert (result.status, index.requests) == (2, [])
    assert cause in result.stderr
    assert "hunter22" not in result.output


@pytest.fixture
def pypi(index, tmp_path, monkeypatch):
    """An index over TLS that twine takes for PyPI, and a runner that has an OIDC token."""
    import trustme

    authority, context = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert("127.0.0.1").configure_cert(context)
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    server = FaultyIndex()
    server.socket = context.wrap_socket(server.socket, server_side=True)
    claims = base64.urlsafe_b64encode(b'{"aud": "pypi"}').decode()
    index.routes["/oidc"] = reply(200, json.dumps({"value": f"header.{claims}.signature"}))
    server.routes["/_/oidc/audience"] = reply(200, json.dumps({"audience": "pypi"}))
    server.routes["/_/oidc/mint-token"] = reply(200, json.dumps({"token": "pypi-minted-token"}))
    monkeypatch.delenv("TWINE_USERNAME")
    monkeypatch.delenv("TWINE_PASSWORD")
    monkeypatch.setenv("REQUESTS_CA_BUNDLE", str(tmp_path / "ca.pem"))
    monkeypatch.setenv("GITHUB_ACTIONS", "true")
    monkeypatch.setenv("ACTIONS_ID_TOKEN_REQUEST_URL", index.url + "oidc?version=2")
    monkeypatch.setenv("ACTIONS_ID_TOKEN_REQUEST_TOKEN", "the-runners-token")
    with serving(server) as url:
        server.url = url.replace("http:", "https:") + "legacy/"
        monkeypatch.setattr(utils, "DEFAULT_REPOSITORY", server.url)
        yield server


class TestOnPyPI:
    def publish(self, pypi, wheel):
        return wheelgate("publish", wheel, "--repository-url", pypi.url, cwd=wheel.parent)

    def test_a_trusted_publisher_uploads_with_a_minted_token(self, pypi, tmp_path):
        pypi.upload_faults = [reply(500, "choked on pypi-minted-token")]
        result = self.publish(pypi, make_wheel(tmp_path))
        assert (result.status, pypi.passwords) == (0, {"pypi-minted-token"})
        assert "choked on ***" in result.output

    def test_an_unknown_publisher_is_told_why(self, pypi, tmp_path):
        errors = [{"code": "invalid-publisher", "description": "no such publisher"}]
        pypi.routes["/_/oidc/mint-token"] = reply(422, json.dumps({"errors": errors}))
        result = self.publish(pypi, make_wheel(tmp_path))
        assert (result.status, pypi.attempts) == (1, [])
        assert "no such publisher" in result.output

    def test_what_only_a_private_index_takes_is_refused(self, pypi, tmp_path):
        result = self.publish(pypi, make_wheel(tmp_path, version="1.0+local"))
        assert (result.status, pypi.requests) == (1, [])

    def test_an_untrusted_certificate_is_not_retried(self, pypi, index, tmp_path, monkeypatch):
        monkeypatch.delenv("REQUESTS_CA_BUNDLE")
        result = self.publish(pypi, make_wheel(tmp_path))
        assert (result.status, index.pauses) == (1, [])
        assert "TWINE_CERT" in result.output
