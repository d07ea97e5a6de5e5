# SPDX-License-Identifier: Apache-2.0
"""The rules of `wheelgate pr check`."""

from __future__ import annotations

from collections.abc import Iterator

from wheelgate.git.objects import Commit
from wheelgate.report.findings import WARNING, NotChecked, Report
from wheelgate.report.rules import Problem, RuleSet, Skip, Verdict
from wheelgate_ci.review import agreement, behaviour
from wheelgate_ci.review.agreement import Signers
from wheelgate_ci.review.description import own_words, words
from wheelgate_ci.review.settings import CLA, DCO, DESCRIPTION_WORDS
from wheelgate_ci.review.submission import Submission

RULES = RuleSet[Submission]("pr check")
rule = RULES.rule


def judge(submission: Submission) -> Report:
    report = RULES.run(submission)
    for line in submission.policy.owners.invalid_lines:
        reason = f"line {line} of CODEOWNERS is not a pattern and its owners, so it is skipped"
        report.not_checked.append(NotChecked("reviewers", reason))
    return report


@rule("cla")
def cla(submission: Submission) -> Iterator[Verdict]:
    """The authors have signed the CLA, or have signed off each commit.

    `review.cla` names the file of signers, or is `dco`. Both are read from the base, so adding
    your own name in the same pull request does not count. Sign as the project's CONTRIBUTING
    says; for the DCO, run `git rebase --signoff` onto the base and push again.
    """
    asked, signers = submission.policy.settings[CLA], submission.policy.signers
    if asked is None:
        yield Skip("review.cla is not set in the base")
    elif asked == DCO:
        yield from _sign_offs(submission)
    elif signers is None:
        yield Problem(
            f"review.cla names {asked}, which is not a file in the base",
            hint="a maintainer must commit it, or correct the setting",
        )
    else:
        yield from _signatures(submission, signers, asked)


def _sign_offs(submission: Submission) -> Iterator[Verdict]:
    if submission.details.author.endswith("[bot]"):
        yield Skip(f"{submission.details.author} is a bot, and only a person can sign off")
        return
    for commit in submission.commits:
        if not agreement.is_signed_off(commit):
            yield Problem(
                f"commit {commit.id[:10]} lacks the line Signed-off-by: {_identity(commit)}",
                hint="run `git rebase --signoff` onto the base, and push again",
            )
    if submission.changes and not submission.commits:
        yield Problem("only merges make this change", hint="make it in a signed-off commit")


def _signatures(submission: Submission, signers: Signers, file: str) -> Iterator[Verdict]:
    author = submission.details.author
    hint = f"sign the CLA; a maintainer then adds the login or address to {file} in the base"
    for line in signers.invalid_lines:
        yield Skip(f"line {line} of {file} is not one login or address, so it is skipped")
    unknown = [commit for commit in submission.commits if not signers.wrote(commit)]
    if not signers.has(author):
        if unknown or not submission.commits:
            addresses = sorted({commit.author.address for commit in unknown})
            yield Problem(f"{file} does not list {' or '.join([author, *addresses])}", hint=hint)
        return
    # git cannot tell which address is the login's, so the signature stands for one person.
    other_accounts = [commit for commit in unknown if agreement.login_of(commit)]
    if other_accounts or len(agreement.people(unknown)) > 1:
        names = ", ".join(map(_identity, agreement.people(other_accounts or unknown)))
        yield Problem(
            f"the signature of {author} covers one person, and {file} does not list {names}",
            hint=hint,
        )


def _identity(commit: Commit) -> str:
    return f"{commit.author.name} <{commit.author.address}>"


@rule("description")
def description(submission: Submission) -> Iterator[Verdict]:
    """The pull request has a title, and a description that says what it changes and why.

    The text of the base's templates, HTML comments, headings and checklists do not count, and
    neither does a copy of the title. What is left needs `review.description-words` different words.
    """
    title, body = submission.details.title, submission.details.body
    if title is None:
        yield Skip("no --title was given")
    elif not title.strip():
        yield Problem("the title is empty", hint="say in one line what changes")
    if body is None:
        yield Skip("no --body-file was given")
        return
    written = own_words(body, submission.policy.templates)
    needed = submission.policy.settings[DESCRIPTION_WORDS]
    hint = "say what changes and why, in a sentence or more"
    if not written:
        state = "holds only a template, headings or checklists" if words(body) else "is empty"
        yield Problem(f"the description {state}", hint=hint)
    elif written == words(title or ""):
        yield Problem("the description only repeats the title", hint=hint)
    elif (count := len(set(written))) < needed:
        yield Problem(f"the description has {count} of the {needed} words it needs", hint=hint)


@rule("tests", severity=WARNING)
def tests(submission: Submission) -> Iterator[Verdict]:
    """A change to what the source does comes with a change to the tests.

    Comments, docstrings, formatting and moved files change nothing, in source or in tests. Add a
    test that fails without the change. `review.sources` and `review.tests` say which file is which.
    """
    policy = submission.policy
    real = [change for change in submission.changes if change not in submission.cosmetic]
    changed_tests = [change for change in real if policy.is_test(change.path)]
    if any(change.new for change in changed_tests):
        return
    for change in real:
        went_with_its_tests = changed_tests and not change.new
        if policy.is_source(change.path) and not went_with_its_tests:
            yield Problem(
                "its behaviour changes, and no test is added or changed",
                change.path,
                hint="add a test that fails without this change",
            )


@rule("cosmetic", severity=WARNING)
def cosmetic(submission: Submission) -> Iterator[Verdict]:
    """The pull request is more than one line of comment, formatting or prose.

    Such a line costs a review and a full run of CI. Gather several into one pull request. Python
    is compared by syntax tree, so a one-line fix is not cosmetic.
    """
    if not submission.changes:
        yield Problem("the pull request changes no file", hint="commit the change first")
        return
    change, *others = submission.changes
    is_edit = change.old and change.new and not change.renamed_from
    is_one_liner = is_edit and not others and max(submission.lines.get(change.path, [0])) == 1
    if is_one_liner and (change in submission.cosmetic or behaviour.is_prose(change.path)):
        yield Problem(
            "the one line that changes alters no behaviour",
            change.path,
            hint="gather several such corrections into one pull request",
        )
