# SPDX-License-Identifier: Apache-2.0
"""`wheelgate release notes`."""

import re
from dataclasses import replace

import pytest
from docutils.core import publish_doctree

from support.cli import wheelgate
from support.repos import commit, git
from wheelgate.git.objects import EMPTY_TREE, Commit, Signature
from wheelgate.git.runner import Git
from wheelgate.releasing import history, notes
from wheelgate.releasing.markup import MARKDOWN, REST, Entry

pytestmark = pytest.mark.slow


def change(subject, body="", author=("Ada", "ada@example.org")):
    by = Signature("{} <{}>".format(*author).encode())
    return Commit("abc1234" + "0" * 33, EMPTY_TREE, (), by, by, f"{subject}\n\n{body}".encode())


def release_notes(root, *options):
    result = wheelgate("release", "notes", *options, cwd=root)
    assert result.status == 0, result.output
    return re.sub(r" \([0-9a-f]{7,}\)", "", result.stdout)


@pytest.mark.parametrize(
    ("subject", "body", "section", "text"),
    [
        ("feat: add x", "", "Features", "add x"),
        ("Fix(core): mend x", "", "Fixes", "**core:** mend x"),
        ("feat!: drop x", "", "Breaking Changes", "drop x"),
        ("refactor(api)!: drop x", "", "Breaking Changes", "refactor(api)!: drop x"),
        ("Drop x", "BREAKING-CHANGE: yes", "Breaking Changes", "Drop x"),
        ("fix: mend x", "Breaking-Change: no", "Fixes", "mend x"),
        ("Add x", "Why.\r\n\r\nChangelog: added\r\n", "Features", "Add x"),
        ("Mend x", "Fixes: #12", "Fixes", "Mend x"),
        ("parser: speed up", "", "Changes", "parser: speed up"),
        ("", "", "Changes", "(no message)"),
    ],
)
def test_a_commit_is_filed_by_its_prefix_or_trailer(tmp_path, subject, body, section, text):
    collected = notes.collect(Git(tmp_path), [change(subject, body)])
    assert collected.markdown().startswith(f"### {section}\n\n- {text} (abc1234)\n\n### Thanks")


@pytest.mark.parametrize(
    ("subject", "markdown"),
    [
        ("Mend load_file for #12", "Mend load_file for #12"),
        ("Keep `a[*b] <c>` as it is", "Keep `a[*b] <c>` as it is"),
        ("<img src=x> [a](b) *c*", r"&lt;img src=x> \[a\](b) \*c\*"),
        ("Move __init__, thanks @org/team", r"Move \_\_init\_\_, thanks `@org/team`"),
        ("# Big \x1b[31m", r"\# Big \\x1b\[31m"),
    ],
)
def test_a_subject_stays_text(subject, markdown):
    assert MARKDOWN.escape(subject) == markdown


@pytest.mark.parametrize(
    "subject",
    ["Pass *args to name_ and |x|", ".. raw:: html", "1. Mend `a", "--flag  added", "Ends in::"],
)
def test_a_subject_stays_text_in_rest(subject):
    (item,) = REST.item(Entry(subject, "abc"))
    tree = publish_doctree(item, settings_overrides={"halt_level": 2})
    assert [node.tagname for node in tree[0][0].findall()] == ["list_item", "paragraph", "#text"]
    assert tree.astext() == f"{subject} (abc)"


@pytest.mark.parametrize(
    ("subject", "body", "expected"),
    [
        (
            "Rework x (#7)",
            "* feat: add y\r\n\r\n* tidy\r\n\r\n* fix: drop z\r\n\r\nBREAKING CHANGE: use y",
            {
                "Breaking Changes": ["drop z"],
                "Features": ["add y"],
                "Other Changes": ["Rework x (#7)"],
            },
        ),
        ("add y (#7)", "* feat: add y\n\n* chore: tidy", {"Features": ["add y (#7)"]}),
        (
            "Squashed commit of the following:",
            "commit 1234567\nAuthor: A\nDate: d\n\n    Drop z\n\n    BREAKING CHANGE: use y\n\n"
            "commit 89abcde\nAuthor: A\nDate: d\n\n    Tidy\n",
            {"Breaking Changes": ["Drop z"], "Other Changes": ["Tidy"]},
        ),
    ],
)
def test_the_body_of_a_squash_commit_counts(tmp_path, subject, body, expected):
    sections = notes.collect(Git(tmp_path), [change(subject, body)]).sections
    assert {name: [e.text for e in entries] for name, entries in sections.items()} == expected


def test_a_merge_that_repeats_its_commits_subject_is_listed_once(tmp_path):
    merge = replace(change("Add x (#7)"), parents=("a", "b"))
    sections = notes.collect(Git(tmp_path), [change("Add x"), merge]).sections
    assert [entry.text for entry in sections["Changes"]] == ["Add x (#7)"]


def test_notes_are_cut_to_githubs_limit_from_the_least_important_end():
    other = [Entry("é" * 50, "abc1234")] * 3000
    sections = {notes.BREAKING: [Entry("drop x", "abc1234")], notes.OTHER: other}
    text = notes.Notes(sections, ["Ada"]).markdown()
    assert 124_000 < len(text.encode()) <= 125_000
    assert "- drop x" in text
    assert f"{3000 - text.count('- é')} more changes" in text


def test_a_final_release_covers_its_candidates_and_a_candidate_only_itself(tmp_path):
    for subject, tag in [("Begin", "1.0"), ("One", "2.0rc1"), ("Two", "2.0rc2")]:
        commit(tmp_path, {}, subject)
        commit(tmp_path, {}, f"Release {tag}")
        git(tmp_path, "tag", tag)
    assert re.findall("- (.*)", release_notes(tmp_path, "--current")) == ["Two"]
    assert (
        wheelgate("release", "notes", "--format=json", cwd=tmp_path).json["next_version"] == "2.0"
    )
    git(tmp_path, "tag", "2.0")
    assert re.findall("- (.*)", release_notes(tmp_path, "--current")) == ["One", "Two"]


@pytest.mark.parametrize(
    ("last", "subject", "code", "suggested"),
    [
        ("1.2.3", "Mend f", "def f(a): return 1", "1.2.4"),
        ("1.2", "feat: speed up f", "def f(a): pass", "1.3"),
        ("1.2.3", "Add g", "def f(a): pass\ndef g(): pass", "1.3.0"),
        ("1.2.3", "fix: tidy", "def f(): pass", "2.0.0"),
        ("0.2.3", "feat!: change all", "def f(a): pass", "0.3.0"),
    ],
)
def test_the_next_version_follows_the_commits_and_the_api(tmp_path, last, subject, code, suggested):
    commit(tmp_path, {"src/demo/__init__.py": "def f(a): pass", "tests/__init__.py": "gone = 1"})
    git(tmp_path, "tag", f"v{last}")
    commit(tmp_path, {"src/demo/__init__.py": code, "tests/__init__.py": ""}, subject)
    result = wheelgate("release", "notes", "--format=json", cwd=tmp_path)
    assert result.json["next_version"] == suggested


def test_notes_since_the_last_tag(tmp_path):
    mailmap = "\ufeffAda Lovelace <ada@example.org> <old@example.org>\r\n"
    commit(
        tmp_path, {".mailmap": mailmap}, "feat: released already", "--author=Old <o@example.org>"
    )
    git(tmp_path, "tag", "v1.0")
    git(tmp_path, "switch", "-qc", "topic")
    body = "BREAKING CHANGE: call y\ninstead\nCo-authored-by: ada <OLD@example.org>"
    commit(tmp_path, {}, f"feat: drop x\n\n{body}", "--author=Zoë <z@example.org>")
    commit(
        tmp_path,
        {},
        "Tidy up\n\nco-authored-by: bob <b@example.org>",
        "--author=a <old@example.org>",
    )
    git(tmp_path, "switch", "-q", "main")
    git(tmp_path, "merge", "-q", "--no-ff", "topic", "-m", "Merge branch 'topic'")
    git(tmp_path, "tag", "deployed")
    commit(tmp_path, {}, "fix: bump y", "--author=dependabot[bot] <d@example.org>")
    assert release_notes(tmp_path) == (
        "### Breaking Changes\n\n- drop x\n  - call y instead\n\n### Fixes\n\n- bump y\n\n"
        "### Other Changes\n\n- Tidy up\n\n"
        "### Thanks to our Contributors\n\nAda Lovelace, bob, Zoë\n"
    )
    assert "drop x" not in release_notes(tmp_path, "--since", "deployed")


def test_each_person_is_thanked_once_and_no_bot(tmp_path):
    authors = [
        ("Ada", "ada@example.org"),
        ("A. L.", "home@example.org"),
        ("ada", "HOME@example.org"),
        ("Talbot", "noreply@example.org"),
        ("Uma", "noreply@example.org"),
        ("Renovate Bot", "renovate@example.org"),
        ("github-actions", "ci@example.org"),
        ("Deployer", "deploy@ci.example.org"),
    ]
    commits = [change("x", author=author) for author in authors]
    assert history.contributors(Git(tmp_path), commits, ["*@ci.example.org"]) == [
        "Ada",
        "Talbot",
        "Uma",
    ]


def test_a_first_release_has_every_commit_and_a_tagged_one_its_own(tmp_path):
    commit(tmp_path, {}, "Begin")
    assert "- Begin\n" in release_notes(tmp_path)
    git(tmp_path, "tag", "0.9")
    commit(tmp_path, {}, "Go on")
    commit(tmp_path, {}, "Release 1.0")
    git(tmp_path, "tag", "v1.0")
    assert release_notes(tmp_path) == "No changes.\n"
    release_notes(tmp_path, "--current", "--output", "notes.md")
    assert re.findall(r"- (.*) \(", (tmp_path / "notes.md").read_text()) == ["Go on"]


def test_a_project_in_a_larger_repository_gets_its_own_commits_and_tags(tmp_path):
    settings = '[tool.wheelgate.release]\ntag = "demo/{version}"\n'
    commit(tmp_path, {"demo/pyproject.toml": settings}, "Begin")
    git(tmp_path, "tag", "demo/1.0")
    commit(tmp_path, {"demo/a.py": ""}, "Ours")
    commit(tmp_path, {"other/a.py": ""}, "Theirs")
    git(tmp_path, "tag", "v5.0")
    assert re.findall("- (.*)", release_notes(tmp_path / "demo")) == ["Ours"]


@pytest.mark.parametrize(("depth", "status"), [(1, 1), (2, 0)])
def test_a_shallow_clone_serves_only_if_it_reaches_the_tag(tmp_path, depth, status):
    origin = tmp_path / "origin"
    for subject in ("One", "Two", "Three"):
        commit(origin, {}, subject)
    git(origin, "tag", "v1.0", "HEAD~")
    git(tmp_path, "clone", "-q", f"--depth={depth}", origin.as_uri(), "clone")
    result = wheelgate("release", "notes", cwd=tmp_path / "clone")
    assert result.status == status
    assert ("too shallow" if status else "Three") in result.output


def test_outside_a_repository_or_since_an_unknown_tag_is_wrong_usage(tmp_path):
    assert wheelgate("release", "notes", cwd=tmp_path).status == 2
    commit(tmp_path, {})
    assert wheelgate("release", "notes", "--since", "v9", cwd=tmp_path).status == 2
