# SPDX-License-Identifier: Apache-2.0
"""`wheelgate pr triage` against the fake GitHub and a real repository."""

import json

import pytest
from markdown_it import MarkdownIt

from support.github import timestamp, user
from support.pulls import BODY, FIX, PROJECT, TITLE
from support.rest import Failure
from wheelgate_ci.review import sweep

pytestmark = pytest.mark.slow

READY = "ready to pull"


def test_a_new_pull_request_is_labelled_checked_and_given_a_reviewer(site):
    head, hub = site.open(), site.hub
    site.triage(1)
    assert hub.names(1, "labels") == ["comp:core", "size:XS"]
    assert hub.names(1, "requested_reviewers") == hub.names(1, "assignees") == ["olga"]
    [status], [comment] = hub.statuses[head], hub.comments[1]
    assert (status["context"], status["state"]) == ("wheelgate/triage", "success")
    assert "waits for an owner" in comment["body"]


def test_a_dry_run_names_what_a_real_one_does_and_a_second_does_nothing(site):
    site.open(1, updated_at=timestamp(days_ago=20))
    site.open(2, body="")
    site.open(3)
    site.approve_and_pass(3)
    planned = site.triage("--dry-run")["pull_requests"]
    assert not site.hub.writes
    assert site.triage()["pull_requests"] == planned
    assert sum(len(each["actions"]) for each in planned) == len(site.hub.writes) > 10

    site.hub.exchanges.clear()
    assert site.stages() == ["in-review", "invalid", "ready"]
    assert not site.hub.writes
    # The list, then each pull request: the hourly limit has to last for hundreds of them.
    assert len(site.hub.exchanges) == 1 + 3 + 2 + 6


@pytest.mark.parametrize("token_of", ["github-actions[bot]", "maintainer"])
def test_the_one_comment_is_edited_and_a_forged_one_is_left_alone(site, token_of):
    head, hub = site.open(body=""), site.hub
    hub.login = token_of
    forged = dict(hub.say(1, "ada", "<!-- wheelgate:triage -->\nAll is well."))
    site.triage()
    assert "the description is empty" in hub.comments[1][1]["body"]
    assert hub.statuses[head][0]["state"] == "failure"
    assert not hub.names(1, "requested_reviewers")

    hub.pulls[1]["body"] = BODY
    site.triage()
    assert hub.comments[1][0] == forged
    [ours] = hub.comments[1][1:]
    assert "description" not in ours["body"]
    assert hub.statuses[head][0]["state"] == "success"


def test_labels_follow_the_change_and_those_of_people_stay(site):
    site.open()
    for name in ("Size:XL", "comp:docs", "comp:by-hand", "bug", "COMP:CORE", READY):
        site.hub.label(1, name)
    site.triage()
    assert site.hub.names(1, "labels") == ["COMP:CORE", "bug", "comp:by-hand", "size:XS"]


@pytest.mark.parametrize("asked_by_github", [[], ["olga", "otto"]])
def test_reviews_are_shared_out_by_load(site, asked_by_github):
    site.open(1, assignees=[user("Olga")])
    for number in (2, 3, 4):
        site.open(number, requested_reviewers=[*map(user, asked_by_github)])
    site.triage()
    assignees = [site.hub.names(number, "assignees") for number in (1, 2, 3, 4)]
    assert assignees == [["Olga"], ["otto"], ["olga"], ["otto"]]


def test_an_owner_who_has_left_is_passed_over(site):
    site.open()
    site.hub.outsiders.add("olga")
    [warning] = site.triage()["findings"]
    assert "olga cannot be asked" in warning["message"]
    assert site.hub.names(1, "assignees") == ["otto"]


def test_ready_needs_approval_and_checks_of_the_current_head(site):
    site.open()
    site.approve_and_pass()
    assert site.stages() == ["ready"]
    assert READY in site.hub.names(1, "labels")

    head = site.push(1, {"src/more.py": "x = 1\n"})
    assert site.stages() == ["in-review"]
    assert READY not in site.hub.names(1, "labels")

    site.hub.review(1, "OTTO")
    assert site.stages() == ["checks-pending"]
    site.hub.report(head, "ci/other", "error")
    assert site.stages() == ["checks-failed"]
    site.hub.report(head, "ci/other", "success")
    assert site.stages() == ["ready"]


def test_only_an_owner_approves_and_only_what_is_valid_and_no_draft(site):
    cases = [("dora", {}), ("ada", {}), ("olga", {"author": "eve"}), ("olga", {"draft": True})]
    for number, (reviewer, fields) in enumerate(cases, 1):
        site.open(number, **fields)
        site.approve_and_pass(number, reviewer)
    assert site.stages() == ["in-review", "in-review", "invalid", "draft"]
    assert READY not in site.hub.labels


def test_an_owner_without_write_access_approves_nothing_and_another_is_asked(site):
    site.open()
    site.hub.outsiders.add("olga")
    site.approve_and_pass()
    result = site.triage()
    assert result["pull_requests"][0]["stage"] == "in-review"
    assert "the review of olga does not count" in result["findings"][0]["message"]
    assert site.hub.names(1, "assignees") == ["otto"]


def test_giteas_file_of_owners_is_read_in_its_own_syntax(site):
    site.change_base({".github/CODEOWNERS": None, ".gitea/CODEOWNERS": r"src/.*\\.py @olga"})
    for number, reviewer in enumerate(["maintainer", "olga"], 1):
        site.open(number)
        site.approve_and_pass(number, reviewer)
    assert site.stages() == ["in-review", "ready"]


def test_an_event_has_only_its_own_pull_request_judged(site, tmp_path, monkeypatch):
    def judged(event, *args):
        (tmp_path / "event.json").write_text(json.dumps(event))
        site.hub.exchanges.clear()
        return [each["number"] for each in site.triage("--dry-run", *args)["pull_requests"]]

    monkeypatch.setenv("GITHUB_EVENT_PATH", str(tmp_path / "event.json"))
    site.open(1)
    from_fork = {"workflow_run": {"head_sha": site.open(2), "pull_requests": []}}
    assert judged({"schedule": "17 * * * *"}) == judged(from_fork, "--all") == [1, 2]
    assert judged({"pull_request": {"number": 1}}) == [1]
    for number in range(3, 81):
        site.hub.open(number, "0" * 40)
    assert judged(from_fork) == [2]
    assert len(site.hub.exchanges) == 5
    assert judged({"workflow_run": {"head_sha": "1" * 40}}) == []


def test_without_another_owner_a_maintainer_approves(site):
    site.change_base({".github/CODEOWNERS": "* @ada"})
    site.hub.outsiders.add("stranger")
    for number, reviewer in enumerate(["stranger", "maintainer"], 1):
        site.open(number)
        site.approve_and_pass(number, reviewer)
    assert site.stages() == ["in-review", "ready"]


def test_a_team_owns_through_its_members_if_the_token_can_see_them(site):
    site.change_base({".github/CODEOWNERS": "* @acme/core"})
    site.open()
    site.approve_and_pass(reviewer="tess")
    assert "who acme/core is" in site.triage()["not_checked"][0]["reason"]
    assert site.hub.names(1, "requested_teams") == ["core"]
    site.hub.teams["acme/core"] = ["ada", "tess"]
    assert site.stages() == ["ready"]


def test_required_checks_come_from_the_base(site):
    site.change_base({"pyproject.toml": PROJECT["pyproject.toml"] + 'required-checks = ["wheel"]'})
    site.open()
    site.approve_and_pass()
    assert site.stages() == ["checks-pending"]
    assert "wheel\n" in site.hub.comments[1][0]["body"]


def test_whoever_is_next_gets_one_reminder_after_two_weeks(site):
    old = timestamp(days_ago=14.1)
    site.open(1, updated_at=old)
    site.open(2, updated_at=old, body="")
    site.open(3, updated_at=old, draft=True)
    site.open(4, updated_at=timestamp(days_ago=13.9))
    site.triage()
    site.hub.pulls[1]["updated_at"] = timestamp(days_ago=30)
    site.triage()
    comments = site.hub.comments
    reminded = [[each["body"].split()[3] for each in comments[n][1:]] for n in (1, 2, 3, 4)]
    assert reminded == [["@olga"], ["@ada"], [], []]


def test_a_contributors_text_stays_text(site):
    hostile = "\n```\n@everyone <img src=x> [a](b) $(id)\n::error::\x1b[2J"
    long_names = {f"src/{'`' * 200}/{'`' * 200}/{n}{hostile}.py" * 6: "x = 1" for n in range(9)}
    site.open(
        files={**long_names, f"src/{hostile}.py": "x = 1"}, title=hostile, body=BODY + hostile
    )
    site.hub.review(1, "olga")
    site.hub.report(site.hub.head(1), hostile, "failure")
    site.triage()
    [comment] = site.hub.comments[1]
    tokens = MarkdownIt().parse(comment["body"])
    assert all("@everyone" in token.content for token in tokens if token.type == "fence")
    assert [token.type for token in tokens if "@everyone" in token.content] == ["fence", "fence"]
    assert "\x1b" not in comment["body"]


def test_a_push_that_git_shows_first_takes_the_label_away(site, monkeypatch):
    monkeypatch.setattr(sweep, "sleep", lambda seconds: None)
    head = site.open()
    site.hub.mark_ready(1)
    site.approve_and_pass()
    site.upstream.commit({"src/more.py": ""}, head, ref="refs/pull/1/head")
    assert "pushed to just now" in site.triage()["not_checked"][0]["reason"]
    assert site.hub.names(1, "labels") == []


def test_a_push_is_judged_once_git_and_the_api_agree_on_it(site, monkeypatch):
    head = site.upstream.commit({"docs/a.md": ""}, site.open(), ref="refs/pull/1/head")
    monkeypatch.setattr(sweep, "sleep", lambda seconds: site.hub.push(1, head))
    [outcome] = site.triage()["pull_requests"]
    assert (outcome["head"], outcome["stage"]) == (head, "in-review")


def test_a_push_during_the_run_is_not_marked_ready(site):
    site.open()
    site.approve_and_pass()

    def push_late(exchange):
        if exchange.path.endswith("/check-runs"):
            site.push(1, {"src/more.py": ""})

    site.hub.before = push_late
    assert site.stages() == ["not-checked"]
    assert not site.hub.writes


def test_one_that_cannot_be_judged_loses_a_stale_label_and_stops_no_other(site):
    site.open(1, base="gone")
    site.hub.label(1, READY)
    site.open(2)
    result = site.triage(status=1)
    assert [each["artifact"] for each in result["findings"]] == ["#1"]
    assert site.hub.names(1, "labels") == []
    assert site.hub.names(2, "assignees") == ["olga"]


def test_when_the_forge_shuts_us_out_the_rest_is_listed_as_not_checked(site):
    def shut_out(exchange):
        if exchange.path.endswith("/reviews"):
            raise Failure(429, "Slow down", retry_after=86400)

    site.open(1)
    site.open(2)
    site.hub.before = shut_out
    result = site.triage(status=1)
    assert [each["rule"] for each in result["not_checked"]] == ["#2"]
    assert len(site.hub.exchanges) == 2


def test_pull_requests_that_share_a_head_do_not_fight_over_its_status(site):
    head = site.open(1)
    site.upstream.commit(FIX, ref="refs/pull/2/head", message="For 1")
    site.hub.open(2, head, title=TITLE)
    site.triage()
    site.triage()
    states = [(each["context"], each["state"]) for each in site.hub.statuses[head]]
    assert states == [("wheelgate/triage (#2)", "failure"), ("wheelgate/triage", "success")]


def test_a_closed_pull_request_is_left_alone_and_an_unknown_one_refused(site):
    site.open(state="closed")
    assert site.triage(1)["pull_requests"] == site.triage()["pull_requests"] == []
    assert "no pull request 9" in site.triage(9, status=1)["findings"][0]["message"]
    assert not site.hub.writes
