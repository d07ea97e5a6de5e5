# SPDX-License-Identifier: Apache-2.0
import re

import pytest

from support.repos import commit, git
from support.sync import BLOCK, CORE, FILES, FOLDER, NOTES, PUBLIC_CORE, output, script
from wheelgate.git import store

pytestmark = pytest.mark.slow

LFS_POINTER = f"version https://git-lfs.github.com/spec/v1\noid sha256:{'a' * 64}\nsize 12\n"


def test_first_export_shows_the_project_alone(exported_once):
    world = exported_once
    assert world.public_files() == ["core.py", "docs/guide.md", "notes.txt"]
    assert world.shown("core.py") == PUBLIC_CORE
    everything = output(world.public, "cat-file", "--batch-all-objects", "--batch")
    assert not [word for word in (b"corp", b"payroll", b"OWNERS", b"Start") if word in everything]


def test_each_public_change_is_a_commit_with_its_author_date_and_message(world):
    message = f"Add a\n\nWhy.\n{BLOCK}\nReviewed-by: Dev Eloper <dev@corp.example>"
    first = world.develop({"a.txt": "a\n"}, message, "--date=2020-02-03T04:05:06+05:30")
    world.develop({"internal/plan.txt": "more\n"}, "Confidential: an excluded file")
    world.develop({"core.py": CORE.replace("db.", "www.")}, "Confidential: a block")
    world.develop({"../../payroll/salaries.txt": "more\n"}, "Confidential: elsewhere")
    world.develop({"a.txt": None, "a.txt/b": "b\n"}, "Make a folder of it")
    assert len(world.export()) == 2
    assert world.public_log("%s") == ["Make a folder of it", "Add a", "Add the demo"]
    assert world.public_log("%an <%ae> %aI")[1] == "Dev <dev@example.org> 2020-02-03T04:05:06+05:30"
    assert re.fullmatch(
        r"Add a\n\nWhy\.\n\nReviewed-by: Dev <dev@example\.org>\n"
        rf"GitOrigin-Settings: [0-9a-f]{{32}}\nGitOrigin-RevId: {first}",
        git(world.public, "log", "-1", "--format=%B", "main^"),
    )
    assert world.shown("a.txt/b") == "b\n"
    world.forget()
    assert world.export() == []


def test_every_kind_of_file_keeps_its_mode_and_bytes(world, monkeypatch):
    monkeypatch.setattr(store, "BATCH_BYTES", 100)
    folder = world.mono / FOLDER
    script(folder / "kinds/run", "true")
    (folder / "kinds/link.py").symlink_to("corp.third_party.demo")
    (folder / "kinds/module").mkdir()
    git(
        world.mono,
        "update-index",
        "--add",
        "--cacheinfo",
        f"160000,{'1' * 40},{FOLDER}/kinds/module",
    )
    files = {
        "binary.py": b"\0\xff corp.third_party.demo\r\n",
        "latin.txt": b"caf\xe9",
        "large.py": LFS_POINTER,
        "empty": "",
        'odd "na\\me"\n\té ': "x",
        "\udcff": "not UTF-8",
        "ends.txt": b"a\r\nb\nc\rd",
        ".gitattributes": "*.txt export-ignore export-subst ident\n",
    }
    windows = CORE.replace("\n", "\r\n")
    world.develop({"crlf.py": windows, **{f"kinds/{name}": data for name, data in files.items()}})
    said = world.refuse("replaced-text", "export")
    assert "binary.py" in said
    assert "link.py" in said
    world.configure(allow=[{"rule": "replaced-text", "path": "kinds/", "reason": "a test"}])
    (unread,) = world.succeed("export").json["not_checked"]
    assert (unread["rule"], unread["reason"].split()[0]) == ("lfs", "kinds/large.py")
    kept = git(world.internal, "rev-parse", f"main:{FOLDER}/kinds")
    assert git(world.public, "rev-parse", "main:kinds") == kept
    assert "160000" in git(world.public, "ls-tree", "main:kinds")
    assert world.shown("crlf.py") == PUBLIC_CORE.replace("\n", "\r\n")


@pytest.mark.parametrize(
    ("rule", "files", "message", "named"),
    [
        ("forbidden-text", {"a.txt": "x\nsee corp.example\n"}, "Add", "a.txt holds"),
        ("forbidden-text", {"CONFIDENTIAL/a": ""}, "Add", "the path CONFIDENTIAL/a"),
        ("forbidden-text", {"a.txt": ""}, "Add\n\nconfidential", "the message"),
        ("internal-block", {"a.txt": "x\nBEGIN-INTERNAL\ny\n"}, "Add", "a.txt has an unclosed"),
        ("internal-block", {"a.txt": ""}, "Add\n\nBEGIN-INTERNAL", "the message has an unclosed"),
        (
            "internal-block",
            {"a.txt": "BEGIN-INTERNAL\nEND-INTERNAL".encode("utf-16")},
            "Add",
            "a.txt",
        ),
    ],
)
def test_a_leak_stops_the_export_even_if_undone(world, rule, files, message, named):
    leaking = world.develop(files, message)
    world.develop(dict.fromkeys(files))
    said = world.refuse(rule, "export")
    assert leaking[:12] in said
    assert named in said
    assert "--squash" in said


def test_nothing_before_a_leak_is_pushed_and_squash_is_the_way_out(world):
    world.develop({"fine.txt": "fine\n"})
    world.develop({"a.txt": "confidential"})
    world.develop({"a.txt": "mended"})
    world.refuse("forbidden-text", "export")
    world.export("--squash", "Catch up")
    assert world.public_log("%s") == ["Catch up", "Add the demo"]
    assert world.shown("fine.txt") == "fine\n"
    assert b"confidential" not in world.public_history()


def test_squash_is_judged_by_its_final_tree_and_message(world):
    world.develop({"a.txt": "confidential"})
    world.refuse("forbidden-text", "export", "--squash", "Catch up")
    world.develop({"a.txt": None})
    world.refuse("forbidden-text", "export", "--squash", "Drop what was confidential")
    assert len(world.export("--squash", "Nothing to see")) == 1
    assert world.export() == world.export("--squash", "Again") == []


def test_credentials_and_settings_stay_inside_unless_allowed_with_a_reason(world):
    world.develop({"tests/.env": "TOKEN=abc\n"})
    assert "`allow`" in world.refuse("credentials", "export")
    world.configure(allow=[{"path": "tests/.env", "reason": "a fixture"}])
    assert len(world.export()) == 1
    world.develop({"sync.yaml": "internal: {url: a}\npublic: {url: b}\n"})
    assert "sync.yaml" in world.refuse("settings-file", "export")


def test_the_name_of_a_file_that_is_all_internal_does_not_leave(world):
    world.develop({"bluebird.py": BLOCK + "\n", "pkg/__init__.py": BLOCK})
    said = world.refuse("only-blocks", "export")
    assert "bluebird.py" in said
    assert "__init__.py" not in said


def test_a_forbidden_author_is_refused_until_mapped(world):
    world.develop({"a.txt": "a"}, "Add", "--author=New <new@corp.example>")
    assert "authors" in world.refuse("forbidden-text", "export")
    world.configure(authors={"NEW@corp.example": "New <new@example.org>"})
    world.export()
    assert world.public_log("%ae")[0] == "new@example.org"


def test_committers_tags_notes_and_side_branches_stay_inside(world, monkeypatch):
    monkeypatch.setenv("GIT_COMMITTER_EMAIL", "robot@corp.example")
    git(world.mono, "checkout", "-q", "-b", "side")
    commit(world.mono, {f"{FOLDER}/a.txt": "confidential"}, "Confidential draft")
    commit(world.mono, {f"{FOLDER}/a.txt": "done"})
    git(world.mono, "checkout", "-q", "main")
    git(world.mono, "merge", "-q", "--no-ff", "-m", "Add a", "side")
    git(world.mono, "tag", "-m", "confidential", "v1")
    git(world.mono, "notes", "add", "-m", "confidential")
    git(world.mono, "push", "-q", "--mirror", world.internal)
    assert len(world.export()) == 1
    assert git(world.public, "for-each-ref", "--format=%(refname)") == "refs/heads/main"
    everything = output(world.public, "cat-file", "--batch-all-objects", "--batch").lower()
    assert b"corp" not in everything
    assert b"confidential" not in everything


def test_the_users_git_configuration_changes_nothing(world, tmp_path, monkeypatch):
    world.develop({"a.txt": "a\r\nb\r\n", "é.txt": "x"})
    twin = world.copy(tmp_path / "twin")
    expected = twin.export()
    for hook in ("pre-push", "reference-transaction"):
        script(tmp_path / "hooks" / hook, 'case "$GIT_DIR" in *sync/*) exit 1;; esac')
    (tmp_path / "attributes").write_text("* filter=broken text eol=lf\n")
    (tmp_path / "config").write_text(
        f"[core]\nautocrlf=true\nhooksPath={tmp_path}/hooks\nattributesFile={tmp_path}/attributes\n"
        '[filter "broken"]\nclean=false\nsmudge=false\nrequired=true\n[commit]\ngpgSign=true\n'
        "[push]\nfollowTags=true\ngpgSign=true\npushOption=corp\n[diff]\nrenames=copies\n"
        "[i18n]\ncommitEncoding=latin1\n[color]\nui=always\n[safe]\nbareRepository=explicit\n"
        f'[url "{world.root}/"]\ninsteadOf=corp:\n'
    )
    world.configure(public={"url": "corp:public.git"})
    with monkeypatch.context() as patch:
        patch.setenv("GIT_CONFIG_GLOBAL", str(tmp_path / "config"))
        patch.setenv("GIT_DIR", str(world.internal))
        patch.setenv("GIT_OBJECT_DIRECTORY", str(world.internal / "objects"))
        assert world.export() == expected


def test_an_existing_branch_needs_init_which_keeps_its_history(new_world):
    world = new_world
    world.develop(FILES, "Add the demo")
    world.develop({"a.txt": "a"}, "Add a")
    old = world.contribute({"old.txt": "old", "notes.txt": NOTES}, "Old", ref="refs/heads/main")
    assert "--init" in world.refuse("needs-init", "export")
    (warning,) = world.succeed("export", "--init").json["findings"]
    assert (warning["rule"], warning["path"]) == ("public-only", "old.txt")
    assert world.public_log("%s") == ["Add a", "Add the demo", "Old"]
    assert world.is_merged(old)
    assert world.public_files() == ["a.txt", "core.py", "docs/guide.md", "notes.txt"]
    assert world.export("--init") == []


def test_another_tools_export_is_taken_over_if_it_shows_the_same_files(world):
    git(world.fork, "commit", "-q", "--amend", "--no-edit")
    git(world.fork, "push", "-q", "--force", world.public, "HEAD:main")
    world.develop({"a.txt": "a"})
    assert len(world.export()) == 1


def test_a_direct_commit_stops_the_export_until_it_is_imported(world):
    world.develop({"notes.txt": NOTES.replace("note 1", "inside")})
    first = world.commit_directly({"notes.txt": NOTES.replace("note 9", "outside")})
    for options in ([], ["--init"], ["--squash", "All"]):
        said = world.refuse("direct-commit", "export", *options)
        assert first[:12] in said
        assert "wheelgate sync import --ref refs/heads/main" in said
    world.succeed("import", "--ref", "refs/heads/main")
    second = world.commit_directly({"notes.txt": NOTES.replace("note 9", "again")})
    assert first[:12] not in world.refuse("direct-commit", "export")
    world.succeed("import", "--ref", "main")
    world.export()
    assert world.is_merged(second)
    assert world.shown("notes.txt") == NOTES.replace("note 1", "inside").replace("note 9", "again")
    assert world.export() == []


def test_a_direct_commit_cannot_pass_for_an_export_by_its_trailer(world):
    tip = world.develop({"a.txt": "a"})
    world.commit_directly({"fix.txt": "fix"}, f"Hotfix\n\nGitOrigin-RevId: {tip}")
    world.refuse("direct-commit", "export")
    world.succeed("import", "--ref", "main")
    world.export()
    assert {"a.txt", "fix.txt"} < set(world.public_files())


def test_a_pull_request_on_top_of_a_direct_commit_does_not_stand_in_for_it(world):
    world.commit_directly({"fix.txt": "fix"})
    world.contribute({"a.txt": "a"})
    world.pull()
    world.refuse("direct-commit", "export")


def test_a_direct_commit_that_conflicts_is_imported_by_hand(world):
    world.develop({"notes.txt": "inside\n"})
    direct = world.commit_directly({"notes.txt": "outside\n"})
    trailers = f"GitOrigin-Ref: refs/heads/main\nGitOrigin-RevId: {direct}"
    assert trailers in world.refuse("conflict", "import", "--ref", "main")
    world.develop({"notes.txt": "both\n"}, f"Take the fix\n\n{trailers}")
    world.export()
    assert world.is_merged(direct)
    assert world.shown("notes.txt") == "both\n"


def test_changed_settings_reach_files_that_no_commit_touches(world):
    world.configure(exclude=["**/OWNERS"])
    assert "internal/plan.txt" in world.refuse("forbidden-text", "export")
    world.configure(exclude=["internal/", "docs/"])
    world.export()
    assert world.public_files() == ["core.py", "notes.txt"]


def test_a_rewritten_internal_history_is_refused_until_started_afresh(world):
    commit(world.mono, {f"{FOLDER}/a.txt": "a"}, "Rewritten", "--amend")
    git(world.mono, "push", "-q", "--force", world.internal, "main")
    assert "--init --squash" in world.refuse("unknown-origin", "export", "--init")
    world.export("--init", "--squash", "Start afresh")
    assert world.public_log("%s") == ["Start afresh", "Add the demo"]


def test_a_merge_that_makes_the_last_export_a_second_parent_undoes_nothing(world):
    world.develop({"a.txt": "a"})
    world.export()
    git(world.mono, "reset", "-q", "--hard", "HEAD^")
    commit(world.mono, {f"{FOLDER}/b.txt": "b"})
    git(world.mono, "pull", "-q", "--no-rebase", "--no-edit", world.internal, "main")
    world.push_mono()
    assert len(world.export()) == 1
    assert git(world.public, "diff", "--name-status", "main^", "main") == "A\tb.txt"


@pytest.mark.parametrize(
    ("internal", "rule", "named"),
    [
        ({"url": "internal.git", "path": "third_party/dmeo"}, "refused", "internal.path"),
        ({"url": "internal.git", "branch": "trunk"}, "refused", "internal.branch"),
        ({"url": "nowhere.git"}, "fetch", "internal.url"),
    ],
)
def test_a_wrong_address_is_named_and_empties_nothing(world, internal, rule, named):
    world.configure(internal=internal)
    assert named in world.refuse(rule, "export")


def test_a_whole_repository_can_be_exported(new_world):
    new_world.configure(internal={"url": "internal.git"}, exclude=["payroll"])
    new_world.develop({"a.txt": "a"})
    new_world.export()
    new_world.branch_off()
    head = new_world.contribute({"b.txt": "b"})
    new_world.pull()
    new_world.export()
    assert new_world.public_files() == ["b.txt", f"{FOLDER}/a.txt"]
    assert new_world.is_merged(head)


def test_a_later_export_reads_the_changed_files_alone(world, monkeypatch):
    world.develop({"notes.txt": "new\n"})
    read = []
    contents = store.ObjectStore.contents
    monkeypatch.setattr(
        store.ObjectStore,
        "contents",
        lambda self, files: read.extend(files) or contents(self, files),
    )
    world.export()
    assert len(read) == 2


def test_a_forged_export_cannot_bring_back_what_was_squashed_away(world, monkeypatch):
    start = git(world.internal, "rev-parse", "main")
    world.develop({"a.txt": "hunter2"})
    world.develop({"a.txt": "a"})
    world.export("--squash", "Add a")
    name, address = git(world.public, "log", "-1", "--format=%cn%n%ce").split()
    monkeypatch.setenv("GIT_COMMITTER_NAME", name)
    monkeypatch.setenv("GIT_COMMITTER_EMAIL", address)
    world.commit_directly({"a.txt": None}, f"Go back\n\nGitOrigin-RevId: {start}")
    world.refuse("direct-commit", "export")
