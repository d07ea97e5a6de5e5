# SPDX-License-Identifier: Apache-2.0
"""A few rows of a large variable change in place, and nobody can tell."""

import pickle
import threading
import tracemalloc

import numpy as np
import pytest

import tensorlet as tf
from support.modes import gradient

WRITES = {
    "update": lambda v: v.scatter_nd_update([[1]], [[7.0] * 50]),
    "add": lambda v: v.scatter_nd_add([[1], [1]], [[3.5] * 50] * 2),
    "slice": lambda v: v[1].assign([7.0] * 50),
}


def peak_bytes(work):
    tracemalloc.start()
    try:
        work()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("write", WRITES.values(), ids=WRITES)
def test_a_write_copies_nothing_unless_a_reader_holds_the_array(write):
    v = tf.Variable(tf.zeros([10_000, 50]))
    assert peak_bytes(lambda: write(v)) < 200_000
    for read in (tf.Variable.read_value, lambda v: v[1:3], tf.transpose):
        v.assign(tf.zeros([10_000, 50]))
        held = read(v)
        write(v)
        assert not held.numpy().any()
        assert v.numpy().sum() == 350


@pytest.mark.parametrize("write", WRITES.values(), ids=WRITES)
def test_a_write_leaves_the_tensor_that_was_assigned(write):
    start = tf.zeros([2, 50])
    first, second = tf.Variable(start), tf.Variable(start[::-1])
    write(first), write(second)
    assert not start.numpy().any()


def test_a_refused_write_changes_nothing():
    v = tf.Variable([1.0, 2.0])
    with pytest.raises(tf.errors.InvalidArgumentError, match=r"not in \[0, 2\)"):
        v.scatter_nd_add([[0], [2]], [1.0, 1.0])
    assert v.numpy().tolist() == [1, 2]


def test_a_reader_in_another_thread_never_sees_half_a_write():
    v, ones = tf.Variable(tf.zeros([1, 100_000])), tf.ones([100_000])
    writer = threading.Thread(target=lambda: [v[0].assign(ones * i) for i in range(150)])
    writer.start()
    while writer.is_alive():
        read = v.read_value()
        assert tf.reduce_min(read) == tf.reduce_max(read)
    assert float(v[0, 0]) == 149


def loss_of(table):
    return tf.reduce_sum(tf.gather(table, [[3, 1], [3, 0]]) ** 2) + tf.gather(table, 1)[0]


@pytest.mark.parametrize("wrap", [lambda f: f, tf.function], ids=["eager", "traced"])
def test_sgd_touches_only_the_rows_that_were_looked_up(wrap):
    table, optimizer = tf.Variable(tf.ones([10_000, 50])), tf.keras.optimizers.SGD(0.25)
    step = wrap(lambda: optimizer.minimize(lambda: loss_of(table), [table]))
    step()
    assert table.numpy()[:5, :2].tolist() == [[0.5, 0.5], [0.25, 0.5], [1, 1], [0, 0], [1, 1]]
    assert peak_bytes(step) < 200_000


@pytest.mark.parametrize(
    "use",
    [
        lambda g: g + 0,
        np.asarray,
        lambda g: pickle.loads(pickle.dumps(g)),
        tf.Variable,
        tf.function(lambda g: g),
        lambda g: tf.function(lambda: g + 0)(),
        lambda g: tf.clip_by_global_norm([g], 99.0)[0][0],
        lambda g: tf.stack(list(g)),
        lambda g: gradient(lambda g: g * g / 2)(g),
    ],
)
def test_the_gradient_of_gather_is_a_dense_tensor_to_all_else(use):
    grad = gradient(loss_of)(tf.ones([9, 1]))
    assert (grad.shape, grad.dtype) == ([9, 1], tf.float32)
    np.testing.assert_allclose(np.ravel(use(grad)), [2, 3, 0, 4, 0, 0, 0, 0, 0], rtol=1e-6)


@pytest.mark.parametrize("options", [{"momentum": 0.5}, {"clipnorm": 1.0}, {"weight_decay": 0.1}])
def test_sgd_with_options_steps_as_on_a_dense_gradient(options):
    def trained(convert):
        table, optimizer = tf.Variable(tf.ones([9, 2])), tf.keras.optimizers.SGD(0.1, **options)
        for _ in range(2):
            optimizer.apply([convert(gradient(loss_of)(table))], [table])
        return table

    np.testing.assert_allclose(trained(lambda g: g), trained(np.asarray), rtol=1e-6)
