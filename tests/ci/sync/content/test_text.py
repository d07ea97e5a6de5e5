# SPDX-License-Identifier: Apache-2.0
"""What is done to text, without any repository."""

from pathlib import Path

import pytest

from support.sync import SETTINGS
from wheelgate.git.objects import SYMLINK, Commit
from wheelgate_ci.sync import config
from wheelgate_ci.sync.content import blocks, leaks, trailers
from wheelgate_ci.sync.importing.lift import Lifter

CONFIG = config.parse({**SETTINGS, "forbid": [r"\bcorp\.example\b", "^Zürich$"]}, Path())
ID = "ab" * 20


@pytest.mark.parametrize("end", [b"\n", b"\r\n", b"\r"])
@pytest.mark.parametrize(
    "block",
    [
        b"x # BEGIN-INTERNAL|secret|END-INTERNAL y",
        b"BEGIN-INTERNAL secret END-INTERNAL",
        b"BEGIN-INTERNAL|BEGIN-INTERNAL|END-INTERNAL|secret|END-INTERNAL",
        b"BEGIN-INTERNAL|END-INTERNAL BEGIN-INTERNAL|secret|END-INTERNAL",
    ],
)
def test_a_block_goes_with_its_marker_lines(block, end):
    assert blocks.strip((b"a|%s|b" % block).replace(b"|", end)) == b"a" + end + b"b"


@pytest.mark.parametrize(
    "text",
    [
        b"a\nBEGIN-INTERNAL\nsecret",
        b"BEGIN_INTERNAL\nEND-INTERNAL",
        b"a\nBEGIN-INTERNAL\nBEGIN-INTERNAL\nEND-INTERNAL\n",
    ],
)
def test_an_unbalanced_block_names_its_line(text):
    with pytest.raises(blocks.UnbalancedBlock, match="line 2"):
        blocks.strip(text)


@pytest.mark.parametrize(
    "data",
    [
        *("see corp.example".encode(name) for name in ("utf-16-le", "utf-16-be", "utf-32")),
        *("Zürich\r\nb".encode(name) for name in ("utf-8", "utf-8-sig", "cp1252", "utf-16")),
        b"\x89PNG\0\xffname\0corp.example\0",
        b"\x7f" + "corp.example".encode("utf-16-le"),
        b"name\0\0\0" + "corp.example".encode("utf-16-le") + b"\0\0" + "next".encode("utf-16-le"),
    ],
)
def test_forbidden_text_is_found_in_any_encoding(data):
    assert [leak.rule for leak in leaks.in_file(CONFIG, "f", "100644", data)] == ["forbidden-text"]


@pytest.mark.parametrize(
    ("target", "rules"),
    [
        (b"../b", []),
        (b"/usr/bin/env", []),
        (b"../../payroll", ["outside-link"]),
        (b"/net/corp.example/share", ["forbidden-text"]),
    ],
)
def test_a_links_target_is_judged(target, rules):
    assert [leak.rule for leak in leaks.in_file(CONFIG, "a/link", SYMLINK, target)] == rules


@pytest.mark.parametrize("path", ["OWNERS", "a\nb/OWNERS", "internal/a/b", "internal/a\nb"])
def test_excluded_paths(path):
    assert CONFIG.exclude.covers(path)
    assert not CONFIG.exclude.covers(f"x{path}x")


@pytest.mark.parametrize(
    ("public", "internal"),
    [
        (b"from demo.a import demo", b"from corp.third_party.demo.a import corp.third_party.demo"),
        (b"demonstrate(my_demo)", b"demonstrate(my_demo)"),
        (b"demo_tools.run()", b"corp.third_party.demo_tools.run()"),
    ],
)
def test_a_replacement_is_reversed_in_whole_words_and_words_the_file_has(public, internal):
    block = b"BEGIN-INTERNAL corp.third_party.demo_tools END-INTERNAL"
    lifter = Lifter(None, block, CONFIG.replace, CONFIG.replace)
    assert lifter.lift(public) == block + b"\n" + internal


def test_a_commit_is_read_in_its_encoding_and_without_its_signature():
    commit = Commit.parse(
        ID,
        b"tree %s\nauthor Zo\xeb<z@example.org> 5 +0100\ncommitter broken\nencoding ISO-8859-1\n"
        b"gpgsig x\n parent y\n \n z\n\nCaf\xe9\n" % ID.encode(),
    )
    assert bytes(commit.author).decode() == "Zoë <z@example.org> 5 +0100"
    assert (commit.parents, commit.subject) == ((), "Café")


@pytest.mark.parametrize(
    "stored",
    [
        f"Fix\n\nGitOrigin-Ref: refs/pull/7/head\nGitOrigin-RevId: {ID}\n",
        f"Fix\r\n\r\nGitOrigin-RevId: {ID}\r\nGitOrigin-Ref: refs/pull/7/head\r\nChange-Id: I1\r\n",
        f"Squash\n\n    gitorigin-ref: refs/pull/7/head\n    gitorigin-revid: {ID.upper()}",
    ],
)
def test_stored_trailers_keep_their_meaning(stored):
    assert trailers.imported(stored.encode()) == ("refs/pull/7/head", ID)
    assert b"origin" not in trailers.without_origin(stored.encode()).lower()


def test_a_trailer_with_a_ref_that_git_would_misread_is_no_import():
    assert not trailers.imported(f"GitOrigin-Ref: a:refs/b\nGitOrigin-RevId: {ID}".encode())
