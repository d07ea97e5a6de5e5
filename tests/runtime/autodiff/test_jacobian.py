# SPDX-License-Identifier: Apache-2.0
"""A batched backward pass gives what one pass for each element gives."""

import numpy as np
import pytest

import tensorlet as tf
from support.modes import MODES, run
from support.op_table import ROWS


def jacobians(function, inputs, **options):
    sources = [x for x in inputs if x.dtype.is_floating]
    with tf.GradientTape() as tape:
        tape.watch(sources)
        result = function(*inputs)
    return tape.jacobian(result, sources, "zero", **options) if result.dtype.is_floating else []


@pytest.mark.slow
@pytest.mark.parametrize("row", ROWS, ids=lambda row: row.ops.split()[0])
def test_every_gradient_in_the_op_table(row):
    inputs = list(map(tf.constant, row.inputs))
    expected = jacobians(row.function, inputs, experimental_use_pfor=False)
    found = jacobians(row.function, inputs, parallel_iterations=5)
    assert [x.shape for x in found] == [x.shape for x in expected]
    for got, wanted in zip(found, expected):
        np.testing.assert_allclose(got, wanted, rtol=1e-9, atol=1e-12)


@pytest.mark.parametrize("mode", MODES[:3])
def test_a_batch_jacobian(mode):
    w, x = np.arange(6.0).reshape(2, 3) / 9, np.arange(8.0).reshape(4, 2) / 9

    def slopes(x):
        with tf.GradientTape() as tape:
            tape.watch(x)
            y = tf.sin(x @ w)
        return tape.batch_jacobian(y, x)

    np.testing.assert_allclose(run(mode, slopes, x), np.cos(x @ w)[:, :, None] * w.T)


def test_a_graph_does_not_grow_with_the_target():
    def nodes(size):
        square = lambda x: jacobians(lambda x: tf.nn.softmax(x[None] @ tf.eye(size)), [x])  # noqa: E731
        graph = tf.function(square).get_concrete_function(tf.TensorSpec([size])).graph
        return len(graph.get_operations())

    assert nodes(3) == nodes(300)


def test_a_jacobian_has_a_gradient():
    x = tf.constant([1.0, 2.0])
    (third,) = jacobians(lambda x: jacobians(lambda x: x**3 * x[0], [x])[0], [x])
    assert third.numpy().tolist() == [[[12, 0], [0, 0]], [[0, 12], [12, 12]]]


def test_a_gradient_that_is_not_linear_gets_a_pass_for_each_element():
    @tf.custom_gradient
    def signed(x):
        return x * 2, lambda grad: tf.cast(grad > 0, grad.dtype) * 5

    (found,) = jacobians(signed, [tf.ones([3])])
    np.testing.assert_array_equal(found, 5 * np.eye(3))
