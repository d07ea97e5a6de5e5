# SPDX-License-Identifier: Apache-2.0
"""Reading a real repository, and mirroring it."""

import pytest

from support.repos import commit, git
from wheelgate.errors import Refusal
from wheelgate.git.mirror import Mirror
from wheelgate.git.runner import Git
from wheelgate.git.store import ObjectStore

pytestmark = pytest.mark.slow

LINES = "".join(f"line {number}\n" for number in range(9))
ODD = "b/:a\tb\nü"


@pytest.mark.parametrize("object_format", ["sha1", "sha256"])
def test_commits_diffs_and_files_are_read_from_any_folder(tmp_path, object_format):
    git(tmp_path, "init", "-q", f"--object-format={object_format}")
    first = commit(tmp_path, {"a": LINES, "gone": "x\n"})
    files = {"a": None, "gone": None, ODD: LINES + "more\n", "binary": b"\0"}
    second = commit(tmp_path, files, "Move\nit\n\nWhy.")
    store = ObjectStore.of(Git(tmp_path / "b"))

    (newest,) = store.log(f"{first}..{second}")
    assert (newest.parents, newest.subject, newest.body) == ((first,), "Move it", "Why.\n")
    old, new = store.trees([first, second])
    renames = {change.path: change.renamed_from for change in store.diff(old, new, renames=True)}
    assert renames == {ODD: "a", "binary": None, "gone": None}
    assert store.line_counts(old, new) == {ODD: (1, 0), "gone": (0, 1)}
    assert store.grep(new, "more") == list(store.entries(new, "b")) == [ODD]
    assert store.files(second, ["no such", "b", "binary"]) == {"binary": b"\0"}


def test_a_hooks_variables_do_not_lead_to_another_repository(tmp_path, monkeypatch):
    head = commit(tmp_path / "ours", {"a": "a"})
    commit(tmp_path / "other", {"b": "b"})
    monkeypatch.setenv("GIT_DIR", str(tmp_path / "other/.git"))
    monkeypatch.setenv("GIT_OBJECT_DIRECTORY", str(tmp_path / "other/.git/objects"))
    assert Git(tmp_path / "ours").commit("HEAD") == head


def test_a_mirror_follows_forced_pushes_and_tells_a_missing_ref_from_a_failure(tmp_path):
    commit(tmp_path / "remote", {"a": "a"})
    git(tmp_path / "remote", "branch", "topic")
    mirror = Mirror(tmp_path / "cache", "demo", str(tmp_path / "remote"), hint="")
    old = mirror.fetch("refs/heads/main")
    new = commit(tmp_path / "remote", {"a": "b"}, "Amended", "--amend")
    refs = {"refs/heads/main": new, "refs/heads/topic": old}
    assert mirror.fetch_all(list(refs)) == refs
    assert mirror.fetch("refs/heads/none") is None
    with pytest.raises(Refusal, match="reading the demo repository"):
        Mirror(tmp_path / "cache", "demo", str(tmp_path / "none"), hint="").fetch("refs/heads/main")
