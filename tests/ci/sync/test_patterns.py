# SPDX-License-Identifier: Apache-2.0
"""`exclude` means what .gitignore means."""

import random

import pytest

from support.repos import git, write
from support.sync import output
from wheelgate.git.objects import SUBMODULE
from wheelgate_ci.sync.patterns import PathPattern, PathPatterns

FOLDERS = ["a", "b", "é"]
FILES = ["ab", "a.md", "B", "a b", "1", "[a]", "a\nb"]
GLOBS = [
    *["a", "b", "é", "ab", "a.md", "*", "**", "***", "*.md", "a*", "*b", "?", "??", "a?b", "a**b"],
    *[
        "[ab]",
        "[!a]",
        "[^a]*",
        "[a-b]*",
        "[]a]",
        "a[!x]b",
        "[[:digit:][:upper:]]",
        r"\[a]",
        r"a\ b",
    ],
]


def random_pattern(chance):
    glob = "/".join(
        chance.choices([*GLOBS, *FOLDERS * 4, *["**"] * 3], k=chance.choice([1, 1, 2, 3]))
    )
    return (
        chance.choice(["", "", "!"])
        + chance.choice(["", "", "/"])
        + glob
        + chance.choice(["", "", "/"])
    )


@pytest.mark.slow
def test_git_ignores_the_same_paths(tmp_path):
    chance, ours, asked = random.Random(0), set(), []
    git(tmp_path, "init", "-q")
    # Each case has a folder with a .gitignore of its own, so that one run of git answers them all.
    for case in range(250):
        lines = [random_pattern(chance) for _ in range(chance.randint(1, 5))]
        write(tmp_path, {f"{case}/.gitignore": "\n".join(lines)})
        patterns = PathPatterns(lines)
        for number in range(20):
            folders = chance.choices(FOLDERS, k=chance.randrange(4))
            # To git, a submodule is a folder, and it looks on the disk to see what a path is.
            is_submodule = number == 0
            path = "/".join([*folders, chance.choice(FOLDERS if is_submodule else FILES)])
            if is_submodule:
                (tmp_path / str(case) / path).mkdir(parents=True)
            asked.append(f"{case}/{path}")
            if patterns.covers(path, SUBMODULE if is_submodule else "100644"):
                ours.add(asked[-1])
    options = ["-c", "core.ignoreCase=false", "check-ignore", "-z", "--stdin"]
    ignored = output(tmp_path, *options, stdin="\0".join(asked).encode())
    assert ours == set(ignored.decode().split("\0")[:-1])
    assert 0.1 < len(ours) / len(set(asked)) < 0.9


def test_nothing_reaches_into_an_excluded_folder():
    patterns = PathPatterns(["internal/", "*.md", "!README.md"])
    assert patterns.covers("internal/README.md")
    assert not patterns.covers("docs/README.md")


def test_a_folders_pattern_covers_a_submodule_and_no_file():
    assert PathPatterns(["vendor/"]).covers("vendor", SUBMODULE)
    assert not PathPatterns(["vendor/"]).covers("vendor", "100644")


def test_a_selection_can_leave_out_part_of_a_folder():
    patterns = PathPatterns(["src/", "!src/data/"])
    assert [patterns.selects(path) for path in ("src/a", "src/data/a", "a")] == [True, False, False]


@pytest.mark.parametrize("text", ["a[b", "a//b", "[[:word:]]", "/", "[]", "a\\"])
def test_a_pattern_that_git_would_pass_over_is_an_error(text):
    with pytest.raises(ValueError, match=r"it has|no class"):
        PathPattern(text)
