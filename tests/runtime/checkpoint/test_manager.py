# SPDX-License-Identifier: Apache-2.0
"""A manager keeps its own checkpoints tidy, and leaves all others alone."""

import json
import os
import signal
import subprocess
import sys

import pytest

import tensorlet as tf
from tensorlet.checkpoint import index


def test_a_manager_keeps_the_last_few_across_restarts(root):
    step = tf.Variable(0)
    for expected in (None, f"{root}/ckpt-2"):
        manager = tf.train.CheckpointManager(tf.train.Checkpoint(step=step), root, max_to_keep=2)
        assert manager.restore_or_initialize() == expected
        manager.save()
        manager.save()
    assert manager.save(step.assign(70)) == f"{root}/ckpt-70"
    assert manager.checkpoints == [f"{root}/ckpt-4", f"{root}/ckpt-70"]
    assert tf.io.gfile.listdir(root) == ["checkpoint", "ckpt-4", "ckpt-70"]


@pytest.mark.parametrize("index", ['model_checkpoint_path: "a"', '{"checkpoints": ["../x"]}'])
def test_a_damaged_index_is_not_taken_for_an_empty_directory(tmp_path, index):
    (tmp_path / "checkpoint").write_text(index)
    with pytest.raises(tf.errors.DataLossError):
        tf.train.latest_checkpoint(tmp_path)


def manager_in(folder, max_to_keep=1, **options):
    checkpoint = tf.train.Checkpoint(step=tf.Variable(0))
    return tf.train.CheckpointManager(checkpoint, folder, max_to_keep, **options)


def test_managers_that_share_a_directory_each_keep_their_own(tmp_path):
    recent, best = manager_in(tmp_path, 2), manager_in(tmp_path, checkpoint_name="ckpt-best")
    recent.save()
    assert best.latest_checkpoint is None
    for manager in (best, recent, best, recent, recent):
        manager.save()
    assert sorted(os.listdir(tmp_path)) == ["checkpoint", "ckpt-3", "ckpt-4", "ckpt-best-2"]
    assert best.checkpoints == [best.latest_checkpoint] == [str(tmp_path / "ckpt-best-2")]
    assert tf.train.latest_checkpoint(tmp_path) == str(tmp_path / "ckpt-4")


def test_what_was_saved_by_hand_is_spared_and_can_be_resumed_from(tmp_path):
    manager = manager_in(tmp_path)
    manager.save()
    by_hand = manager.checkpoint.save(tmp_path / "ckpt")
    manager.checkpoint.write(tmp_path / "ckpt-100")
    assert manager.latest_checkpoint == by_hand
    assert manager_in(tmp_path, checkpoint_name="other").latest_checkpoint == by_hand
    manager.save()
    manager.save()
    assert sorted(os.listdir(tmp_path)) == ["checkpoint", "ckpt-100", "ckpt-2", "ckpt-4"]


def test_an_index_of_version_1_is_taken_over_by_name(tmp_path):
    manager = manager_in(tmp_path)
    for name in ("best-1", "ckpt-7"):
        manager.checkpoint.write(tmp_path / name)
    (tmp_path / "checkpoint").write_text(
        json.dumps({"version": 1, "checkpoints": ["best-1", "ckpt-7"]})
    )
    assert manager.restore_or_initialize() == str(tmp_path / "ckpt-7")
    manager.save(8)
    assert sorted(os.listdir(tmp_path)) == ["best-1", "checkpoint", "ckpt-8"]


@pytest.mark.parametrize(("method", "calls"), [("write", 1), ("write", 2), ("delete", 0)])
def test_no_interruption_leaves_a_checkpoint_that_is_never_deleted(
    tmp_path, monkeypatch, method, calls
):
    manager = manager_in(tmp_path)
    manager.save(1)
    real, allowed = getattr(index.Index, method), iter(range(calls))

    def interrupted(*arguments):
        if next(allowed, None) is None:
            raise KeyboardInterrupt
        real(*arguments)

    with monkeypatch.context() as patch:
        patch.setattr(index.Index, method, interrupted)
        with pytest.raises(KeyboardInterrupt):
            manager.save(2)
    restarted = manager_in(tmp_path)
    assert restarted.restore_or_initialize()
    restarted.save(3)
    assert sorted(os.listdir(tmp_path)) == ["checkpoint", "ckpt-3"]


KILLED_WHILE_SAVING = """
import os, signal, sys
import tensorlet as tf

folder, event_wanted, count = sys.argv[1], sys.argv[2], [int(sys.argv[3])]
step = tf.Variable(1)
manager = tf.train.CheckpointManager(tf.train.Checkpoint(step=step), folder, max_to_keep=1)
manager.save()
step.assign(2)

def kill(event, arguments):
    if event == event_wanted and str(arguments[0]).endswith(".tmp"):
        count[0] -= 1
        if not count[0]:
            os.kill(os.getpid(), signal.SIGKILL)

sys.addaudithook(kill)
manager.save()
"""


@pytest.mark.slow
@pytest.mark.parametrize(("event", "count"), [("os.rename", 1), ("os.rename", 2), ("os.rename", 3)])
def test_killed_while_saving_the_previous_checkpoint_loads(tmp_path, event, count):
    killed = subprocess.run(
        [sys.executable, "-c", KILLED_WHILE_SAVING, tmp_path, event, str(count)]
    )
    assert killed.returncode == -signal.SIGKILL
    step = tf.Variable(0)
    manager = tf.train.CheckpointManager(tf.train.Checkpoint(step=step), tmp_path, max_to_keep=1)
    manager.restore_or_initialize()
    assert int(step) == 1
    manager.save()
    assert tf.io.gfile.listdir(tmp_path) == ["checkpoint", "ckpt-2"]
