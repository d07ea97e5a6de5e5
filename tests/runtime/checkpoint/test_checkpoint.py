# SPDX-License-Identifier: Apache-2.0
import collections
import hashlib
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
    assert tf.train.list_variables(misfit.write(tmp_path / "early")) == tf.train.list_variables(
        path
    )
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
        (b"checkpoint\x02", b"checkpoint\x03", tf.errors.UnimplementedError),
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
    layer.batches = iter(tf.data.Dataset.range(3))  # Version 1 saved no iterators.
    checkpoint = tf.train.Checkpoint(
        model=Net(layer, layer), optimizer=tf.optimizers.Adam(), words=tf.Variable(["", ""])
    )
    status = checkpoint.restore(Path(__file__).with_name("version-1.ckpt"))
    del layer.batches
    status.assert_consumed()
    np.testing.assert_allclose(layer.w.numpy(), [[0.9, 1.9], [2.9, 3.9]], rtol=1e-4)
    assert checkpoint.words.numpy().tolist() == [b"one", "żółw".encode()]
    assert int(checkpoint.optimizer.iterations) == int(checkpoint.save_counter) == 1


def test_version_1_cannot_give_slots_to_variables_that_it_does_not_restore():
    optimizer = tf.optimizers.Adam()
    tf.train.Checkpoint(optimizer=optimizer).restore(Path(__file__).with_name("version-1.ckpt"))
    with pytest.raises(ValueError, match="need model/layers/0/w in the same restore"):
        train(Dense(0), optimizer, 1)


def test_what_cannot_be_saved_is_not_dropped_in_silence(tmp_path):
    with pytest.raises(ValueError, match="step is a int"):
        tf.train.Checkpoint(step=3)
    with pytest.raises(ValueError, match="history holds a float"):
        tf.train.Checkpoint(history={"loss": [0.5]})
    model = Net()
    model.parts = {Dense(1)}
    with pytest.raises(ValueError, match="model/parts is a set"):
        tf.train.Checkpoint(model=model).write(tmp_path / "c")
    model.parts = Dense(1)
    with pytest.raises(ValueError, match="parts/w names both"):
        tf.train.Checkpoint(model, parts=Dense(2)).write(tmp_path / "c")


def test_variables_in_a_deque_or_in_an_optimizers_own_list_are_saved(tmp_path):
    optimizer = tf.optimizers.SGD()
    optimizer.recent = [collections.deque([tf.Variable(1.0)])]
    path = tf.train.Checkpoint(optimizer=optimizer).write(tmp_path / "c")
    assert tf.train.load_variable(path, "optimizer/recent/0/0") == 1


@pytest.mark.parametrize("action", ["write", "save", "restore"])
def test_a_function_cannot_save_or_restore_only_while_it_is_traced(tmp_path, action):
    checkpoint = tf.train.Checkpoint(weight=tf.Variable(1.0))
    path = checkpoint.write(tmp_path / "c")
    with pytest.raises(RuntimeError, match=r"inside a tf\.function"):
        tf.function(lambda: getattr(checkpoint, action)(path))()


def test_an_iterator_resumes_where_it_was_saved(tmp_path):
    def loader():
        module = tf.Module()
        module.batches = iter(tf.data.Dataset.range(9).shuffle(4).repeat().batch(2))
        return module

    original, resumed = loader(), loader()
    next(original.batches)
    path = tf.train.Checkpoint(data=original, batches=original.batches).write(tmp_path / "c")
    tf.train.Checkpoint(data=resumed).restore(path).assert_consumed()
    for _ in range(3):
        np.testing.assert_array_equal(next(resumed.batches), next(original.batches))
    endless = tf.data.Dataset.from_generator(
        lambda: [1], output_signature=tf.TensorSpec([], tf.int32)
    )
    with pytest.raises(tf.errors.UnimplementedError):
        tf.train.Checkpoint(batches=iter(endless)).write(tmp_path / "c")


def trained_for(steps, fill=1):
    run = training(fill)
    train(run.model, run.optimizer, steps)
    return run


@pytest.mark.parametrize("steps_to_undo", [0, 1])
@pytest.mark.parametrize("order", [("model", "optimizer"), ("optimizer", "model")])
@pytest.mark.parametrize("files", ["one", "two", "two, saved again"])
def test_an_optimizer_that_is_restored_on_its_own_has_its_slots(
    tmp_path, files, order, steps_to_undo
):
    original, resumed = trained_for(3), trained_for(steps_to_undo, fill=7)
    for name in order:
        part = tf.train.Checkpoint(**{name: getattr(original, name)})
        path = (original if files == "one" else part).write(tmp_path / name)
        if files == "two, saved again":
            between = tf.train.Checkpoint(**{name: getattr(training(), name)})
            between.restore(path)
            between.write(path)
        tf.train.Checkpoint(**{name: getattr(resumed, name)}).restore(path)
    for each in (original, resumed):
        train(each.model, each.optimizer, 2)
    assert values(resumed.model) == values(original.model)


def test_slots_that_go_by_position_must_fit(tmp_path):
    optimizer, other = tf.optimizers.Adam(), tf.Variable([1.0])
    tf.train.Checkpoint(optimizer=optimizer).restore(trained_for(1).write(tmp_path / "c"))
    with pytest.raises(ValueError, match=r"was saved as float32\[2,2\]"):
        optimizer.apply_gradients([([1.0], other)])
    assert other.numpy() == 1
