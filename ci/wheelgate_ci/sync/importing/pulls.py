# SPDX-License-Identifier: Apache-2.0
"""Import by number: the forge says whether a head is ready, and hears how it went."""

from __future__ import annotations

import re
from functools import partial
from typing import TYPE_CHECKING

from wheelgate.errors import Refusal
from wheelgate.git.objects import short
from wheelgate.host import console
from wheelgate.report.findings import Report
from wheelgate.report.github import code_block
from wheelgate_ci.forge.model import IMPORT_STATUS, READY_LABEL, Check, PullRequest, State
from wheelgate_ci.sync.config import Config
from wheelgate_ci.sync.history.pair import Pair
from wheelgate_ci.sync.history.refusals import Rejection
from wheelgate_ci.sync.importing import importer

if TYPE_CHECKING:
    from wheelgate_ci.forge.client import Forge

_TEMPLATE_COMMENT = re.compile(r"<!--.*?(-->|\Z)\n?", re.DOTALL)
_NAMED_FILES = 50


def import_number(config: Config, forge: Forge, number: int, review_ref: str | None) -> Report:
    pull = _ready(config, forge, number)
    pair = Pair(config)
    _require_same(pull, importer.fetch_head(pair, pull.ref))
    confirm = partial(_confirm, config, forge, pull)
    request = importer.ImportRequest(pull.ref, pull.head, review_ref, _description(pull), confirm)
    try:
        report = importer.import_change(pair, request)
    except Rejection as rejection:
        files = code_block("\n".join(rejection.paths[:_NAMED_FILES])) if rejection.paths else ""
        _tell(forge, pull, "failure", f"not imported: {rejection.summary}", files)
        raise
    place = "for internal review" if review_ref else "into the internal repository"
    then = "An export will merge this pull request once it is on the internal branch."
    _tell(forge, pull, "success", f"imported {place}", then)
    return report


def _ready(config: Config, forge: Forge, number: int) -> PullRequest:
    pull = forge.pull_request(number)
    if not pull.is_open:
        raise Refusal(f"pull request {number} is not open", rule="not-ready")
    if pull.base_ref != config.public.ref:
        message = f"pull request {number} is for the branch {pull.base}, not {config.public.ref}"
        raise Refusal(message, rule="not-ready")
    if not forge.is_ready(pull):
        raise Refusal(
            f"the head of pull request {number}, {short(pull.head)}, is not `{READY_LABEL}`",
            hint="`wheelgate pr triage` marks it once that head is approved and its checks pass",
            rule="not-ready",
        )
    if setback := forge.setback(pull):
        message = f"pull request {number} was `{READY_LABEL}`, but {setback}"
        raise Refusal(message, rule="not-ready")
    return pull


def _confirm(config: Config, forge: Forge, pull: PullRequest) -> None:
    _require_same(pull, _ready(config, forge, pull.number).head)


def _require_same(pull: PullRequest, head: str) -> None:
    if head != pull.head:
        raise Refusal(
            f"{pull.ref} is at {short(head)}, but {short(pull.head)} was `{READY_LABEL}`",
            hint="the new head needs its own approval",
            rule="not-ready",
        )


def _description(pull: PullRequest) -> bytes:
    body = _TEMPLATE_COMMENT.sub("", pull.body.replace("\r\n", "\n")).strip()
    return f"{pull.title} (#{pull.number})\n\n{body}".encode(errors="replace")


def _tell(forge: Forge, pull: PullRequest, state: State, outcome: str, detail: str) -> None:
    """A forge that does not listen changes nothing about what happened."""
    try:
        forge.comment(pull.number, "import", f"Commit {pull.head} was {outcome}.\n\n{detail}")
        status = Check(IMPORT_STATUS, state, outcome)
        if status not in forge.statuses(pull.head):
            forge.set_status(pull.head, status)
    except Refusal as error:
        console.say(f"warning: pull request {pull.number} was not told: {error.message}")
