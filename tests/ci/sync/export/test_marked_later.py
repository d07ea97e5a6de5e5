# SPDX-License-Identifier: Apache-2.0
"""What a later waiting commit keeps internal does not leave in an earlier one."""

import pytest

from support.sync import NOTES

pytestmark = pytest.mark.slow

LINE = "HOST = 'bluebird'\n"
PLAN = "Buy bluebird\nin the spring\n"


def block(text):
    return f"# BEGIN-INTERNAL\n{text}# END-INTERNAL\n"


HISTORIES = {
    "wrapped": [{"notes.txt": NOTES + LINE}, {"notes.txt": NOTES + block(f"    {LINE}")}],
    "edited-as-wrapped": [{"a": f"a\n{LINE}"}, {"a": "a\n" + block("HOSTS = ['bluebird2']\n")}],
    "reworded": [{"a": "a\nask bluebird\n"}, {"a": "a\n" + block("Those at bluebird know.\n")}],
    "wrapped-then-deleted": [{"a": f"a\n{LINE}"}, {"a": "a\n" + block(LINE)}, {"a": None}],
    "to-another-files-block": [{"a": f"a\n{LINE}"}, {"a": "a\n", "b": "b\n" + block(LINE)}],
    "line-moved": [{"a": "a\nbluebird\n"}, {"a": "a\n", "internal/plan.txt": "x\nbluebird\n"}],
    "binary-moved": [{"a": b"\0bluebird"}, {"a": None, "internal/b": b"\0bluebird"}],
    "rewritten-as-moved": [{"a": PLAN}, {"a": None, "internal/a": "Other words\n"}],
    "moved-out-of-the-project": [{"a": PLAN}, {"a": None, "../../payroll/b": PLAN}],
    "copied-out-and-deleted": [{"internal/a": PLAN + "x\n"}, {"a": PLAN}, {"a": None}],
    "name-alone": [{"bluebird.txt": ""}, {"bluebird.txt": None, "internal/bluebird.txt": ""}],
}


@pytest.mark.parametrize("history", HISTORIES.values(), ids=HISTORIES)
def test_the_export_stops_and_names_squash(world, history):
    for files in history:
        world.develop(files)
    assert "--squash" in world.refuse("marked-later", "export")


def test_squash_leaves_it_out(world):
    for files in HISTORIES["wrapped"]:
        world.develop({**files, "a.txt": "a"})
    world.export("--squash", "Add a")
    assert b"bluebird" not in world.public_history()


def test_what_is_public_anyway_or_shared_by_chance_stops_nothing(world):
    world.develop({"internal/tool.py": "import sys\n", "a.py": "import sys\nx = 1\n"})
    world.develop({"a.py": "x = 1\nnote 3\n", "notes.txt": NOTES + "more\n"})
    world.develop({"a.py": "x = 1\n" + block("note 3\n"), "notes.txt": "more\n" + block(NOTES)})
    world.develop({"docs/guide.md": None, "internal/guide.md": "A guide\n"})
    assert len(world.export()) == 4
