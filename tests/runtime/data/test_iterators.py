# SPDX-License-Identifier: Apache-2.0
"""Iterators after a bad element, seeds, and saved positions. The expectations are TensorFlow's."""

import numpy as np
import pytest

import tensorlet as tf

Dataset = tf.data.Dataset
BAD = "InvalidArgumentError"


def third_is_bad():
    return Dataset.from_tensor_slices([0, 1, 9, 2, 3, 4]).map(lambda i: tf.gather(tf.range(5), i))


def drained(iterator):
    found = []
    while True:
        try:
            found.append(np.asarray(next(iterator)).tolist())
        except StopIteration:
            return found
        except tf.errors.OpError as error:
            found.append(type(error).__name__)


def counting():
    return Dataset.range(6, output_type=tf.int32)


@pytest.mark.parametrize(
    ("stage", "expected"),
    [
        (lambda data: data, [0, 1, BAD, 2, 3, 4]),
        (lambda data: data.batch(2), [[0, 1], BAD, [3, 4]]),
        (lambda data: data.take(3).repeat(2), [0, 1, BAD, 2, 0, 1, BAD, 2]),
        (lambda data: data.filter(lambda x: x > 0), [1, BAD, 2, 3, 4]),
        (lambda data: Dataset.zip(data, counting()).take(3), [[0, 0], [1, 1], BAD, [2, 3]]),
        (lambda data: Dataset.zip(counting(), data).take(3), [[0, 0], [1, 1], BAD, [3, 2]]),
        (lambda data: data.shuffle(1), [0, 1, BAD, 2, 3, 4]),
        (lambda _: Dataset.from_generator(lambda: [1, [2, 3], 4], tf.int32, ()), [1, BAD, 4]),
    ],
)
def test_an_iterator_goes_on_after_a_bad_element(stage, expected):
    dataset = stage(third_is_bad())
    assert drained(iter(dataset)) == drained(dataset.as_numpy_iterator()) == expected


def test_a_loop_that_is_left_never_sees_the_bad_element_after_it():
    @tf.function
    def up_to_one(iterator):
        for x in iterator:
            if x == 1:
                break
        return x

    iterator = iter(third_is_bad())
    assert up_to_one(iterator) == 1
    assert drained(iterator) == [BAD, 2, 3, 4]


def test_stop_iteration_in_a_function_is_not_the_end_of_the_data():
    dataset = Dataset.range(2).map(lambda x: tf.py_function(lambda: next(iter(())), [], tf.int32))
    assert drained(iter(dataset)) == ["UnknownError"] * 2


@pytest.fixture(autouse=True)
def unseeded_afterwards():
    yield
    tf.random.set_seed(None)


def test_a_seeded_shuffle_starts_afresh_each_time_that_it_is_made():
    def order():
        return next(iter(Dataset.range(30).shuffle(30, seed=1).batch(30))).numpy().tolist()

    traced = tf.function(lambda: next(iter(Dataset.range(30).shuffle(30, seed=1).batch(30))))
    assert traced().numpy().tolist() == traced().numpy().tolist() == order()
    unseeded = order()
    tf.random.set_seed(5)
    assert order() == order() != unseeded


def noisy(seed):
    return Dataset.range(3).map(lambda _: [tf.random.uniform([], seed=seed) for _ in range(2)])


@pytest.mark.parametrize(("global_seed", "seed"), [(None, 1), (5, 1), (5, None), (None, None)])
def test_each_op_in_a_mapped_function_has_its_own_sequence_in_each_iterator(global_seed, seed):
    tf.random.set_seed(global_seed)
    dataset = noisy(seed)
    first = drained(iter(dataset))
    tf.random.uniform([], seed=seed)
    is_seeded = (global_seed, seed) != (None, None)
    assert (first == drained(iter(dataset)) == drained(iter(noisy(seed)))) == is_seeded
    assert all((one == other) == (seed is not None) for one, other in first)
    assert len({one for one, _ in drained(iter(dataset.repeat(2)))}) == 6


def test_a_seeded_draw_in_a_loop_differs_on_each_iteration():
    draw = lambda _: tf.map_fn(lambda _: tf.random.uniform([], seed=1), tf.zeros([3]))  # noqa: E731
    assert len(set(drained(iter(Dataset.range(1).map(draw)))[0])) == 3


def varied():
    words = Dataset.from_tensor_slices([b"a", b"bb", b""]).repeat()
    rows = Dataset.range(7).map(lambda n: tf.random.uniform([n % 3, 2], seed=1)).skip(1)
    pairs = Dataset.zip(words, rows).filter(lambda word, _: word != b"a")
    return pairs.shuffle(3).repeat(3).take(11)


@pytest.mark.parametrize("taken", [0, 1, 4, 5, 11])
def test_a_restored_iterator_gives_what_the_saved_one_would(taken):
    def rest(iterator):
        return [(word.numpy(), row.numpy().tolist()) for word, row in iterator]

    iterator, other = iter(varied()), iter(varied())
    for _ in range(taken):
        next(iterator)
    if taken % 2:
        iterator._has_next()
    other._restore_state(iterator._checkpoint_state())
    expected = rest(iterator)
    assert (len(expected), rest(other)) == (11 - taken, expected)


def test_a_position_that_cannot_be_saved_or_does_not_fit_is_refused():
    with pytest.raises(tf.errors.UnimplementedError, match="from_generator"):
        iter(Dataset.from_generator(list, tf.int32).batch(2))._checkpoint_state()
    iterator = iter(Dataset.range(4).batch(2))
    with pytest.raises(tf.errors.FailedPreconditionError, match="different pipeline"):
        iterator._restore_state(iter(Dataset.range(4))._checkpoint_state())
    assert drained(iterator) == [[0, 1], [2, 3]]
