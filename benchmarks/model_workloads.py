# SPDX-License-Identifier: Apache-2.0
"""Realistic work, written once for TensorFlow and tensorlet alike.

Each function takes the library and a kind of `tf.function`, and returns a call of no arguments.
"""

import numpy as np


def normal(tf, *shape, scale=1.0):
    values = np.random.default_rng(shape).standard_normal(shape, np.float32)
    return tf.constant(scale * values)


def weights(tf, *shapes):
    return [
        tf.Variable(normal(tf, *shape, scale=0.05 + i / 1000)) for i, shape in enumerate(shapes)
    ]


def classes(tf, count, limit):
    return tf.constant(np.random.default_rng(0).integers(limit, size=count))


def sgd_step(tf, trace, loss, variables, *batch):
    optimizer = tf.keras.optimizers.SGD(0.01)
    optimizer.build(variables)

    @trace
    def step(*batch):
        with tf.GradientTape() as tape:
            value = loss(*batch)
        optimizer.apply_gradients(zip(tape.gradient(value, variables), variables))
        return value

    return lambda: step(*batch)


def embedding(tf, trace):
    (table,) = weights(tf, (100_000, 64))

    def loss(ids):
        return tf.reduce_sum(tf.nn.embedding_lookup(table, ids) ** 2)

    return sgd_step(tf, trace, loss, [table], classes(tf, 256, 100_000))


def jacobian(tf, trace):
    (matrix,), start = weights(tf, (500, 500)), normal(tf, 500)

    @trace
    def whole(x):
        with tf.GradientTape() as tape:
            tape.watch(x)
            y = tf.tanh(tf.linalg.matvec(matrix, x))
        return tape.jacobian(y, x)

    return lambda: whole(start)


def elementwise(tf, trace):
    start = normal(tf, 1_000_000)

    @trace
    def slope(x):
        with tf.GradientTape() as tape:
            tape.watch(x)
            y = x
            for _ in range(8):
                y = y - 0.1 * y * (y * y - 1.0) / (1.0 + y * y)
        return tape.gradient(y, x)

    return lambda: slope(start)


def transformer(tf, trace):
    """Four heads, on 8 sequences of 128 tokens of width 128."""
    variables = weights(tf, *[(128, 128)] * 4, (128, 512), (512, 128))
    *projections, mix, up, down = variables

    def normalized(x):
        mean, variance = tf.nn.moments(x, [-1], keepdims=True)
        return (x - mean) * tf.math.rsqrt(variance + 1e-5)

    def loss(x):
        unit = normalized(x)
        query, key, value = [tf.reshape(unit @ each, [8, 128, 4, 32]) for each in projections]
        attention = tf.nn.softmax(tf.einsum("bqhd,bkhd->bhqk", query, key) / 32**0.5)
        x += tf.reshape(tf.einsum("bhqk,bkhd->bqhd", attention, value), [8, 128, 128]) @ mix
        return tf.reduce_mean((x + tf.nn.gelu(normalized(x) @ up) @ down) ** 2)

    return sgd_step(tf, trace, loss, variables, normal(tf, 8, 128, 128))


def cnn(tf, trace):
    """Two convolutions with pooling, on 32 images of 28 x 28."""
    variables = weights(tf, (3, 3, 1, 32), (3, 3, 32, 64), (7 * 7 * 64, 10))

    def loss(x, labels):
        for filters in variables[:2]:
            x = tf.nn.max_pool2d(tf.nn.relu(tf.nn.conv2d(x, filters, 1, "SAME")), 2, 2, "SAME")
        scores = tf.reshape(x, [32, -1]) @ variables[2]
        return tf.reduce_mean(tf.nn.sparse_softmax_cross_entropy_with_logits(labels, scores))

    return sgd_step(tf, trace, loss, variables, normal(tf, 32, 28, 28, 1), classes(tf, 32, 10))


def recurrent(tf, trace):
    """300 steps of a loop, on 32 states of width 64."""
    variables = inward, onward = weights(tf, (64, 64), (64, 64))

    def loss(inputs):
        _, last = tf.while_loop(
            lambda i, _: i < 300,
            lambda i, state: (i + 1, tf.tanh(inputs[i] @ inward + state @ onward)),
            (0, tf.zeros([32, 64])),
            maximum_iterations=300,
        )
        return tf.reduce_mean(last**2)

    return sgd_step(tf, trace, loss, variables, normal(tf, 300, 32, 64))


def row_update(tf, _trace):
    (table,), row = weights(tf, (100_000, 64)), normal(tf, 1, 64)
    return lambda: (table.scatter_nd_update([[5]], row), row)[1]


def gelu(tf, _trace):
    x = normal(tf, 8, 128, 512)
    return lambda: tf.nn.gelu(x)


def top_k(tf, _trace):
    x = normal(tf, 8, 128, 512)
    return lambda: tf.math.top_k(x, 5).values
