# SPDX-License-Identifier: Apache-2.0
"""`jit_compile=True` gives what numpy gives: values, gradients, variables and errors."""

import threading

import numpy as np
import pytest

import tensorlet as tf
from support.modes import ON_XLA, gradient, jit

pytestmark = ON_XLA
X = np.array([[0.5, -1.0], [2.0, 0.25], [-0.75, 1.5]])


def branch(x):
    return tf.cond(x[0, 0] > 0, lambda: tf.sin(x) * x, lambda: tf.exp(x) * x)


def counted_loop(x):
    total = x[0]
    for i in tf.range(3):
        total = tf.tanh(total * x[i])
    return total


def bounded_loop(x):
    grow = lambda y: [y * 1.5 + tf.sin(x)]  # noqa: E731
    return tf.while_loop(lambda y: tf.reduce_sum(y * y) < 500, grow, [x], maximum_iterations=40)[0]


def branch_in_loop(x):
    total = x[0]
    for row in x:
        if row[0] > 0:
            total *= row
        else:
            total = tf.cos(total) + row
        if total[1] > 5:
            break
    return total


def loop_in_loop(x):
    for _ in tf.range(2):
        for j in tf.range(3):
            x = tf.sin(x * x[j])
    return x


def loop_in_branch(x):
    return counted_loop(x) if x[0, 0] > 0 else x[1] * x[2]


def rows(x):
    mapped = tf.map_fn(lambda row: row * row[0], x)
    return tf.scan(lambda total, row: tf.tanh(total * row), mapped)


def calling(x):
    return tf.function(branch)(x) * jit(counted_loop)(x)


def long_chain(x):
    wide = tf.tile(x, [20_001, 1])
    for _ in range(12):
        wide = wide / (1 + wide * wide) + x[0]
    return wide[-4:] + wide[:4]


PROGRAMS = [
    *(branch, counted_loop, bounded_loop, branch_in_loop, loop_in_loop, loop_in_branch, rows),
    *(calling, long_chain),
]


@pytest.mark.parametrize("program", PROGRAMS)
def test_values_and_gradients_are_those_of_an_eager_run(program):
    inside = jit(lambda x: (program(x), gradient(tf.function(program))(x)))
    outside = gradient(jit(program))
    for x in map(tf.constant, (X, -X)):
        value, slope = program(x), gradient(program)(x)
        for got, expected in zip([*inside(x), outside(x)], [value, slope, slope]):
            assert got.dtype is tf.float64
            np.testing.assert_allclose(got, expected, rtol=1e-11)


def test_a_graph_on_numpy_differentiates_a_function_on_xla():
    expected = gradient(rows)(tf.constant(X))
    np.testing.assert_allclose(tf.function(gradient(jit(rows)))(tf.constant(X)), expected)


def test_second_derivatives():
    x, curve = tf.constant(X), lambda x: tf.sin(x) * x
    np.testing.assert_allclose(gradient(jit(curve), 2)(x), gradient(curve, 2)(x))


def test_one_trace_serves_each_shape():
    centred = lambda x: tf.reshape(x - tf.reduce_mean(x, 0), [tf.shape(x)[0] * 2]) ** 2  # noqa: E731
    compiled = jit(centred, input_signature=[tf.TensorSpec([None, 2], tf.float64)])
    for x in map(tf.constant, (X, X[:2])):
        np.testing.assert_allclose(gradient(compiled)(x), gradient(centred)(x))


def test_a_loop_whose_length_depends_on_values():
    @jit
    def collatz(n):
        steps = 0
        while n != 1:
            n = n // 2 if n % 2 == 0 else 3 * n + 1
            steps += 1
        return steps

    assert int(collatz(tf.constant(27))) == 111


def train(wrap, optimizer):
    tf.random.set_seed(3)
    layers = tf.keras.layers
    model = tf.keras.Sequential(
        [
            layers.Embedding(9, 4),
            layers.Reshape((2, 2, 4)),
            layers.Conv2D(3, 2, padding="same", activation="gelu"),
            layers.BatchNormalization(),
            layers.MaxPooling2D(),
            layers.Flatten(),
            layers.Dropout(0.25),
            layers.Dense(3),
        ]
    )
    loss_of = tf.keras.losses.SparseCategoricalCrossentropy(from_logits=True)
    ids, labels = tf.constant(np.arange(24).reshape(6, 4) * 5 % 9), tf.constant([0, 1, 2, 2, 1, 0])
    model(ids)

    @wrap
    def step(x, y):
        with tf.GradientTape() as tape:
            loss = loss_of(y, model(x, training=True))
        optimizer.minimize(loss, model.trainable_variables, tape)
        return loss

    return [[step(ids, labels) for _ in range(4)], *model.get_weights()]


@pytest.mark.parametrize("optimizer", [tf.keras.optimizers.SGD, tf.keras.optimizers.Adam])
def test_a_model_with_dropout_trains_as_on_numpy(optimizer):
    for got, expected in zip(train(jit, optimizer()), train(tf.function, optimizer())):
        np.testing.assert_allclose(got, expected, rtol=2e-3, atol=2e-4)


@pytest.mark.parametrize("dtype", [tf.float16, tf.float64, tf.uint8, tf.int64, tf.complex64])
def test_every_kind_of_write(dtype):
    def write(v, w, x, where):
        before = v + 0
        v.assign_add(x)
        w.scatter_nd_update([[1], [0], [1]], x)
        v.scatter_nd_add([[where], [where]], x[:2])
        v.scatter_nd_sub([[2]], x[:1])
        for i in tf.range(2):
            if i < where:
                w[i].assign(v[i + 1])
        v.assign_sub(x)
        return before, v.read_value()

    def outcome(function):
        v = tf.Variable(tf.cast([3, 4, 5], dtype))
        return [*function(v, v, tf.cast([1, 2, 3], dtype), tf.constant(1)), v]

    np.testing.assert_array_equal(outcome(jit(write)), outcome(write))


def test_what_was_read_stays_as_it_was():
    start = tf.zeros([1024, 16])
    v = tf.Variable(start)
    step = jit(lambda: v.scatter_nd_add([[0, 0]], [1.0]).read_value())
    seen = [start]
    for _ in range(2):
        seen += [step(), v.read_value()]
        v.scatter_nd_add([[0, 0]], [10.0])
    assert [float(x[0, 0]) for x in (*seen, v)] == [0, 1, 1, 12, 12, 22]


def test_threads_lose_no_update():
    a, b = tf.Variable(0), tf.Variable(0)
    steps = [jit(lambda x=x, y=y: (x.assign_add(1), y.assign_add(1))) for x, y in ((a, b), (b, a))]
    steps.append(lambda: (a.assign_add(1), b.assign_add(1)))
    threads = [threading.Thread(target=lambda f=f: [f() for _ in range(200)]) for f in steps]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert (int(a), int(b)) == (600, 600)


def overflowing(i):
    total = 2**30
    for _ in tf.range(i - 5):
        total += total
    return total


TABLE = tf.constant(X)
CHECKED = {
    "gather": lambda i: tf.gather(TABLE, [0, i]),
    "negative gather": lambda i: tf.gather(TABLE, -i),
    "gather_nd": lambda i: tf.gather_nd(TABLE, [[0, i]]),
    "subscript": lambda i: TABLE[..., i],
    "slice": lambda i: tf.slice(TABLE, [i, 0], [2, 1]),
    "scatter_nd": lambda i: tf.scatter_nd([[i]], [1.0], [3]),
    "update": lambda i: tf.tensor_scatter_nd_update(TABLE[0], [[i]], TABLE[0, :1]),
    "label": lambda i: tf.nn.sparse_softmax_cross_entropy_with_logits([i], TABLE[:1]),
    "division": lambda i: 1 // (i - 7),
    "remainder": lambda i: 1 % (i - 7),
    "power": lambda i: i ** (1 - i),
    "inverse": lambda i: tf.linalg.inv(tf.eye(2) * tf.cast(i - 7, tf.float32)),
    "read": lambda i: tf.TensorArray(tf.float64, 3).unstack(TABLE).read(i),
    "write": lambda i: tf.TensorArray(tf.int32, 3).write(i, 1).stack(),
    "assertion": lambda i: (tf.debugging.assert_less(i, 5), i)[1],
    "in a branch": lambda i: TABLE[i] if i > 0 else TABLE[i + 1],
    "in a loop": lambda i: tf.while_loop(lambda j: tf.range(3)[j] < i, lambda j: [j + 1], [0])[0],
    "overflow": overflowing,
}


@pytest.mark.parametrize("name", CHECKED)
def test_a_failed_check_is_an_error_after_which_nothing_is_assigned(name):
    before, after, rows = tf.Variable(0), tf.Variable(0), tf.Variable([0, 0])

    @jit
    def step(i):
        before.assign_add(1)
        result = CHECKED[name](i)
        after.assign_add(1)
        rows.scatter_nd_add([[0]], [1])
        rows[1].assign(rows[1] + 1)
        return result

    step(tf.constant(0))
    with pytest.raises(tf.errors.InvalidArgumentError, match=r"in node .*test_functions\.py"):
        step(tf.constant(7))
    assert [int(before), int(after), *rows.numpy()] == [2, 1, 1, 1]


def test_the_error_names_the_first_bad_index():
    with pytest.raises(tf.errors.InvalidArgumentError, match=r"index 9 is not in \[0, 3\)"):
        jit(lambda i: tf.gather(TABLE, i) + tf.gather(TABLE, i + 1))(tf.constant([1, 9, 5]))


def test_jax_keeps_its_own_settings():
    import jax

    large = tf.constant(2**40 + 1, tf.int64)
    with jax.numpy_rank_promotion("raise"), jax.numpy_dtype_promotion("strict"):
        assert jit(lambda x: x + tf.ones([1, 1], tf.int64) + [1])(large).numpy() == 2**40 + 3
    assert jax.numpy.asarray(np.ones(1)).dtype == np.float32


def unbounded_loop(x):
    while x < 10:
        x *= 2
    return x


@pytest.mark.parametrize(
    ("function", "reason"),
    [
        (lambda x: tf.where([x > 0]), r"no such op \(op Where, made at File .*test_functions"),
        (lambda x: tf.zeros([tf.cast(x, tf.int32)]), "a shape depends on values"),
        (lambda x: tf.py_function(lambda y: y + 1, [x], tf.float32), "EagerPyFunc"),
        (gradient(tf.function(unbounded_loop)), "such as maximum_iterations"),
        (lambda x: tf.random.uniform([], 1, 1) if x > 0 else x, "random numbers are drawn before"),
    ],
)
def test_what_xla_cannot_take_runs_on_numpy_and_says_why_once(function, reason):
    calls = tf.Variable(0)
    compiled = jit(lambda x: (calls.assign_add(1), function(x))[1])
    with pytest.warns(tf.graph.JitFallbackWarning, match=reason) as warnings:
        results = [compiled(tf.constant(3.0)) for _ in range(2)]
    np.testing.assert_array_equal(results, [function(tf.constant(3.0))] * 2)
    assert (len(warnings), int(calls)) == (1, 2)
