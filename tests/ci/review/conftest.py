# SPDX-License-Identifier: Apache-2.0
import pytest

from support.cli import wheelgate
from support.github import FakeGitHub
from support.pulls import BODY, FIX, TITLE, Upstream


class Site:
    """A repository, the fake GitHub that shows it, and triage pointed at both."""

    def __init__(self, upstream, hub):
        self.upstream, self.hub = upstream, hub

    def open(self, number=1, files=FIX, **fields):
        head = self.upstream.commit(files, ref=f"refs/pull/{number}/head", message=f"For {number}")
        self.hub.open(number, head, **{"title": TITLE, "body": BODY, **fields})
        return head

    def push(self, number, files):
        head = self.upstream.commit(files, self.hub.head(number), ref=f"refs/pull/{number}/head")
        self.hub.push(number, head)
        return head

    def change_base(self, files):
        self.upstream.commit(files, ref="refs/heads/main")

    def approve_and_pass(self, number=1, reviewer="olga"):
        self.hub.review(number, reviewer)
        self.hub.run_workflow(self.hub.head(number), "ci", "success", {"tests": "success"})

    def triage(self, *args, status=0):
        result = wheelgate("pr", "triage", *args, "--format", "json", cwd=self.upstream.root)
        assert result.status == status, result.output
        return result.json

    def stages(self):
        return [each["stage"] for each in self.triage()["pull_requests"]]


@pytest.fixture
def site(tmp_path, monkeypatch):
    with FakeGitHub(tmp_path, prefix="/api/v3") as hub:
        for name, value in hub.environment.items():
            monkeypatch.setenv(name, value)
        yield Site(Upstream(tmp_path), hub)
