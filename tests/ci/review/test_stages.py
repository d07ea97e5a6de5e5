# SPDX-License-Identifier: Apache-2.0
import pytest

from wheelgate_ci.forge.model import Check, Review, last_decisions
from wheelgate_ci.review.stages import Stage, held_by_checks, held_by_review


@pytest.mark.parametrize(
    ("reviews", "stage"),
    [
        ([], Stage.IN_REVIEW),
        (["olga approved new"], None),
        (["olga approved old"], Stage.IN_REVIEW),
        (["olga approved new", "olga commented new"], None),
        (["olga approved new", "olga dismissed new"], Stage.IN_REVIEW),
        (["olga approved new", "Olga changes-requested new"], Stage.CHANGES_REQUESTED),
        (["olga changes-requested old", "olga approved new"], None),
        (["otto changes-requested new", "olga approved new"], Stage.CHANGES_REQUESTED),
        (["otto changes-requested old", "olga approved new"], Stage.IN_REVIEW),
    ],
)
def test_each_reviewers_last_decision_counts(reviews, stage):
    held = held_by_review(last_decisions(Review(*each.split()) for each in reviews), "new")
    assert (held and held.stage) == stage


@pytest.mark.parametrize(
    ("checks", "required", "stage"),
    [
        ({}, [], Stage.CHECKS_PENDING),
        ({"a": "skipped"}, [], Stage.CHECKS_PENDING),
        ({"wheelgate/triage": "success", "triage": "success"}, [], Stage.CHECKS_PENDING),
        ({"a": "success", "b": "skipped"}, [], None),
        ({"a": "success", "b": "pending"}, [], Stage.CHECKS_PENDING),
        ({"a": "pending", "b": "failure"}, [], Stage.CHECKS_FAILED),
        ({"a": "success", "triage": "pending", "wheelgate/import": "failure"}, [], None),
        ({"a": "success", "triage / triage (schedule)": "pending"}, [], None),
        ({"a": "success", "triage events": "pending"}, [], None),
        ({"triage events / triage (pull_request)": "success"}, [], Stage.CHECKS_PENDING),
        ({"a": "success", "triage tests": "failure"}, [], Stage.CHECKS_FAILED),
        ({"a": "success", "b": "skipped"}, ["b"], Stage.CHECKS_PENDING),
        ({"tests [3.9]": "success"}, ["tests [*]"], None),
    ],
)
def test_green_means_that_something_passed_and_nothing_is_open(checks, required, stage):
    held = held_by_checks([Check(*each) for each in checks.items()], required)
    assert (held and held.stage) == stage
