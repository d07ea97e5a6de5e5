# SPDX-License-Identifier: Apache-2.0
"""`XLA_CPU:0`. With `TENSORLET_TEST_DEVICE=GPU:0`, the same tests run on a GPU."""

import os

import numpy as np
import pytest

import tensorlet as tf
from support.modes import ON_XLA, gradient, jit
from support.op_table import ROWS

pytestmark = ON_XLA
DEVICE = os.environ.get("TENSORLET_TEST_DEVICE", "XLA_CPU:0")
NAME = f"/device:{DEVICE}"


def is_there(*tensors):
    return all(tensor.device.endswith(NAME) for tensor in tensors)


def test_it_is_listed_by_its_type():
    kind = DEVICE.partition(":")[0]
    assert NAME in [each.name for each in tf.config.list_logical_devices(kind)]
    assert tf.config.list_physical_devices(kind)[0].device_type == kind
    assert "XLA_CPU" not in [each.device_type for each in tf.config.list_logical_devices()]


@pytest.mark.parametrize(
    "row", ROWS if "GPU" in DEVICE else ROWS[::4], ids=lambda row: row.ops.split()[0]
)
def test_the_op_table(row):
    with tf.device(DEVICE):
        result = row.function(*map(tf.constant, row.inputs))
    assert is_there(result)
    np.testing.assert_allclose(result, row.reference(*row.inputs), rtol=1e-6, atol=1e-9)


def test_ops_and_gradients_follow_their_inputs():
    with tf.device(DEVICE):
        x = tf.constant([1.0, 2.0], tf.float64)
    cube = lambda x: tf.gather(x, [1, 1]) ** 3  # noqa: E731
    for function in (cube, tf.function(cube), jit(cube)):
        value, slope = function(x), gradient(function)(x)
        assert is_there(value, slope)
        assert [value.numpy().tolist(), slope.numpy().tolist()] == [[8, 8], [0, 24]]


def test_a_check_is_an_error_there_too():
    with tf.device(DEVICE), pytest.raises(tf.errors.InvalidArgumentError, match="index 2"):
        tf.gather([1.0, 2.0], [2])


def test_variables_stay_there_between_steps_and_reach_a_checkpoint(tmp_path):
    optimizer = tf.keras.optimizers.Adam(0.5)  # Its count of steps is on the CPU.
    with tf.device(DEVICE):
        w = tf.Variable([1.0, 2.0])

    @jit
    def step():
        optimizer.minimize(lambda: tf.reduce_sum(w * w), [w])
        return w * 1

    step()
    read = w.read_value()
    result, storage = step(), w.handle.buffer.handle
    assert is_there(w, read, result)
    with pytest.raises(AttributeError):  # No copy has come back to numpy.
        object.__getattribute__(storage, "array")
    np.testing.assert_allclose(read, [0.5, 1.5], rtol=1e-5)

    checkpoint = tf.train.Checkpoint(w=w, optimizer=optimizer)
    path, expected = checkpoint.save(tmp_path / "model"), step().numpy()
    step()
    checkpoint.restore(path).assert_consumed()
    np.testing.assert_array_equal(step(), expected)
    assert is_there(w)
    assert int(optimizer.iterations) == 3
