# SPDX-License-Identifier: Apache-2.0
import pytest

from wheelgate_ci.review.codeowners import CodeOwners, distinct


@pytest.mark.parametrize(
    ("pattern", "matched", "unmatched"),
    [
        ("*", ["a", "a/b/c", ".hidden", "line\nbreak"], []),
        ("**", ["a", "a/b"], []),
        ("/*", ["a"], ["a/b"]),
        ("*.js", ["a.js", "web/a.js"], ["a.jsx", "a.JS", "ajs"]),
        ("/build/logs/", ["build/logs/a", "build/logs/x/a"], ["x/build/logs/a", "build/logs"]),
        ("docs/*", ["docs/a.md"], ["docs/guide/a.md", "x/docs/a.md"]),
        ("apps/", ["apps/a", "x/apps/y/a"], ["apps", "myapps/a"]),
        ("/apps/web", ["apps/web", "apps/web/a"], ["apps/website", "x/apps/web"]),
        ("**/logs", ["logs/a", "x/y/logs/a", "x/logs"], ["blogs/a"]),
        ("a/**/z.py", ["a/z.py", "a/b/c/z.py"], ["a/bz.py"]),
        ("src/**", ["src/a", "src/a/b"], ["src", "x/src/a"]),
        ("src/*/", ["src/a/b", "src/a/b/c"], ["src/a"]),
        ("v?.txt", ["v1.txt"], ["v10.txt", "v/.txt"]),
        ("/pages/[id].js", ["pages/[id].js"], ["pages/i.js"]),
        (r"/my\ notes/", ["my notes/a"], ["my/a"]),
        ("/c#/", ["c#/a"], ["c/a"]),
    ],
)
def test_patterns_match_as_on_github(pattern, matched, unmatched):
    owners = CodeOwners.parse(f"{pattern} @olga")
    assert [path for path in [*matched, *unmatched] if owners.of(path)] == matched


def test_the_last_matching_line_wins_even_without_owners():
    owners = CodeOwners.parse("* @all\n/apps/ @app @acme/web dev@example.org\n/apps/free\n")
    assert owners.of("README") == ("all",)
    assert owners.of("apps/a") == ("app", "acme/web", "dev@example.org")
    assert owners.of("apps/free/a") == ()


def test_comments_blank_lines_tabs_and_crlf_change_nothing():
    owners = CodeOwners.parse("# who\r\n\r\n  *.py\t@olga  # not @otto\r\n")
    assert (owners.of("a.py"), owners.invalid_lines) == (("olga",), ())


def test_invalid_lines_are_skipped_and_counted():
    owners = CodeOwners.parse("* @all\n!a.py @olga\na.py otto\na.py @olga, @otto\n")
    assert (owners.of("a.py"), owners.invalid_lines) == (("all",), (2, 3, 4))


def test_owners_are_told_apart_in_any_letter_case():
    assert distinct(["Otto", "olga", "OTTO", "Ada"], but=["aDA"]) == ["olga", "Otto"]


@pytest.mark.parametrize(
    ("pattern", "matched", "unmatched"),
    [
        (".*", ["a", "a/b", "line\nbreak"], []),
        (r".*\\.go", ["a.go", "x/a.go"], ["ago", "a.gold"]),
        (
            r"docs/(aws|gcp)/[^/]*\\.(md|txt)",
            ["docs/gcp/a.md"],
            ["docs/gcp/x/a.md", "x/docs/aws/a.md"],
        ),
        ("!web/.*", ["a.py"], ["web/a.js"]),
        ("/web/.*", ["web/a.js"], ["x/web/a.js"]),
        ("(?i)readme.*", ["README.md"], ["docs/README.md"]),
        (r"my\ notes/c\#", ["my notes/c#"], ["my"]),
        ("*.py", ["src/a.py"], ["a.js"]),
        ("/src/", ["src/a/b"], ["x/src/a"]),
    ],
)
def test_patterns_match_as_on_gitea(pattern, matched, unmatched):
    owners = CodeOwners.parse(f"{pattern}\t@olga # a comment\r\n", "gitea")
    assert [path for path in [*matched, *unmatched] if owners.of(path)] == matched


def test_on_gitea_every_matching_line_adds_its_owners():
    owners = CodeOwners.parse(
        ".* @olga\nsrc/.* otto @acme/core\n( @x\nsrc/a\n[[:alpha:]] @x", "gitea"
    )
    assert sorted(owners.of("src/a")) == ["acme/core", "olga", "otto"]
    assert owners.invalid_lines == (3, 4, 5)
