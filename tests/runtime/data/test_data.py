# SPDX-License-Identifier: Apache-2.0
"""Datasets give the same elements to Python's loops and to a graph's."""

import numpy as np
import pytest

import tensorlet as tf

Dataset = tf.data.Dataset
ONE_TO_FIVE = [1, 2, 3, 4, 5]


def five():
    return Dataset.from_tensor_slices(ONE_TO_FIVE)


def listed(dataset):
    plain = lambda leaf: np.asarray(leaf).tolist()  # noqa: E731
    return [tf.nest.map_structure(plain, each) for each in dataset.as_numpy_iterator()]


def halve_if_even(x):
    if x % 2 == 0:
        return x // 2
    return x


PIPELINES = {
    "slices": (five, ONE_TO_FIVE),
    "no slices": (lambda: Dataset.from_tensor_slices(tf.zeros([0], tf.int32)), []),
    "whole": (lambda: Dataset.from_tensors([1, 2]), [[1, 2]]),
    "range": (lambda: Dataset.range(7, 0, -3), [7, 4, 1]),
    "map": (lambda: five().map(halve_if_even), [1, 1, 3, 2, 5]),
    "batch": (lambda: five().batch(2), [[1, 2], [3, 4], [5]]),
    "full batches": (lambda: five().batch(2, drop_remainder=True), [[1, 2], [3, 4]]),
    "repeat": (lambda: five().skip(3).repeat(2), [4, 5, 4, 5]),
    "take": (lambda: five().take(2).take(9).take(-1).prefetch(tf.data.AUTOTUNE), [1, 2]),
    "skip all": (lambda: five().skip(-1), []),
    "zip": (lambda: Dataset.zip(five(), five().skip(3)).map(lambda a, b: a * b), [4, 10]),
    "enumerate": (lambda: five().skip(3).enumerate(8).map(lambda index, _: index), [8, 9]),
}
OF_UNKNOWN_LENGTH = {
    "filter": (lambda: five().filter(lambda x: x > 3), [4, 5]),
    "endless": (lambda: five().take(2).repeat().filter(lambda x: x > 0).take(3), [1, 2, 1]),
    "endless nothing": (lambda: five().filter(lambda x: x > 9).repeat(), []),
    "generator": (lambda: Dataset.from_generator(range, tf.int32, (), args=[3]), [0, 1, 2]),
}


def digest(dataset):
    total = tf.constant(0)
    for index, element in enumerate(dataset):
        total += (tf.cast(index, tf.int32) + 1) * tf.cast(tf.reduce_sum(element), tf.int32)
    return total


@pytest.mark.parametrize("name", {**PIPELINES, **OF_UNKNOWN_LENGTH})
def test_a_pipeline_is_the_same_eagerly_passed_to_a_graph_and_built_in_one(name):
    build, expected = {**PIPELINES, **OF_UNKNOWN_LENGTH}[name]
    dataset = build()
    assert listed(dataset) == listed(dataset) == expected
    weighted = sum(place * np.sum(each) for place, each in enumerate(expected, 1))
    assert tf.function(digest)(dataset) == weighted
    built_inside = tf.function(lambda: digest(build()))
    assert built_inside() == built_inside() == weighted
    if name in PIPELINES:
        assert len(dataset) == len(expected)
    else:
        with pytest.raises(TypeError):
            len(dataset)


def test_tuples_and_dicts_are_structure():
    dataset = Dataset.from_tensor_slices(({"y": [b"a", b"b"], "x": [[1.0], [2.0]]}, [0, 1]))
    assert listed(dataset.batch(2)) == [({"x": [[1], [2]], "y": [b"a", b"b"]}, [0, 1])]
    assert dataset.batch(2).element_spec[0]["x"] == tf.TensorSpec([None, 1])
    swapped = dataset.map(lambda features, label: [label, features["y"]])
    assert listed(swapped) == [(0, b"a"), (1, b"b")]
    spec = {"b": tf.TensorSpec([None], tf.int32), "a": tf.TensorSpec([], tf.float32)}
    generated = Dataset.from_generator(lambda: [{"a": 1, "b": [2, 3]}], output_signature=spec)
    assert listed(generated) == [{"a": 1.0, "b": [2, 3]}]


def test_like_datasets_share_one_trace_that_does_not_grow_with_them():
    @tf.function
    def distance(dataset):
        total = tf.constant(0)
        for x, y in dataset:
            total += tf.abs(y - x)
        return total

    def pairs(count):
        return Dataset.from_generator(lambda: [(1, 3)] * count, (tf.int32, tf.int32), ((), ()))

    assert (distance(pairs(3)), distance(pairs(100))) == (6, 200)
    assert distance.get_concrete_function(pairs(1))(pairs(4)) == 8
    assert distance.experimental_get_tracing_count() == 1


def test_an_iterator_advances_on_each_call_and_loses_nothing_to_a_break():
    @tf.function
    def first_even(iterator):
        found = -1
        for x in iterator:
            if x % 2 == 0:
                found = x
                break
        return found

    take, iterator = tf.function(lambda it: next(it)), iter(five())
    assert [take(iterator), first_even(iterator), next(iterator)] == [1, 2, 3]
    assert [take(iterator), take(iterator)] == [4, 5]
    with pytest.raises(tf.errors.OutOfRangeError):
        take(iterator)
    with pytest.raises(StopIteration):
        next(iterator)


def test_training_in_a_graph_matches_the_eager_loop():
    x = np.linspace(-1, 1, 10, dtype=np.float32)
    dataset = Dataset.from_tensor_slices((x, 3 * x)).batch(4).repeat(20)

    def fit(weight):
        for features, targets in dataset:
            with tf.GradientTape() as tape:
                loss = tf.reduce_mean((weight * features - targets) ** 2)
            weight.assign_sub(0.3 * tape.gradient(loss, weight))

    eager, traced = tf.Variable(0.0), tf.Variable(0.0)
    fit(eager)
    tf.function(fit)(traced)
    assert abs(eager - 3) < 1e-3
    assert abs(traced - eager) < 1e-6


def test_a_gradient_passes_through_a_loop_over_a_dataset():
    weight = tf.Variable(2.0)

    @tf.function
    def total(dataset):
        result = 0.0
        for x in dataset:
            result += weight * weight * tf.cast(x, tf.float32)
        return result

    with tf.GradientTape() as tape:
        y = total(five())
    assert (y, tape.gradient(y, weight)) == (60, 60)


def test_shuffling_keeps_every_element_and_follows_its_seed():
    def passes(size=50, **options):
        dataset = Dataset.range(50).shuffle(size, **options)
        return listed(dataset), listed(dataset)

    first, second = passes(seed=1)
    assert sorted(first) == sorted(second) == list(range(50))
    assert first != second
    assert passes(seed=1) == (first, second) != passes(seed=2)
    assert len(set(map(tuple, passes(reshuffle_each_iteration=False)))) == 1
    near = passes(size=3, seed=1)[0]
    assert sorted(near) == list(range(50)) != near
    assert all(value < place + 3 for place, value in enumerate(near))


def test_the_global_seed_decides_an_unseeded_shuffle():
    def order(seed):
        tf.random.set_seed(seed)
        return listed(Dataset.range(50).shuffle(50))

    assert order(1) == order(1) != order(None)


@pytest.mark.parametrize(
    ("misuse", "error", "words"),
    [
        (lambda: Dataset.from_tensor_slices(([1, 2], [1])), ValueError, "first dimensions"),
        (lambda: Dataset.from_tensor_slices(1), ValueError, "rank"),
        (lambda: five().batch(0), ValueError, "batch_size"),
        (lambda: five().filter(lambda x: x), ValueError, "scalar bool"),
        (lambda: Dataset.zip([five(), five()]), TypeError, "tuple or dict"),
        (lambda: listed(five().batch(2).batch(3)), tf.errors.InvalidArgumentError, "shapes"),
        (
            lambda: listed(Dataset.from_generator(lambda: [[1, 2]], tf.int32, ())),
            tf.errors.InvalidArgumentError,
            "does not fit",
        ),
        (
            lambda: tf.function(lambda data: [x + 1 for x in data])(five()),
            tf.errors.OperatorNotAllowedInGraphError,
            "no end",
        ),
        (
            lambda: tf.function(lambda data: next(iter(enumerate(data))))(five()),
            tf.errors.OperatorNotAllowedInGraphError,
            "`for` statement",
        ),
    ],
)
def test_misuse_is_explained(misuse, error, words):
    with pytest.raises(error, match=words):
        misuse()


def test_a_mapped_function_may_change_its_dict():
    def scale(features):
        features["x"] = features.pop("raw") * 2
        return features

    assert listed(Dataset.from_tensor_slices({"raw": [1, 2]}).map(scale)) == [{"x": 2}, {"x": 4}]
