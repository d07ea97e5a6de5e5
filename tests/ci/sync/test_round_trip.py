# SPDX-License-Identifier: Apache-2.0
"""Exporting an imported change gives the contributor's tree, and the blocks stay inside."""

import random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from support.repos import git
from support.sync import BLOCK, SETTINGS
from wheelgate.git.writing import WritableStore
from wheelgate_ci.sync import config
from wheelgate_ci.sync.content import blocks, scrub
from wheelgate_ci.sync.importing.lift import BlockInTheWay, Lifter

pytestmark = pytest.mark.slow

WORDS = ["import demo", "demo.run()", "demonstrate()", "x = 1", "", "    pass", "é"]
NAMES = ["a.py", "pkg/b.py", "pkg/deep/c d.txt", "é.py", "data.bin"]


def random_lines(chance):
    return [
        chance.choice(WORDS) + chance.choice(["\n", "\r\n"]) for _ in range(chance.randrange(4))
    ]


def random_edit(chance, fork, name):
    path = fork / name
    path.parent.mkdir(parents=True, exist_ok=True)
    action = chance.choice(["edit", "edit", "edit", "chmod", "link", "binary", "delete", "rename"])
    if path.is_symlink() or not path.exists():
        path.unlink(missing_ok=True)
        path.write_text("".join(random_lines(chance)) + "last demo", "utf-8")
    elif action == "edit" or name == "core.py":
        lines = path.read_bytes().splitlines(keepends=True)
        at = chance.randrange(len(lines) + 1)
        lines[at : at + chance.randrange(2)] = [line.encode() for line in random_lines(chance)]
        path.write_bytes(b"".join(lines))
    elif action == "chmod":
        path.chmod(path.stat().st_mode ^ 0o111)
    elif action == "binary":
        path.write_bytes(b"\0demo" + chance.randbytes(20))
    elif action == "rename":
        path.rename(fork / chance.choice(NAMES).replace("/", "-"))
    else:
        path.unlink()
        if action == "link":
            path.symlink_to("demo.py")


@pytest.mark.parametrize("seed", range(2))
def test_exporting_an_imported_change_gives_the_contributors_tree(world, seed):
    chance = random.Random(seed)
    for number in range(1, 4):
        world.branch_off()
        for name in ["core.py", *chance.choices(NAMES, k=8)]:
            random_edit(chance, world.fork, name)
        head = world.contribute({}, ref=f"refs/pull/{number}/head")
        world.pull(number)
        world.export()
        assert world.has_tree_of(head)
        assert git(world.public, "rev-parse", "main^2") == head
        assert BLOCK in world.kept("core.py")


def texts(words):
    line = st.tuples(st.sampled_from(words), st.sampled_from(["\n", "\r\n", "\r"])).map("".join)
    return st.lists(line, max_size=8).map(lambda lines: "".join(lines).encode())


@settings(max_examples=80)
@given(texts([*WORDS[:4], "import corp.third_party.demo", BLOCK.strip()]), texts(WORDS[:4]))
def test_any_text_lifts_to_a_file_that_shows_it_or_conflicts(exported_once, internal, public):
    settings = config.parse(SETTINGS, exported_once.root)
    rules = settings.replace
    try:
        lifted = Lifter(WritableStore(exported_once.public), internal, rules, rules).lift(public)
    except BlockInTheWay:
        assert blocks.has_marker(internal)
    else:
        assert scrub.file(settings, "a.py", "100644", lifted) == public
        assert lifted.count(b"HOST") == internal.count(b"HOST")
