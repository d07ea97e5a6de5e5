# SPDX-License-Identifier: Apache-2.0
"""What every filesystem must do. Each test runs on local disk, in memory and on gs://."""

import json
import os
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from support.filesystems import read, write
from tensorlet.core import errors
from tensorlet.io import gfile


@pytest.fixture
def tree(root):
    for directory in ("a/deep", "b", "empty"):
        gfile.makedirs(f"{root}/{directory}")
    for name in ("top.txt", "a/1.txt", "a/2.csv", "a/deep/3.txt", "b/1.txt"):
        write(f"{root}/{name}", name.encode())
    return root


def test_text_keeps_its_line_ends_and_counts_bytes(root):
    with gfile.GFile(f"{root}/f", "w") as file:
        file.write("é1\r\n")
        file.write(b"two\nlast")
        assert file.tell() == file.size() == 13
    with gfile.GFile(f"{root}/f") as file:
        assert file.read(1) == "é"
        assert file.tell() == 2
        assert file.readlines() == ["1\r\n", "two\n", "last"]
        assert file.read() == ""


def test_seeks_and_reads_across_blocks(root, small_blocks):
    content = np.random.default_rng(0).bytes(20_000)
    write(f"{root}/f", content)
    with gfile.GFile(f"{root}/f", "rb") as file:
        file.seek(4000)
        assert file.read(9000) == content[4000:13_000]
        file.seek(-5, os.SEEK_CUR)
        assert file.read(10) == content[12_995:13_005]
        file.seek(-3, os.SEEK_END)
        assert file.read(10) == content[-3:]
        file.seek(30_000)
        assert file.read() == b""
        with pytest.raises(errors.InvalidArgumentError):
            file.seek(-1)


def test_other_libraries_take_it_for_a_file(root):
    with gfile.GFile(f"{root}/a.npy", "wb") as file:
        np.save(file, np.arange(5))
    with gfile.GFile(f"{root}/a.npy", "rb") as file:
        assert np.load(file).tolist() == [0, 1, 2, 3, 4]
    with gfile.GFile(f"{root}/a.json", "w+") as file:
        json.dump({"a": 1}, file)
        assert json.load(file) == {"a": 1}


def test_each_flush_is_visible_and_append_keeps_what_was_there(root):
    path = f"{root}/log"
    with gfile.GFile(path, "a") as file:
        file.write("1")
        file.flush()
        assert read(path) == b"1"
        file.write("2")
        file.flush()
        file.flush()
        assert read(path) == b"12"
    with gfile.GFile(path, "a") as file:
        assert file.tell() == 2
        file.write("3")
    assert read(path) == b"123"
    assert gfile.listdir(root) == ["log"]


def test_writing_nothing_leaves_an_empty_file(root):
    write(f"{root}/f", b"old")
    gfile.GFile(f"{root}/f", "w").close()
    assert read(f"{root}/f") == b""


def test_a_rewrite_of_the_same_size_is_seen(root):
    for content in (b"old", b"new"):
        write(f"{root}/f", content)
        assert read(f"{root}/f") == content


def test_a_file_refuses_what_its_mode_or_state_forbids(root):
    with gfile.GFile(f"{root}/f", "w") as file, pytest.raises(errors.PermissionDeniedError):
        file.read()
    with gfile.GFile(f"{root}/f") as file, pytest.raises(errors.PermissionDeniedError):
        file.write("x")
    with pytest.raises(errors.FailedPreconditionError, match="closed"):
        file.read()
    with pytest.raises(errors.InvalidArgumentError, match="'rw'"):
        gfile.GFile(f"{root}/f", "rw")


def test_stat_exists_and_listdir(tree):
    status = gfile.stat(f"{tree}/top.txt")
    assert (status.length, status.is_directory) == (7, False)
    assert status.mtime_nsec / 1e9 == pytest.approx(time.time(), abs=600)
    assert gfile.isdir(f"{tree}/empty")
    assert gfile.isdir(f"{tree}/a/")
    assert not gfile.exists(f"{tree}/top")
    assert not gfile.exists(f"{tree}/top.txt/below")
    assert gfile.listdir(tree) == ["a", "b", "empty", "top.txt"]
    assert gfile.listdir(f"{tree}/", max_results=2) == ["a", "b"]
    assert gfile.listdir(f"{tree}/empty") == []


def test_glob(tree):
    def matches(pattern):
        return [path.removeprefix(f"{tree}/") for path in gfile.glob(f"{tree}/{pattern}")]

    assert matches("*.txt") == ["top.txt"]
    assert matches("*/1.txt") == ["a/1.txt", "b/1.txt"]
    assert matches("a/[^1].???") == ["a/2.csv"]
    assert matches("*/d*/*") == ["a/deep/3.txt"]
    assert matches("a/*/") == ["a/deep/"]
    assert matches("missing/*") == matches("missing") == []
    assert gfile.glob([f"{tree}/b", f"{tree}/e*"]) == [f"{tree}/b", f"{tree}/empty"]


def test_walk(tree):
    expected = [(f"{tree}/a", ["deep"], ["1.txt", "2.csv"]), (f"{tree}/a/deep", [], ["3.txt"])]
    assert list(gfile.walk(f"{tree}/a")) == expected
    assert list(gfile.walk(f"{tree}/a", topdown=False)) == expected[::-1]
    reported = []
    assert list(gfile.walk(f"{tree}/missing", onerror=reported.append)) == []
    assert isinstance(reported[0], errors.NotFoundError)


@pytest.mark.parametrize("transfer", [gfile.copy, gfile.rename])
def test_a_file_is_replaced_only_on_request(root, transfer):
    write(f"{root}/source", b"new")
    write(f"{root}/target", b"old")
    with pytest.raises(errors.AlreadyExistsError):
        transfer(f"{root}/source", f"{root}/target")
    assert read(f"{root}/target") == b"old"
    transfer(f"{root}/source", f"{root}/source", overwrite=True)
    transfer(f"{root}/source", f"{root}/target", overwrite=True)
    assert read(f"{root}/target") == b"new"
    assert gfile.exists(f"{root}/source") == (transfer is gfile.copy)


def test_copy_to_and_from_local_disk(root, tmp_path):
    (tmp_path / "out").write_bytes(b"there and back")
    gfile.copy(tmp_path / "out", f"{root}/f")
    gfile.copy(f"{root}/f", tmp_path / "back")
    assert (tmp_path / "back").read_bytes() == b"there and back"


def test_rename_moves_a_whole_directory(tree):
    gfile.rename(f"{tree}/a", f"{tree}/moved")
    assert gfile.listdir(tree) == ["b", "empty", "moved", "top.txt"]
    assert read(f"{tree}/moved/deep/3.txt") == b"a/deep/3.txt"


def test_rmtree_spares_a_neighbour_with_a_longer_name(tree):
    write(f"{tree}/ab")
    gfile.rmtree(f"{tree}/a")
    gfile.remove(f"{tree}/b/1.txt")
    assert gfile.listdir(tree) == ["ab", "b", "empty", "top.txt"]


@pytest.mark.parametrize("name", ["x[1]", "a b#c", "100%41", "żółw"])
def test_a_name_is_never_a_pattern_or_an_escape(root, name):
    write(f"{root}/x1", b"bystander")
    write(f"{root}/{name}", b"content")
    assert set(gfile.listdir(root)) == {"x1", name}
    gfile.rename(f"{root}/{name}", f"{root}/{name}2")
    gfile.copy(f"{root}/{name}2", f"{root}/{name}")
    assert read(f"{root}/{name}") == b"content"
    gfile.remove(f"{root}/{name}")
    assert set(gfile.listdir(root)) == {"x1", f"{name}2"}


@pytest.mark.parametrize(
    "call", [gfile.stat, gfile.listdir, gfile.remove, gfile.rmtree, gfile.GFile]
)
def test_a_missing_path_is_named(root, call):
    with pytest.raises(errors.NotFoundError, match="missing"):
        call(f"{root}/missing")


def test_refusals_change_nothing(tree):
    before = list(gfile.walk(tree))
    file, directory = f"{tree}/top.txt", f"{tree}/a"
    refusals = [
        (errors.FailedPreconditionError, gfile.remove, directory),
        (errors.FailedPreconditionError, gfile.GFile, directory),
        (errors.FailedPreconditionError, gfile.GFile, directory, "w"),
        (errors.FailedPreconditionError, gfile.GFile, f"{tree}/new/", "w"),
        (errors.FailedPreconditionError, gfile.makedirs, file),
        (errors.FailedPreconditionError, gfile.makedirs, f"{file}/x/y"),
        (errors.FailedPreconditionError, gfile.copy, directory, f"{tree}/new"),
        (errors.FailedPreconditionError, gfile.copy, file, directory, True),
        (errors.FailedPreconditionError, gfile.rename, file, directory, True),
        (errors.FailedPreconditionError, gfile.rename, directory, f"{tree}/b", True),
        (errors.InvalidArgumentError, gfile.rename, directory, f"{directory}/deep/in"),
        (errors.NotFoundError, gfile.rename, f"{tree}/missing", file, True),
        (errors.NotFoundError, gfile.copy, f"{tree}/missing", file, True),
        (errors.NotFoundError, gfile.listdir, file),
        (errors.NotFoundError, gfile.mkdir, f"{tree}/missing/x"),
    ]
    for error, call, *arguments in refusals:
        with pytest.raises(error):
            call(*arguments)
    assert list(gfile.walk(tree)) == before


def test_two_appenders_keep_each_others_bytes(root):
    first, second, idle = [gfile.GFile(f"{root}/log", "a") for _ in range(3)]
    with idle, first, second:
        for file, text in [(first, "1"), (second, "2"), (first, "3")]:
            file.write(text)
            file.flush()
    assert read(f"{root}/log") == b"123"


def test_threads_that_append_lose_nothing(root):
    def append(letter):
        with gfile.GFile(f"{root}/log", "a") as file:
            for _ in range(8):
                file.write(letter)
                file.flush()

    with ThreadPoolExecutor(3) as threads:
        list(threads.map(append, "abc"))
    assert sorted(read(f"{root}/log")) == sorted(b"abc" * 8)
