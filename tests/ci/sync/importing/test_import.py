# SPDX-License-Identifier: Apache-2.0
import shutil

import pytest

from support.repos import commit, git
from support.sync import BLOCK, CORE, FOLDER, NOTES, PUBLIC_CORE, output

pytestmark = pytest.mark.slow

REVIEW = ("--review-branch", "review/7")


def notes(**lines):
    """`notes(n3="x")` has x in place of the third note."""
    text = NOTES
    for name, line in lines.items():
        text = text.replace(f"note {name[1:]}", line)
    return {"notes.txt": text}


def test_a_pull_request_goes_in_beside_newer_work_and_comes_back_merged(world):
    theirs = PUBLIC_CORE.replace("one = 1", "one = demo.util.one()")
    head = world.contribute({"core.py": theirs, "new.py": "import demo\n"}, "Use util")
    world.develop({"core.py": CORE.replace("six = 6", "six = 66")})
    imported = world.pull()
    merged = CORE.replace("one = 1", "one = corp.third_party.demo.util.one()").replace("6", "66")
    assert world.kept("core.py") == merged
    assert world.kept("new.py") == "import corp.third_party.demo\n"
    assert git(world.internal, "log", "-1", "--format=%H %an%n%B") == (
        f"{imported['internal']} Connie\nUse util\n\n"
        f"GitOrigin-Ref: refs/pull/7/head\nGitOrigin-RevId: {head}"
    )
    world.forget()
    assert world.pull() is None
    assert [each["merges"] for each in world.export()] == [[], [head]]
    assert git(world.public, "rev-parse", "main^2") == head
    assert world.shown("core.py") == theirs.replace("6", "66")
    assert world.public_log("%an")[0] == "Connie"
    assert world.pull() is None


def test_whoever_began_is_the_author_and_the_others_are_credited(world):
    world.contribute({"a.txt": "a"}, "Add a")
    world.contribute({"a.txt": "b"}, "Polish", "--author=Mia <mia@example.org>")
    world.pull()
    form = "--format=%an: %s: %(trailers:key=Co-authored-by,valueonly)"
    assert git(world.internal, "log", "-1", form) == "Connie: Add a: Mia <mia@example.org>"


def test_a_contributors_trailer_never_makes_an_internal_commit_a_parent(world):
    secret = world.develop({"../../payroll/bonus.txt": "bonus"})
    forged = f"GitOrigin-Ref: refs/pull/7/head\nGitOrigin-RevId: {secret}"
    head = world.contribute({"a.txt": "a"}, f"Cherry-pick\n\n{forged}\n  {forged.lower()}")
    world.pull()
    assert secret not in git(world.internal, "log", "-1", "--format=%B")
    world.develop({"b.txt": "b"}, f"Copied from elsewhere\n\n{forged.replace('7', '8')}")
    assert [each["merges"] for each in world.export()] == [[head], []]
    world.develop({"c.txt": "c"})
    assert len(world.export()) == 1
    assert b"payroll" not in output(world.public, "cat-file", "--batch-all-objects", "--batch")


def test_an_amended_pull_request_is_exported_once_without_what_it_dropped(world):
    first = world.contribute({"key.txt": "hunter2", **notes(n1="hunter2")})
    world.pull()
    world.develop(notes(n1="hunter2", n9="inside"), "Work in between")
    second = world.contribute({"key.txt": None, **notes(n1="fixed")}, "Amended", "--amend")
    world.pull()
    world.export()
    assert world.public_log("%s") == ["Amended", "Work in between", "Add the demo"]
    assert world.shown("notes.txt", "main^") == notes(n9="inside")["notes.txt"]
    assert world.shown("notes.txt") == notes(n1="fixed", n9="inside")["notes.txt"]
    assert (world.is_merged(first), world.is_merged(second)) == (False, True)
    assert b"hunter2" not in world.public_history()


def test_interleaved_updates_of_two_pull_requests_lose_and_leak_nothing(world):
    eight = "refs/pull/8/head"
    world.contribute({"docs/guide.md": None, "key.txt": "hunter2"})
    world.pull()
    world.branch_off()
    world.contribute(notes(n1="hunter3"), ref=eight)
    world.pull(8)
    world.develop({"docs/guide.md/index.md": "a folder now"})
    world.branch_off()
    seventh = world.contribute({"docs/guide.md": None})
    world.pull()
    world.branch_off()
    eighth = world.contribute(notes(n1="fine"), ref=eight)
    world.pull(8)
    assert [each["merges"] for each in world.export()] == [[], [seventh], [eighth]]
    assert world.public_files() == ["core.py", "docs/guide.md/index.md", "notes.txt"]
    assert b"hunter" not in world.public_history()


def test_a_head_that_was_replaced_is_no_parent_but_one_that_was_added_to_is(world):
    kept = world.contribute({"a.txt": "a"}, ref="refs/pull/8/head")
    world.pull(8)
    world.contribute({"a.txt": "more"}, ref="refs/pull/8/head")
    world.branch_off()
    world.contribute({"b.txt": "b"})
    world.pull()
    world.contribute({"b.txt": "b\nother"}, "Amended", "--amend")
    result = world.succeed("export")
    assert [each["merges"] for each in result.json["exported"]] == [[kept], []]
    assert result.rules == {"unmerged-head"}
    world.pull()
    world.pull(8)
    assert (world.kept("a.txt"), world.kept("b.txt")) == ("more", "b\nother")


def test_lines_that_were_force_pushed_away_after_their_import_do_not_leave(world):
    world.contribute(notes(n1="hunter2", n9="fine"))
    world.pull()
    world.contribute(notes(n9="fine"), "Amended", "--amend")
    for options in ([], ["--squash", "All"]):
        assert "notes.txt" in world.refuse("withdrawn", "export", *options)
    world.pull()
    world.export()
    assert b"hunter2" not in world.public_history()


def test_an_excluded_submodule_stays_listed_when_a_contributor_changes_the_list(world):
    hidden = '[submodule "x"]\n\tpath = internal/x\n\turl = ../codename.git\n'
    shown = '[submodule "y"]\n\tpath = y\n\turl = ../y.git\n'
    world.develop({".gitmodules": hidden + shown})
    world.export()
    assert world.shown(".gitmodules") == shown
    world.branch_off()
    world.contribute({".gitmodules": shown + "\tbranch = main\n"})
    world.pull()
    assert world.kept(".gitmodules") == hidden + shown + "\tbranch = main\n"


def test_a_rebase_does_not_bring_back_what_was_reverted_since(world):
    world.develop(notes(n9="mistake"))
    world.export()
    world.contribute(notes(n1="first"))
    world.pull()
    world.develop(notes(n1="first"), "Revert the mistake")
    world.branch_off()
    world.contribute(notes(n1="second", n9="mistake"))
    world.pull()
    assert world.kept("notes.txt") == notes(n1="second")["notes.txt"]


def test_a_pull_request_amended_after_its_export_imports_again(world):
    world.contribute(notes(n1="first"))
    world.pull()
    world.export()
    head = world.contribute(notes(n1="second"), "Amended", "--amend")
    world.pull()
    world.export()
    assert world.has_tree_of(head)


def test_an_update_imports_when_the_previous_head_is_gone_everywhere(world):
    world.contribute({"key.txt": "hunter2", **notes(n1="first")})
    world.pull()
    head = world.contribute({"key.txt": None, **notes(n1="second")}, "Amended", "--amend")
    git(world.public, "gc", "-q", "--prune=now")
    world.forget()
    world.pull()
    world.export()
    assert world.has_tree_of(head)


@pytest.mark.parametrize(
    ("rule", "files", "message", "options"),
    [
        ("excluded-path", {"internal/x": "x"}, "Add", []),
        ("forbidden-text", {"x": "corp.example"}, "Add", []),
        ("forbidden-text", {"x": "x"}, "Confidential", []),
        ("forbidden-text", {"x": "x"}, "Add", ["--author=Dev <dev@corp.example>"]),
        ("internal-block", {"x": "BEGIN-INTERNAL\nEND-INTERNAL\n"}, "Add", []),
        ("internal-block", {"x": "x"}, "Add\n\nBEGIN-INTERNAL", []),
        ("credentials", {".env": "TOKEN=abc"}, "Add", []),
        ("round-trip", {"x": "x"}, "Use corp.third_party.demo", []),
    ],
)
def test_exports_refusals_apply_to_each_commit_of_a_pull_request(
    world, rule, files, message, options
):
    world.contribute({"fine.txt": "fine"})
    faulty = commit(world.fork, files, message, *options)
    world.contribute(dict.fromkeys(files))
    assert faulty[:12] in world.refuse_pull(rule)


@pytest.mark.parametrize("name", [".GIT", ".."])
def test_a_path_that_no_checkout_may_hold_is_refused(world, name):
    docs = git(world.public, "rev-parse", "main:docs")
    listing = output(world.public, "ls-tree", "main") + f"040000 tree {docs}\t{name}\n".encode()
    tree = output(world.public, "mktree", stdin=listing).decode().strip()
    head = git(world.public, "commit-tree", "-m", "Odd", "-p", "main", tree)
    git(world.public, "update-ref", "refs/pull/7/head", head)
    assert f"{name}/guide.md" in world.refuse_pull("excluded-path")


def test_a_conflict_names_every_file(world):
    world.develop({**notes(n1="inside"), "docs/guide.md": None})
    world.contribute({**notes(n1="outside"), "docs/guide.md": "Better\n", "fine.txt": "fine"})
    assert "docs/guide.md, notes.txt\n" in world.refuse_pull("conflict")


@pytest.mark.parametrize(
    "files",
    [
        {"core.py": None},
        {"core.py": None, "moved.py": PUBLIC_CORE},
        {"core.py": b"\0binary"},
        {"core.py": PUBLIC_CORE.replace("one = 1\ntwo = 2\n", "")},
    ],
    ids=["delete", "rename", "binary", "around"],
)
def test_a_change_that_would_lose_an_internal_block_is_a_conflict(world, files):
    world.contribute(files)
    assert "core.py (an internal block" in world.refuse_pull("conflict")


def test_a_file_cannot_take_the_place_of_a_folder_with_excluded_files(world):
    shutil.rmtree(world.fork / "docs")
    world.contribute({"docs": "now a file"})
    assert "docs/OWNERS" in world.refuse_pull("conflict")


def test_a_renamed_file_keeps_its_internal_lines_and_newer_work(world):
    text = CORE.replace(BLOCK, "")
    world.develop({"old.py": text})
    world.export()
    world.branch_off()
    world.develop({"old.py": text + "seven = 7\n"})
    world.contribute({"old.py": None, "new.py": PUBLIC_CORE})
    world.pull()
    assert world.kept("new.py") == text + "seven = 7\n"


def test_a_change_that_would_not_export_back_to_itself_is_refused(world):
    world.contribute({"new.py": "import corp.third_party.demo\n"})
    assert "new.py" in world.refuse_pull("round-trip")


def test_a_leak_that_waits_inside_does_not_block_an_import(world):
    world.develop({"broken.txt": "BEGIN-INTERNAL\n", "leak.txt": "confidential"})
    world.contribute({"a.txt": "a"})
    world.pull()
    assert world.kept("broken.txt") == "BEGIN-INTERNAL\n"


def test_the_check_runs_in_the_merged_monorepo_and_decides(world):
    world.configure(check="cat ../../payroll/salaries.txt && touch litter && grep -q good a.txt")
    world.contribute({"a.txt": "bad"})
    assert "exited with status 1\nconfidential" in world.refuse_pull("check")
    world.contribute({"a.txt": "good"})
    assert world.succeed("import", "--ref", "refs/pull/7/head").json["not_checked"] == []
    assert git(world.internal, "diff", "--name-only", "main^", "main") == f"{FOLDER}/a.txt"


def test_without_a_check_the_report_says_so(world):
    world.contribute({"a.txt": "a"})
    (skipped,) = world.succeed("import", "--ref", "refs/pull/7/head").json["not_checked"]
    assert skipped["rule"] == "check"


def test_the_check_inherits_no_credentials(world, monkeypatch):
    withheld = {
        "GITHUB_TOKEN": "ghs_hunter2hunter2",
        "GITEA_TOKEN": "hunter2",
        "COPY": "Bearer ghs_hunter2hunter2",
        "MIRROR": "https://me:hunter2@git.example.org",
        "GIT_ASKPASS": "hunter2",
        "SSH_AUTH_SOCK": "hunter2",
    }
    for name, value in {**withheld, "PLAIN": "yes", "INDEX_TOKEN": "granted"}.items():
        monkeypatch.setenv(name, value)
    seen = world.root / "seen"
    world.configure(check=f"env > {seen}", **{"check-secrets": ["INDEX_TOKEN"]})
    world.contribute({"a.txt": "a"})
    world.pull()
    assert "hunter2" not in seen.read_text()
    assert {"PLAIN=yes", "INDEX_TOKEN=granted"} < set(seen.read_text().splitlines())


@pytest.mark.parametrize("how", ["--ff-only", "--no-ff", "--squash"])
def test_a_review_branch_takes_updates_and_is_exported_however_it_is_merged(world, how):
    world.contribute({"key.txt": "hunter2", **notes(n1="first")})
    world.pull(7, *REVIEW)
    assert world.kept("notes.txt") == NOTES
    world.develop({"a.txt": "a"})
    head = world.contribute({"key.txt": None, **notes(n1="second")}, "Amended", "--amend")
    world.pull(7, *REVIEW)
    assert world.kept("a.txt", "review/7") == "a"
    git(world.mono, "pull", "-q", "--no-rebase", "--no-edit", how, world.internal, "review/7")
    if how == "--squash":
        git(world.mono, "commit", "-q", "--no-edit")
    world.push_mono()
    world.export()
    assert git(world.public, "rev-parse", "main^2") == head
    assert world.shown("notes.txt") == notes(n1="second")["notes.txt"]
    assert b"hunter2" not in world.public_history()


def test_a_branch_with_other_work_is_no_review_branch(world):
    commit(world.mono, {"other.txt": "other"})
    git(world.mono, "push", "-q", world.internal, "HEAD:refs/heads/review/7")
    world.contribute({"a.txt": "a"})
    assert "other work" in world.refuse("refused", "import", "--ref", "refs/pull/7/head", *REVIEW)


def test_squash_still_merges_the_pull_requests_that_wait(world):
    head = world.contribute({"a.txt": "a"})
    world.pull()
    assert [each["merges"] for each in world.export("--squash", "All")] == [[head]]


def test_a_missing_ref_is_named(world):
    assert "no refs/pull/7/head" in world.refuse_pull("refused")


def test_a_head_whose_history_is_forbidden_by_now_is_no_parent(world):
    world.contribute({"a.txt": "hunter2"})
    world.contribute({"a.txt": "a"})
    world.pull()
    world.configure(forbid=["hunter"])
    assert world.succeed("export").rules == {"unmerged-head"}
    assert b"hunter2" not in world.public_history()
