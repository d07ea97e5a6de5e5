# SPDX-License-Identifier: Apache-2.0
"""The client and the fake GitHub both keep to GitHub's own description of its API."""

import os
from pathlib import Path

import pytest

from support.github import BOT
from support.openapi import Description
from support.pulls import FIX
from support.rest import Exchange

pytestmark = pytest.mark.integration

LABELS = "/repos/{owner}/{repo}/labels"
STATUSES = "/repos/{owner}/{repo}/statuses/{sha}"


@pytest.fixture(scope="module")
def description():
    path = os.environ.get("OPENAPI_DESCRIPTION")
    assert path, "OPENAPI_DESCRIPTION is not set; `nox -s integration` fetches the file and sets it"
    return Description(Path(path))


def test_every_request_and_reply_is_one_that_github_describes(site, description):
    hub = site.hub
    hub.finish, hub.largest_page, hub.login = description.complete, 1, "maintainer"
    site.change_base({".github/CODEOWNERS": "/src/ @acme/core\n/docs/ @acme/hidden\n"})
    hub.teams["acme/core"], hub.outsiders = ["gone", "olga"], {"gone"}
    site.open(1)
    site.open(2, {"docs/guide.md": "Add.\n"})
    site.open(3, {"tests/test_demo.py": FIX["tests/test_demo.py"]})
    assert site.stages() == ["in-review"] * 3

    site.approve_and_pass(1)
    site.approve_and_pass(3)
    assert site.stages() == ["ready", "in-review", "ready"]
    hub.login = BOT
    site.push(1, {"src/more.py": ""})
    assert site.stages() == ["in-review", "in-review", "ready"]

    # The description lists no failure for a team's members, though a hidden team has one.
    described = [each for each in hub.exchanges if "/teams/" not in each.path or each.status != 404]
    assert [fault for each in described for fault in description.faults(each)] == []
    assert {(each.method, each.path) for each in hub.exchanges if each.status < 300} == hub.routes


@pytest.mark.parametrize(
    ("exchange", "fault"),
    [
        (Exchange("PUT", {}, None, LABELS, 200, []), "there is no PUT"),
        (Exchange("GET", {"limit": "5"}, None, LABELS, 200, []), "no parameter limit"),
        (Exchange("GET", {}, None, LABELS, 201, []), "never 201"),
        (Exchange("GET", {}, None, LABELS, 200, [{"id": "1"}]), "is not of type 'integer'"),
        (Exchange("GET", {}, None, LABELS, 200, [{"title": "a"}]), "no field title"),
        (Exchange("POST", {}, {"color": "ffffff"}, LABELS, 201, {}), "'name' is a required"),
        (Exchange("POST", {}, {"state": "green"}, STATUSES, 201, {}), "is not one of"),
    ],
)
def test_the_validator_rejects_what_github_does_not_describe(description, exchange, fault):
    [found] = description.faults(exchange)
    assert fault in found
