# SPDX-License-Identifier: Apache-2.0
"""The rules on who wrote a pull request and how they describe it."""

from pathlib import Path

import pytest
from pathspec import GitIgnoreSpec

from support.pulls import BODY, TEMPLATE, TITLE
from wheelgate.config.project import Project
from wheelgate.config.settings import Settings
from wheelgate.git.objects import EMPTY_TREE, Commit, Signature
from wheelgate_ci.review.agreement import Signers
from wheelgate_ci.review.codeowners import CodeOwners
from wheelgate_ci.review.policy import ReviewPolicy, decode
from wheelgate_ci.review.rules import judge
from wheelgate_ci.review.submission import PullDetails, Submission

ONLY_TEMPLATE = "holds only a template, headings or checklists"


def by(name, address=None, message="Change"):
    author = Signature(f"{name} <{address or f'{name.lower()}@example.org'}>".encode())
    return Commit("1234567890" * 4, EMPTY_TREE, (), author, author, message.encode())


def report(*commits, cla="signers.txt", signers=b"ada", author="ada", title=TITLE, body=BODY):
    settings = Settings(Project(Path(), {"tool": {"wheelgate": {"review": {"cla": cla}}}}))
    nothing = GitIgnoreSpec.from_lines([])
    listed = Signers.parse(decode(signers, cla))
    policy = ReviewPolicy(settings, listed, CodeOwners(), [TEMPLATE], {}, nothing, nothing)
    return judge(Submission(PullDetails(author, title, body), policy, commits, [], {}, frozenset()))


def errors(*commits, **options):
    return [f"{each.rule}: {each.message}" for each in report(*commits, **options).errors]


@pytest.mark.parametrize(
    "signers",
    [
        b"ADA\n",
        b"\xef\xbb\xbfada\r\nbob\r\n",
        b"# signers\n\n  @Ada  # Ada Lovelace\n",
        b"ada # Ren\xe9e, in a code page\r\n",
        b"bob\rada\r",
        b"Ada@Example.org",
        b"Ada Lovelace <ada@example.org>",
    ],
)
def test_a_signer_is_found_however_the_file_was_saved(signers):
    assert errors(by("Ada"), signers=signers, author="aDa") == []


@pytest.mark.parametrize("signers", [b"", b"adam\nnada", b"# ada", b"bob # for ada"])
def test_a_near_miss_is_no_signature(signers):
    expected = "cla: signers.txt does not list ada or ada@example.org"
    assert errors(by("Ada"), signers=signers) == [expected]


def test_an_unreadable_line_of_signers_is_named():
    skipped = report(by("Ada"), signers=b"ada\nbob, carol").not_checked
    assert [each.reason[:21] for each in skipped] == ["line 2 of signers.txt"]


def test_a_signers_login_in_a_commit_signs_nothing():
    assert errors(by("ada", "ada"), author="mallory")


def test_a_login_stands_for_one_person():
    assert not errors(by("Ada"), by("Ada", "ada@home.example"))
    assert "Bob <bob@example.org>" in errors(by("Ada"), by("Bob"))[0]
    assert not errors(by("Ada"), by("Bob"), signers=b"ada\nbob@example.org")


def test_a_private_address_names_its_account():
    commit = by("Bob", "12+Bob@users.noreply.github.com")
    assert errors(commit)
    assert not errors(commit, signers=b"ada\nbob")


def test_the_dco_needs_the_authors_own_sign_off_on_every_commit():
    signed = by("Ada", message="Fix\r\n\r\nsigned-off-by: Ada L <ADA@example.org>\r\n")
    borrowed = by("Bob", message=signed.text)
    quoted = by("Ada", message="Explain Signed-off-by: Ada <ada@example.org>")
    assert not errors(signed, cla="DCO")
    assert errors(signed, borrowed, quoted, cla="dco") == [
        "cla: commit 1234567890 lacks the line Signed-off-by: Bob <bob@example.org>",
        "cla: commit 1234567890 lacks the line Signed-off-by: Ada <ada@example.org>",
    ]


def test_a_bots_missing_sign_off_is_listed_as_not_checked():
    result = report(by("Bot"), cla="dco", author="dependabot[bot]")
    assert result.ok
    assert [each.rule for each in result.not_checked] == ["cla"]


@pytest.mark.parametrize(
    ("body", "complaint"),
    [
        ("", "is empty"),
        (" \r\n\t", "is empty"),
        (f"<!-- {BODY} -->", "is empty"),
        (f"<!-- {BODY}", "is empty"),
        (TEMPLATE, ONLY_TEMPLATE),
        (TEMPLATE.replace("\n", "\r\n").replace("[ ]", "[X]"), ONLY_TEMPLATE),
        (TEMPLATE.replace("here, and", "here,\nand").upper(), ONLY_TEMPLATE),
        ("## Kind of change\r\n- [X] A bug fix\r\n* [ ] New feature, with docs", ONLY_TEMPLATE),
        (TEMPLATE + "fix bug", "has 2 of the 5 words it needs"),
        ("See https://example.org/a/long/way/to/an/issue", "has 2 of the 5 words it needs"),
        ("blah " * 20, "has 1 of the 5 words it needs"),
        (TITLE + ".", "only repeats the title"),
    ],
)
def test_what_is_no_description(body, complaint):
    assert errors(by("Ada"), body=body) == [f"description: the description {complaint}"]


@pytest.mark.parametrize(
    "body",
    [
        TEMPLATE + BODY,
        TEMPLATE.replace("fixes.", "fixes. This change does what the issue asks."),
        "#12 came back once both numbers were given",
        "Fails when a <b and also when c> d holds",
        "修复了两个数相加时的符号错误",
        "Исправляет знак при сложении двух чисел",
    ],
)
def test_what_is_a_description(body):
    assert errors(by("Ada"), body=body) == []


def test_an_empty_title_is_an_error():
    assert errors(by("Ada"), title=" ") == ["description: the title is empty"]
