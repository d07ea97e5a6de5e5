# SPDX-License-Identifier: Apache-2.0
"""The forge client: finding the forge, pages, rate limits, and what differs on GitHub."""

import argparse

import pytest

from support.github import FakeGitHub
from support.rest import TOKEN, Failure
from wheelgate.errors import Refusal, UsageError
from wheelgate_ci.forge import api, connection
from wheelgate_ci.forge.gitea import Gitea
from wheelgate_ci.forge.github import GitHub
from wheelgate_ci.forge.model import Check


def connect(*flags):
    parser = argparse.ArgumentParser()
    connection.add_flags(parser)
    return connection.connect(parser.parse_args(map(str, flags)))


@pytest.fixture
def hub(monkeypatch):
    with FakeGitHub() as hub:
        for name, value in hub.environment.items():
            monkeypatch.setenv(name, value)
        hub.open(1, "a" * 40)
        yield hub


@pytest.fixture
def pauses(monkeypatch):
    taken = []
    monkeypatch.setattr("wheelgate.net.retry.sleep", taken.append)
    monkeypatch.setattr(api, "time", lambda: 1000)
    return taken


def fail(hub, *failures):
    waiting = list(failures)

    def next_failure(exchange):
        if waiting:
            raise waiting.pop(0)

    hub.before = next_failure


def test_the_kind_of_forge_follows_the_address_and_flags_override(hub, tmp_path, monkeypatch):
    assert isinstance(connect(), GitHub)
    assert isinstance(connect("--api-url", f"{hub.url}/api/v1/"), Gitea)
    assert isinstance(connect("--forge", "gitea"), Gitea)
    monkeypatch.setenv("GITHUB_TOKEN", "another")
    (tmp_path / "token").write_text(f"\ufeff{TOKEN}\r\n", "utf-8")
    assert connect("--token-file", tmp_path / "token").pull_request(1).author == "ada"


@pytest.mark.parametrize(
    ("variable", "value"),
    [
        ("GITHUB_API_URL", ""),
        ("GITHUB_API_URL", "localhost"),
        ("GITHUB_REPOSITORY", ""),
        ("GITHUB_REPOSITORY", "acme/.."),
        ("GITHUB_TOKEN", ""),
        ("GITHUB_TOKEN", "two\nlines"),
    ],
)
def test_a_missing_or_malformed_variable_is_named(hub, monkeypatch, variable, value):
    monkeypatch.setenv(variable, value)
    with pytest.raises(UsageError, match=variable):
        connect()


def test_netrc_does_not_replace_the_token(hub, tmp_path, monkeypatch):
    (tmp_path / "netrc").write_text("default login someone password else")
    monkeypatch.setenv("NETRC", str(tmp_path / "netrc"))
    assert connect().pull_request(1).number == 1


def test_every_page_is_read(hub):
    for number in range(2, 251):
        hub.open(number, "a" * 40)
    assert [each.number for each in connect().open_pull_requests()] == list(range(1, 251))
    assert len(hub.exchanges) == 3


@pytest.mark.parametrize(
    ("failure", "pause"),
    [
        (Failure(429, "", retry_after=7), 7),
        (Failure(403, "", retry_after=7, x_ratelimit_remaining=0, x_ratelimit_reset=1030), 7),
        (Failure(403, "", x_ratelimit_remaining=0, x_ratelimit_reset=1030), 31),
        (Failure(403, "", x_ratelimit_remaining=0, x_ratelimit_reset=900), 1),
        (Failure(403, "You have exceeded a secondary rate limit"), 60),
        (Failure(429, "", retry_after="soon"), 60),
    ],
)
def test_a_rate_limit_is_waited_out(hub, pauses, failure, pause):
    fail(hub, failure)
    connect().set_status("abc", Check("ci", "success"))
    assert (pauses, len(hub.statuses["abc"])) == ([pause], 1)


@pytest.mark.parametrize(
    ("failure", "waits", "message"),
    [
        (Failure(429, "", retry_after=1), [1, 1, 1, 1], "limits our requests"),
        (Failure(502, "Bad gateway"), [1, 2, 4, 8], "502: Bad gateway"),
        (Failure(403, "Not allowed", x_ratelimit_remaining=9, x_ratelimit_reset=1030), [], "403"),
        (Failure(401, "Bad credentials"), [], "does not accept the token"),
    ],
)
def test_a_lasting_failure_ends_in_a_refusal(hub, pauses, failure, waits, message):
    fail(hub, *[failure] * 9)
    with pytest.raises(Refusal, match=message):
        connect().pull_request(1)
    assert pauses == waits


def test_a_write_that_may_have_been_made_is_not_repeated(hub, pauses):
    fail(hub, Failure(502, "Bad gateway"))
    with pytest.raises(Refusal, match="502"):
        connect().write_comment(1, "topic", "text", None)
    assert len(hub.exchanges) == 1


def test_a_write_that_a_redirect_turned_into_a_read_is_refused(hub):
    fail(hub, Failure(301, "Moved", location=f"{hub.url}/repos/acme/demo/issues/1/comments"))
    with pytest.raises(Refusal, match="has moved"):
        connect().write_comment(1, "topic", "text", None)


def test_each_topic_has_one_comment(hub):
    forge = connect()
    for topic, text in [("a", "one"), ("b", "two"), ("a", "three"), ("a", "three\n")]:
        forge.comment(1, topic, text)
    assert [each["body"].split()[-1] for each in hub.comments[1]] == ["three", "two"]
    assert len(hub.writes) == 3


def test_a_label_that_another_run_just_made_is_used(hub):
    forge = connect()
    assert not forge.labels
    hub.label(1, "size:S")
    forge.create_label("size:S", "ededed")
    assert list(forge.labels) == ["size:s"]


def test_readiness_belongs_to_one_head_of_one_pull_request(hub):
    forge = connect()
    hub.mark_ready(1)
    hub.open(2, hub.head(1))
    hub.label(2, "ready to pull")
    assert forge.is_ready(forge.pull_request(1))
    assert not forge.is_ready(forge.pull_request(2))
    hub.push(1, "b" * 40)
    assert not forge.is_ready(forge.pull_request(1))


def test_a_later_run_replaces_its_own_workflows_jobs_and_no_others(hub):
    hub.run_workflow("abc", "ci", "cancelled", {"old": "cancelled"})
    hub.run_workflow("abc", "docs", "failure", {"tests": "failure"}, workflow_id=2)
    hub.run_workflow("abc", "ci", "success", {"tests": "success", "extra": "neutral"})
    hub.run_workflow("abc", "held", "action_required", {}, workflow_id=3)
    assert connect().runs("abc") == [
        Check("tests", "failure"),
        Check("tests", "success"),
        Check("extra", "skipped"),
        Check("docs", "failure"),
        Check("held", "pending"),
    ]
