# SPDX-License-Identifier: Apache-2.0
import hashlib
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import tensorlet as tf
from support.filesystems import read, write
from tensorlet.core import dtypes


class Dense(tf.Module):
    def __init__(self, fill, shape=(2, 2), dtype=tf.float32):
        super().__init__()
        self.w = tf.Variable(tf.cast(tf.fill(shape, fill), dtype))


class Net(tf.Module):
    def __init__(self, *layers):
        super().__init__()
        self.layers = list(layers)


class Lazy(tf.Module):
    def __call__(self, size=2):
        if not hasattr(self, "w"):
            self.w = tf.Variable(tf.zeros([size]))
        return self.w + 0


def train(model, optimizer, steps):
    for _ in range(steps):
        with tf.GradientTape() as tape:
            loss = sum(tf.reduce_sum(tf.sin(w)) for w in model.trainable_variables)
        variables = model.trainable_variables
        optimizer.apply_gradients(zip(tape.gradient(loss, variables), variables))


def values(model):
    return [variable.numpy().tolist() for variable in model.variables]


def training(fill=1, optimizer=None):
    optimizer = optimizer or tf.optimizers.Adam(0.1)
    return tf.train.Checkpoint(model=Net(Dense(fill), Dense(fill + 1)), optimizer=optimizer)


@pytest.mark.parametrize("steps_before", [0, 3])
@pytest.mark.parametrize("steps_to_undo", [0, 2])
def test_training_resumes_bit_for_bit(root, steps_before, steps_to_undo):
    original, resumed = training(), training(fill=7)
    train(original.model, original.optimizer, steps_before)
    train(resumed.model, resumed.optimizer, steps_to_undo)
    assert original.save(f"{root}/run/ckpt") == f"{root}/run/ckpt-1"
    resumed.restore(tf.train.latest_checkpoint(f"{root}/run")).assert_consumed()
    for each in (original, resumed):
        train(each.model, each.optimizer, 2)
    assert values(resumed.model) == values(original.model)
    assert resumed.save(f"{root}/run/ckpt").endswith("-2")


@pytest.mark.parametrize("shape", [(), (0, 3), (2, 3)])
def test_every_dtype_survives(tmp_path, shape):
    numbers = np.arange(np.prod(shape, dtype=int)).reshape(shape)
    arrays = {d.name: numbers.astype(d.as_numpy_dtype) for d in dtypes.VALUES - {tf.string}}
    arrays["a/string"] = np.full(shape, None)
    arrays["a/string"].fill(b"\0\xff\0")
    saved = {name: tf.Variable(array.T) for name, array in arrays.items()}
    fresh = {name: tf.Variable(tf.zeros_like(variable)) for name, variable in saved.items()}
    tf.train.Checkpoint(all=fresh).read(tf.train.Checkpoint(all=saved).write(tmp_path / "c"))
    for name, array in arrays.items():
        np.testing.assert_array_equal(np.asarray(fresh[name]), array.T, strict=True)


def test_a_shared_object_is_saved_once_and_found_by_either_path(tmp_path):
    layer = Dense(5)
    layer.parent = model = Net(layer, layer)
    path = tf.train.Checkpoint(first=layer, model=model).write(tmp_path / "c")
    assert tf.train.list_variables(path) == [("first/w", [2, 2]), ("save_counter", [])]
    untied = Net(Dense(0), Dense(0))
    tf.train.Checkpoint(model=untied).restore(path).assert_consumed()
    assert values(untied) == [tf.train.load_variable(path, "first/w").tolist()] * 2


def test_an_object_may_be_left_out_as_a_whole(tmp_path):
    original, model = training(), Net(Dense(0), Dense(0))
    train(original.model, original.optimizer, 1)
    status = tf.train.Checkpoint(model=model).restore(original.save(tmp_path / "c"))
    assert values(model) == values(original.model)
    with pytest.raises(AssertionError, match="optimizer/iterations"):
        status.expect_partial().assert_consumed()


def test_nested_checkpoints_pick_out_one_variable(tmp_path):
    model = Dense(1, ())
    model.bias, bias = tf.Variable(2.0), tf.Variable(0.0)
    path = tf.train.Checkpoint(variables=model).write(tmp_path / "c")
    tf.train.Checkpoint(variables=tf.train.Checkpoint(bias=bias)).restore(path)
    assert float(bias) == 2


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: {"model": Net(Dense(0), Dense(0, (2, 3)))}, "model/layers/1/w was saved as"),
        (lambda: {"model": Net(Dense(0), Dense(0, dtype=tf.float64))}, "but is float64"),
        (lambda: {"model": Net(Dense(0))}, "layers/1/w is only in the checkpoint"),
        (lambda: {"model": Net(Dense(0), Dense(0), Dense(0))}, "layers/2/w is not in the"),
        (lambda: {"net": Lazy()}, "it holds model, optimizer, not net"),
        (lambda: {"model": Net(Dense(0), Dense(0)), "optimizer": tf.optimizers.SGD()}, "slots"),
    ],
)
def test_a_mismatch_is_refused_before_any_variable_changes(tmp_path, make, message):
    path = training().save(tmp_path / "c")
    checkpoint = tf.train.Checkpoint(**make())
    before = values(checkpoint)
    with pytest.raises(ValueError, match=message):
        checkpoint.restore(path)
    assert values(checkpoint) == before


def test_a_partial_restore_must_be_asked_for(tmp_path):
    model = Net(Dense(0, ()), Dense(0, ()))
    path = tf.train.Checkpoint(Net(Dense(4, ()))).write(tmp_path / "c")
    status = tf.train.Checkpoint(model).restore(path, allow_partial=True)
    assert values(model) == [4, 0]
    with pytest.raises(AssertionError, match="layers/1/w"):
        status.assert_existing_objects_matched()


def test_a_module_that_is_not_built_yet_is_restored_as_it_builds(tmp_path):
    original, resumed, misfit = (
        tf.train.Checkpoint(model=Net(Lazy()), optimizer=tf.optimizers.Adam()) for _ in range(3)
    )
    original.model.layers[0]()
    train(original.model, original.optimizer, 2)
    path = original.save(tmp_path / "c")
    status = resumed.restore(path)
    assert [tf.function(resumed.model.layers[0])().numpy().tolist()] == values(original.model)
    status.assert_consumed()
    misfit.restore(path)
    with pytest.warns(UserWarning, match="model/layers/0 is not built yet"):
        misfit.write(tmp_path / "too-early")
    with pytest.raises(ValueError, match="was saved as"):
        misfit.model.layers[0](size=3)


def test_any_flipped_byte_or_lost_tail_is_refused(tmp_path):
    variable = tf.Variable([1.0, 2.0])
    checkpoint = tf.train.Checkpoint(v=variable)
    path = checkpoint.write(tmp_path / "c")
    sound = read(path)
    variable.assign([0, 0])
    for at in range(0, len(sound), 3):
        for damaged in (sound[:at], sound[:at] + bytes([sound[at] ^ 1]) + sound[at + 1 :]):
            write(path, damaged)
            with pytest.raises(tf.errors.DataLossError):
                checkpoint.restore(path)
    assert variable.numpy().tolist() == [0, 0]


@pytest.mark.parametrize(
    ("old", "new", "error"),
    [
        (b"checkpoint\x01", b"checkpoint\x02", tf.errors.UnimplementedError),
        (b'"int64"', b'"|O8"  ', tf.errors.DataLossError),
        (b'"shape": []', b'"shape":[9]', tf.errors.DataLossError),
    ],
)
def test_a_later_version_or_a_false_header_is_refused(tmp_path, old, new, error):
    path = tf.train.Checkpoint().write(tmp_path / "c")
    body = read(path)[:-32].replace(old, new)
    write(path, body + hashlib.sha256(body).digest())
    with pytest.raises(error):
        tf.train.Checkpoint().restore(path)


def test_version_1_still_loads():
    layer = Dense(0)
    checkpoint = tf.train.Checkpoint(
        model=Net(layer, layer), optimizer=tf.optimizers.Adam(), words=tf.Variable(["", ""])
    )
    checkpoint.restore(Path(__file__).with_name("version-1.ckpt")).assert_consumed()
    np.testing.assert_allclose(layer.w.numpy(), [[0.9, 1.9], [2.9, 3.9]], rtol=1e-4)
    assert checkpoint.words.numpy().tolist() == [b"one", "żółw".encode()]
    assert int(checkpoint.optimizer.iterations) == int(checkpoint.save_counter) == 1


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


def test_what_cannot_be_saved_is_not_dropped_in_silence(tmp_path):
    with pytest.raises(ValueError, match="step is a int"):
        tf.train.Checkpoint(step=3)
    run = training()
    train(run.model, run.optimizer, 1)
    with pytest.warns(UserWarning, match="4 slots of optimizer are not saved"):
        tf.train.Checkpoint(optimizer=run.optimizer).write(tmp_path / "c")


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
@pytest.mark.parametrize(("event", "count"), [("open", 2), ("os.rename", 1), ("os.rename", 2)])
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
