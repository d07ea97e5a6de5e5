# SPDX-License-Identifier: Apache-2.0
"""Variables, modules, structures, optimizers, layers and random numbers."""

import collections
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import tensorlet as tf
from support.modes import run
from tensorlet.optimizers import SGD, Adam

pytestmark = pytest.mark.usefixtures("seeded")


def test_assignment_leaves_earlier_reads_alone():
    variable = tf.Variable([1, 2, 3])
    before, part = variable.read_value(), variable[1:]
    variable[0].assign(7)
    variable.assign_sub([1, 1, 1]).scatter_nd_add([[2], [2]], [5, 5])
    assert [x.numpy().tolist() for x in (before, part, variable)] == [[1, 2, 3], [2, 3], [6, 1, 12]]


def test_a_variable_keeps_its_dtype_and_shape():
    variable = tf.Variable([1.0])
    for value in ([1.0, 2.0], tf.constant([1])):
        with pytest.raises(ValueError, match=r"shape|dtype"):
            variable.assign(value)
    with pytest.raises(RuntimeError, match="assign_add"):
        variable += 1
    assert variable.numpy().tolist() == [1]
    assert tf.Variable([1.0], shape=[None]).assign([1.0, 2.0]).numpy().tolist() == [1, 2]


def test_updates_from_several_threads_are_all_kept():
    counts, one = tf.Variable(tf.zeros([5000])), tf.ones([5000])
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(counts.assign_add, [one] * 400))
    assert set(counts.numpy()) == {400}


def test_a_module_finds_each_variable_once():
    class MLPBlock(tf.Module):
        @tf.Module.with_name_scope
        def grow(self):
            self.w, self.b = tf.Variable(1.0, name="w"), tf.Variable(0.0, False, name="b")
            return self

    parent = tf.Module("parent")
    with parent.name_scope:
        child = MLPBlock().grow()
    parent.parts = {"children": [child, (child,)], 0: None}
    parent.z, child.owner = tf.Variable(2.0, name="z"), parent
    assert [v.name for v in parent.variables] == [
        "z:0",
        "parent/mlp_block/b:0",
        "parent/mlp_block/w:0",
    ]
    assert (parent.trainable_variables, parent.submodules) == ((parent.z, child.w), (child,))


def test_structures_come_apart_and_back_together():
    pair = collections.namedtuple("Pair", "left right")
    structure = {"b": [1, pair(2, None)], "a": collections.OrderedDict(y="text", x=(3,))}
    assert tf.nest.flatten(structure) == [3, "text", 1, 2, None]
    assert repr(tf.nest.pack_sequence_as(structure, tf.nest.flatten(structure))) == repr(structure)
    assert tf.nest.map_structure(max, [1, {"a": 5}], [2, {"a": 4}]) == [2, {"a": 5}]
    with pytest.raises(ValueError, match="5 leaves"):
        tf.nest.pack_sequence_as(structure, [1])
    with pytest.raises(ValueError, match="entries"):
        tf.nest.assert_same_structure({"a": 1}, {"b": 1})
    with pytest.raises(TypeError, match="a list and a tuple"):
        tf.nest.assert_same_structure([1], (1,))


# Where Keras 3.16 ends after three steps down sum(x**4) from [1, -2].
KERAS = [
    ("SGD", {}, [0.892992, -1.357928]),
    ("SGD", {"momentum": 0.9}, [0.796293, -0.702912]),
    ("SGD", {"momentum": 0.9, "nesterov": True, "clipvalue": 5}, [0.73321, -1.59755]),
    ("SGD", {"weight_decay": 0.5, "global_clipnorm": 2}, [0.977501, -1.910932]),
    ("Adam", {"learning_rate": 0.3}, [0.21992, -1.143454]),
    (
        "Adam",
        {"learning_rate": 0.3, "beta_2": 0.5, "amsgrad": True, "clipnorm": 20},
        [0.21012, -1.12834],
    ),
]


@pytest.mark.parametrize("wrap", [lambda step: step, tf.function], ids=["eager", "traced"])
@pytest.mark.parametrize(("kind", "options", "expected"), KERAS)
def test_optimizers_step_as_keras_does(kind, options, expected, wrap):
    x, optimizer = tf.Variable([1.0, -2.0]), getattr(tf.keras.optimizers, kind)(**options)
    step = wrap(lambda: optimizer.minimize(lambda: x**4, [x]))
    for _ in range(3):
        step()
    np.testing.assert_allclose(x, expected, rtol=1e-4)
    assert optimizer.iterations == 3


def test_a_bad_step_changes_nothing():
    a, b, optimizer = tf.Variable(1.0), tf.Variable([1.0]), Adam()
    with pytest.raises(ValueError, match="does not fit"):
        optimizer.apply_gradients([(1.0, a), ([1.0, 2.0], b)])
    with pytest.raises(ValueError, match="No gradients"):
        optimizer.apply_gradients([(None, a)])
    assert (a, optimizer.iterations) == (1, 0)


def test_the_learning_rate_can_change_and_constraints_hold():
    x, optimizer = tf.Variable([1.0, 5.0], constraint=tf.nn.relu), SGD(0.1)
    optimizer.learning_rate = 2
    optimizer.apply([tf.ones([2])], [x])
    assert x.numpy().tolist() == [0, 3]


def test_layers_build_on_first_use():
    layers = tf.keras.layers
    steps = [layers.Flatten(), layers.Dense(4, "relu"), layers.BatchNormalization(momentum=0)]
    model = tf.keras.Sequential([*steps, layers.Dropout(0.5)])
    x = np.random.default_rng(0).normal(size=(50, 2, 3))
    assert model.variables == []
    dropped = model(x, training=True)
    assert [v.name for v in model.trainable_variables] == [
        "kernel",
        "bias",
        "gamma",
        "beta",
    ]
    assert 0.3 < np.mean(dropped == 0) < 0.7
    np.testing.assert_allclose(tf.nn.moments(model(x), 0), [[0] * 4, [1] * 4], atol=0.02)
    model.layers[1].trainable = False
    assert (len(model.trainable_weights), len(model.non_trainable_weights)) == (2, 4)


def test_a_seed_gives_the_same_sequence_eagerly_traced_and_under_any_numpy():
    def draws():
        return tf.stack([tf.random.uniform([]), tf.random.uniform([]), tf.random.normal([])])

    eager = run("eager", draws)
    tf.random.set_seed(0)
    assert run("static", draws).tolist() == eager.tolist()
    np.testing.assert_allclose(eager, [0.24667823, 0.63469583, -1.4321226], rtol=1e-6)
    tf.random.set_seed(1)
    assert not np.any(draws() == eager)


def test_an_op_seed_has_a_sequence_of_its_own():
    first, second = (float(tf.random.uniform([], seed=7)) for _ in range(2))
    tf.random.set_seed(0)
    tf.random.uniform([])
    assert float(tf.random.uniform([], seed=7)) == first != second


def test_distributions():
    count = [20_000]
    np.testing.assert_allclose(tf.nn.moments(tf.random.normal(count, 3, 2), 0), [3, 4], rtol=0.05)
    assert 1.95 < tf.reduce_max(abs(tf.random.truncated_normal(count))) <= 2
    halves = tf.random.uniform(count, 100, 101, tf.float16).numpy()
    assert 100 == halves.min() < halves.max() < 101
    assert set(tf.random.uniform(count, -1, 2, tf.int32).numpy()) == {-1, 0, 1}
    classes = tf.random.categorical(tf.math.log([[1.0, 0.0, 3.0]]), count[0])
    np.testing.assert_allclose(np.bincount(classes[0]), [5000, 0, 15_000], rtol=0.05)
    shuffled = tf.random.shuffle(tf.range(20)).numpy().tolist()
    assert shuffled != sorted(shuffled) == list(range(20))


def test_dropout_keeps_the_expectation_and_masks_the_gradient_alike():
    x = tf.Variable(tf.ones([2, 5000]))
    with tf.GradientTape() as tape:
        y = tf.nn.dropout(x, 0.75, noise_shape=[1, None])
    assert set(y.numpy().ravel()) == {0, 4}
    assert np.mean(y) == pytest.approx(1, abs=0.1)
    np.testing.assert_array_equal(y[0], y[1])
    np.testing.assert_array_equal(tape.gradient(y, x), y)


@pytest.mark.parametrize(
    "write",
    [
        lambda table, row, column: table.scatter_nd_update([[row, column]], [1]),
        lambda table, row, column: table.scatter_nd_add([[row, column]], [1]),
        lambda table, row, column: table[row, column].assign(1),
    ],
)
def test_threads_that_write_different_elements_lose_nothing(write):
    table = tf.Variable(tf.zeros([4, 20_000], tf.int32))  # numpy lets go of the GIL to copy this.
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda index: write(table, index % 4, index), range(200)))
    assert tf.reduce_sum(table) == 200


@pytest.mark.parametrize("wrap", [lambda step: step, tf.function], ids=["eager", "traced"])
def test_the_learning_rate_changes_in_place_also_for_a_traced_step(wrap):
    x, optimizer = tf.Variable(0.0), SGD(8)
    step = tf.function(lambda: optimizer.apply([-1.0], [x]))

    @wrap
    def halve():
        optimizer.learning_rate *= 0.5

    for action in (step, halve, step, halve, step):
        action()
    assert x == 8 + 4 + 2


def test_a_schedule_advances_in_a_traced_step():
    x = tf.Variable(0.0)
    optimizer = SGD(tf.optimizers.schedules.PiecewiseConstantDecay([0, 1], [100.0, 10.0, 1.0]))
    step = tf.function(lambda: optimizer.apply([-1.0], [x]))
    for _ in range(4):
        step()
    assert (x, optimizer.learning_rate) == (112, 1)


def test_variables_can_be_spared_from_weight_decay():
    variables = [tf.Variable(1.0, name=name) for name in ("kernel", "bias", "gamma")]
    optimizer = tf.optimizers.AdamW(0.5, weight_decay=1)
    optimizer.exclude_from_weight_decay(variables[2:], ["^bi"])
    optimizer.apply([0.0] * 3, variables)
    assert list(map(float, variables)) == [0.5, 1, 1]
