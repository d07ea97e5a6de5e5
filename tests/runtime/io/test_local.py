# SPDX-License-Identifier: Apache-2.0
import subprocess
import sys

import pytest

from support.filesystems import read, write
from tensorlet.io import gfile


def test_paths_may_be_relative_bytes_or_file_urls(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    gfile.makedirs("a/b")
    write(b"a/b/f", b"x")
    assert read(f"file://{tmp_path}/a/b/f") == b"x"
    assert gfile.glob("*/b/*") == ["./a/b/f"]


def test_links_are_not_followed_into_a_loop_or_a_deletion(tmp_path):
    (tmp_path / "kept").mkdir()
    (tmp_path / "kept/f").touch()
    (tmp_path / "kept/loop").symlink_to(tmp_path)
    (tmp_path / "link").symlink_to(tmp_path / "kept")
    assert len(list(gfile.walk(tmp_path))) == 2
    gfile.rmtree(tmp_path / "link")
    assert gfile.listdir(tmp_path / "kept") == ["f", "loop"]


def test_copying_a_file_onto_a_link_to_it_loses_nothing(tmp_path):
    write(tmp_path / "f", b"kept")
    (tmp_path / "link").symlink_to(tmp_path / "f")
    gfile.copy(tmp_path / "f", tmp_path / "link", overwrite=True)
    assert read(tmp_path / "f") == b"kept"


def test_text_that_ends_inside_a_character_is_an_error(tmp_path):
    write(tmp_path / "f", "aé".encode()[:-1])
    with gfile.GFile(tmp_path / "f") as file, pytest.raises(UnicodeDecodeError):
        file.read()


WITHOUT_EXTRAS = """
import sys
sys.modules.update(dict.fromkeys(["fsspec", "gcsfs", "dask", "distributed", "cloudpickle"]))
import tensorlet as tf
print(tf.train.Checkpoint(v=tf.Variable(1.0)).save(sys.argv[1]))
cluster = tf.train.ClusterSpec({"worker": ["127.0.0.1:1"]})
for call, argument in [
    (tf.io.gfile.exists, "memory://a"),
    (tf.io.gfile.exists, "gs://a/b"),
    (tf.config.experimental_connect_to_cluster, cluster),
]:
    try:
        call(argument)
    except ImportError as error:
        print(str(error).split("`")[1])
"""


@pytest.mark.slow
def test_without_extras_local_files_work_and_the_rest_says_what_to_install(tmp_path):
    output = subprocess.check_output([sys.executable, "-c", WITHOUT_EXTRAS, tmp_path / "c"])
    assert output.decode().splitlines() == [
        f"{tmp_path / 'c'}-1",
        "pip install fsspec",
        "pip install fsspec gcsfs",
        "pip install dask distributed cryptography",
    ]
