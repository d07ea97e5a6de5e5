# SPDX-License-Identifier: Apache-2.0
"""Plug-ins, and how remote files use the cache."""

import fsspec
import pytest
from fsspec.implementations.dirfs import DirFileSystem
from fsspec.implementations.memory import MemoryFileSystem

from support.filesystems import read, write
from tensorlet.core import errors
from tensorlet.io import gfile, read_cache, registry
from tensorlet.io.registry import register_filesystem_plugin


class Store(MemoryFileSystem):
    """Counts downloads, and can refuse uploads."""

    cachable = False

    def __init__(self):
        super().__init__()
        self.store, self.pseudo_dirs = {}, [""]
        self.downloads = 0
        self.is_down = False

    def cat_file(self, *args, **kwargs):
        self.downloads += 1
        return super().cat_file(*args, **kwargs)

    def _open(self, *args, **kwargs):
        if self.is_down:
            raise ConnectionResetError
        return super()._open(*args, **kwargs)


class Broken(MemoryFileSystem):
    def __init__(self):
        raise RuntimeError("no credentials")


@pytest.fixture(autouse=True)
def no_plugins(monkeypatch):
    monkeypatch.setattr(registry, "_plugins", {})


@pytest.fixture
def store():
    filesystem = Store()
    register_filesystem_plugin({"store": filesystem})
    return filesystem


def test_a_plugin_keeps_its_valid_schemes_and_reports_the_rest(tmp_path):
    on_disk = DirFileSystem(str(tmp_path), fsspec.filesystem("file"))
    plugin = {"no scheme": Store, "one": Store, "null": None, "broken": Broken, "Two": on_disk}
    with pytest.raises(errors.InvalidArgumentError) as refusal:
        register_filesystem_plugin(plugin)
    for mention in ("'no scheme'", "'null'", "no credentials", "registered: one, Two"):
        assert mention in str(refusal.value)
    write("one://f", b"content")
    gfile.copy("one://f", "TWO://f")
    assert (tmp_path / "f").read_bytes() == b"content"
    assert {"null", "broken"}.isdisjoint(gfile.get_registered_schemes())


@pytest.mark.parametrize("scheme", ["store", "STORE", "file", "gs", "memory"])
def test_a_taken_scheme_stays_with_its_owner(store, scheme):
    write("store://f", b"mine")
    with pytest.raises(errors.AlreadyExistsError, match=f"{scheme}.*registered: free"):
        register_filesystem_plugin({scheme: Store, "free": Store})
    assert read("store://f") == b"mine"


def test_an_unknown_scheme_is_not_taken_for_a_local_path():
    with pytest.raises(errors.UnimplementedError, match="'nosuch'"):
        gfile.makedirs("nosuch://a")


def test_rename_does_not_cross_filesystems(store, tmp_path):
    write("store://f")
    with pytest.raises(errors.UnimplementedError, match="copy, then remove"):
        gfile.rename("store://f", tmp_path / "f")


def test_a_directory_is_not_moved_into_itself_under_another_spelling(store):
    write("store://a/f")
    with pytest.raises(errors.InvalidArgumentError, match="into itself"):
        gfile.rename("store://a", "store:///a/b")


def test_a_server_that_ignores_ranges_can_be_read(store, small_blocks):
    content = bytes(range(250)) * 40
    store.pipe_file("f", content)
    store.cat_file = lambda *args, **kwargs: content
    assert read("store://f") == content


def test_a_file_is_downloaded_again_only_once_changed_or_removed_from_the_cache(store):
    store.pipe_file("f", b"old")
    assert [read("store://f"), read("store://f"), store.downloads] == [b"old", b"old", 1]
    store.pipe_file("f", b"new")
    assert [read("store://f"), store.downloads] == [b"new", 2]
    read_cache.remove_file("store://f")
    assert [read("store://f"), store.downloads] == [b"new", 3]


def test_a_reader_never_mixes_two_versions(store, small_blocks):
    store.pipe_file("f", b"a" * 1_000_000)
    with gfile.GFile("store://f", "rb") as file:
        file.read(1)
        store.pipe_file("f", b"b" * 1_000_000)
        with pytest.raises(errors.AbortedError, match="changed"):
            file.read()


def test_a_flush_that_failed_can_be_tried_again(store):
    with gfile.GFile("store://f", "w") as file:
        file.write("1")
        store.is_down = True
        with pytest.raises(errors.UnavailableError, match="store://f"):
            file.flush()
        store.is_down = False
        file.write("2")
    assert read("store://f") == b"12"


def test_a_copy_that_breaks_off_leaves_its_remote_target_alone(store, monkeypatch):
    write("memory://copy-target", b"old")
    write("store://f", b"new")
    monkeypatch.setattr(store, "cat_file", lambda *args, **kwargs: b"n")
    with pytest.raises(errors.DataLossError):
        gfile.copy("store://f", "memory://copy-target", overwrite=True)
    assert read("memory://copy-target") == b"old"
    gfile.remove("memory://copy-target")


def once(monkeypatch, store, method, replacement):
    """Replaces the next call of one of the store's methods."""
    original = getattr(store, method)

    def call(*args, **kwargs):
        monkeypatch.setattr(store, method, original)
        return replacement(lambda: original(*args, **kwargs))

    monkeypatch.setattr(store, method, call)


@pytest.mark.parametrize("takes_effect", [True, False])
def test_an_append_that_failed_is_stored_once(store, monkeypatch, takes_effect):
    def fail(move):
        if takes_effect:
            move()
        raise ConnectionResetError

    write("store://f", b"0")
    with gfile.GFile("store://f", "a") as file:
        file.write("1")
        once(monkeypatch, store, "mv", fail)
        with pytest.raises(errors.UnavailableError):
            file.flush()
        file.write("2")
    assert (read("store://f"), gfile.listdir("store:///")) == (b"012", ["f"])


def test_an_append_that_another_process_overtakes_is_tried_again(store, monkeypatch):
    def overtake(download):
        content = download()
        store.pipe_file("f", b"01")
        return content

    write("store://f", b"0")
    with gfile.GFile("store://f", "a") as file:
        file.write("1")
        once(monkeypatch, store, "cat_file", overtake)
    assert read("store://f") == b"011"
