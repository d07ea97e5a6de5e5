# SPDX-License-Identifier: Apache-2.0
"""`wheelgate pr check` on a real repository."""

import pytest

from support.cli import wheelgate
from support.pulls import BODY, FIX, PROJECT, SOURCE, TEMPLATE, TITLE, Upstream
from support.repos import git, write

pytestmark = pytest.mark.slow

UNTESTED_FIX = {"src/demo.py": FIX["src/demo.py"]}


@pytest.fixture(scope="module")
def upstream(tmp_path_factory):
    return Upstream(tmp_path_factory.mktemp("upstream"))


@pytest.fixture
def check(upstream, tmp_path):
    def run(head, base=upstream.base, author="ada", body=BODY, cwd=upstream.root):
        write(tmp_path, {"body.md": body})
        refs = ["--base", base, "--head", head]
        cover = ["--author", author, "--title", TITLE, "--body-file", tmp_path / "body.md"]
        return wheelgate("pr", "check", *refs, *cover, "--format", "json", cwd=cwd)

    return run


def test_a_good_pull_request_gets_labels_and_owners_but_not_its_author(upstream, check):
    result = check(upstream.commit(FIX))
    assert (result.status, result.json["findings"], result.json["not_checked"]) == (0, [], [])
    assert result.json["labels"] == ["size:XS", "comp:core"]
    assert result.json["reviewers"] == ["olga", "otto"]


@pytest.mark.parametrize(
    ("files", "rules"),
    [
        (UNTESTED_FIX, {"tests"}),
        ({**UNTESTED_FIX, "tests/test_demo.py": "from demo import add  # tested\n"}, {"tests"}),
        ({**UNTESTED_FIX, "tests/test_demo.py": None}, {"tests"}),
        ({**UNTESTED_FIX, "tests/data/case.bin": b"\0"}, set()),
        ({"src/demo.py": None, "tests/test_demo.py": None}, set()),
        ({"src/demo.py": None, "src/moved.py": SOURCE}, set()),
        ({"src/demo.py": SOURCE.replace("the sum", "a sum")}, {"cosmetic"}),
        ({"src/demo.py": SOURCE.replace("the sum", "a sum").replace("up.", "two.")}, set()),
        ({"src/demo.py": ("755", SOURCE + "\n")}, {"tests"}),
        ({"README.md": PROJECT["README.md"].replace("ads", "adds")}, {"cosmetic"}),
        ({"requirements.txt": "numpy==2.0\n"}, set()),
        ({"docs/conf.py": "x = 1\n", "examples/a.py": "x = 1\n", "noxfile.py": "x = 1\n"}, set()),
        ({}, {"cosmetic"}),
    ],
)
def test_untested_and_cosmetic_changes_are_warned_of(upstream, check, files, rules):
    result = check(upstream.commit(files))
    assert (result.status, result.rules) == (0, rules)


@pytest.mark.parametrize(
    ("lines", "label"), [(9, "XS"), (10, "S"), (50, "M"), (999, "L"), (1000, "XL")]
)
def test_size_counts_lines(upstream, check, lines, label):
    head = upstream.commit({"notes.txt": "line\n" * lines, "logo.png": b"\0\n" * 2000})
    assert check(head).json["labels"] == [f"size:{label}"]


def test_a_move_concerns_both_places_whatever_the_files_name(upstream, check):
    result = check(upstream.commit({"src/demo.py": None, "docs/:a\tb\nü.py": SOURCE}))
    assert result.json["labels"] == ["size:XS", "comp:core", "comp:docs"]
    assert result.json["reviewers"] == ["dora", "olga", "otto"]


def test_a_pull_request_cannot_change_its_own_terms(upstream, check):
    terms = {
        "pyproject.toml": "",
        "signers.txt": "mallory\n",
        ".github/CODEOWNERS": "* @friend\n",
        ".github/PULL_REQUEST_TEMPLATE.md": None,
    }
    result = check(upstream.commit({**FIX, **terms}), author="mallory", body=TEMPLATE)
    assert (result.status, result.rules) == (1, {"cla", "description"})
    assert result.json["reviewers"] == ["ADA", "olga", "otto"]


def test_the_working_tree_has_no_say_and_none_of_it_runs(upstream, check, tmp_path):
    hostile = {
        "pyproject.toml": "[not toml",
        ".gitattributes": "* -diff\n",
        "src/demo.py": f"open({str(tmp_path / 'ran')!r}, 'w')\n" * 60,
    }
    head, clone = upstream.commit(hostile), tmp_path / "clone"
    git(tmp_path, "clone", "-q", "--branch", "topic", upstream.root, clone)
    result = check("HEAD", "origin/main", cwd=clone / "src")
    assert result.json == check(head).json
    assert result.json["labels"] == ["size:M", "comp:core"]
    assert not (tmp_path / "ran").exists()


def test_the_bases_newer_commits_give_the_terms_but_are_not_part_of_the_change(upstream, check):
    signed = {"signers.txt": b"\xef\xbb\xbfBOB\r\n", "docs/new.md": "text\n" * 99}
    base = upstream.commit(signed, by="Olga")
    head = upstream.commit(FIX, by="Bob")
    merged = upstream.commit(signed, head, by="Olga", merge=base)
    for tip in (head, merged):
        result = check(tip, base, author="bob")
        assert (result.status, result.json["labels"]) == (0, ["size:XS", "comp:core"])


def test_only_the_first_codeowners_file_counts(upstream, check):
    files = {".github/CODEOWNERS": None, "CODEOWNERS": "* @root\n!x @y", "docs/CODEOWNERS": "* @d"}
    base = upstream.commit(files)
    result = check(upstream.commit(FIX, base), base)
    assert result.json["reviewers"] == ["root"]
    assert "line 2 of CODEOWNERS" in result.json["not_checked"][0]["reason"]


def test_sign_offs_are_read_from_each_commit(upstream, check):
    base = upstream.commit({"pyproject.toml": 'tool.wheelgate.review.cla = "dco"'})
    first = upstream.commit(FIX, base, message="Fix\n\nSigned-off-by: Ada <ada@example.org>\n")
    second = upstream.commit({}, first, message="")
    assert check(first, base).status == 0
    [finding] = check(second, base).json["findings"]
    assert second[:10] in finding["message"]


@pytest.mark.parametrize(
    ("files", "status", "message"),
    [
        ({"signers.txt": None}, 1, "signers.txt, which is not a file in the base"),
        ({"signers.txt": "ada".encode("utf-16")}, 2, "signers.txt of the base holds NUL bytes"),
        ({"pyproject.toml": "[oops"}, 2, "pyproject.toml of the base is not valid TOML"),
        ({"pyproject.toml": "tool.wheelgate.review.cal = 'x'"}, 2, "unknown setting review.cal"),
    ],
)
def test_a_fault_in_the_base_is_named(upstream, check, files, status, message):
    base = upstream.commit(files)
    result = check(upstream.commit(FIX, base), base)
    assert result.status == status
    assert message in result.json["findings"][0]["message"]


def test_what_was_not_given_is_listed_as_not_checked(upstream):
    base = upstream.commit({"pyproject.toml": None})
    refs = ["--base", base, "--head", upstream.commit(FIX, base)]
    result = wheelgate("pr", "check", *refs, "--author", "x", "--format", "json", cwd=upstream.root)
    assert result.status == 0
    assert {each["rule"] for each in result.json["not_checked"]} == {"cla", "description"}


def test_wrong_usage_is_named(upstream, check):
    assert "nowhere names no commit" in check("main", base="nowhere").stderr
    assert "--author is empty" in check("main", author=" ").stderr
    assert "is over 1M" in check("main", body="x" * (1 << 21)).stderr
    assert "shares no commit" in check(upstream.commit(FIX, parent="", ref="refs/heads/x")).stderr
