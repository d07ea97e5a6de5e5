# SPDX-License-Identifier: Apache-2.0
"""Tapes, forward mode and custom gradients."""

import gc
import threading
import weakref

import numpy as np
import pytest

import tensorlet as tf
from support.modes import gradient
from tensorlet.autodiff import ForwardAccumulator


def test_gradients_come_in_the_structure_of_the_sources():
    a, b, unused = tf.Variable(2.0), tf.Variable([1.0, 3.0]), tf.Variable([1.0])
    with tf.GradientTape(persistent=True) as tape:
        y = a * b
    grads = tape.gradient(y, {"b": b, "rest": (a, unused, a)})
    assert grads["b"].numpy().tolist() == [2, 2]
    assert grads["rest"] == (4, None, 4)
    assert tape.gradient(y, unused, unconnected_gradients="zero").numpy().tolist() == [0]
    assert tape.gradient([y, y], a, output_gradients=[tf.constant([1.0, 0.0]), None]) == 5
    assert [v is w for v, w in zip(tape.watched_variables(), (a, b))] == [True, True]


def test_only_what_is_watched_has_a_gradient():
    trainable, frozen = tf.Variable(2.0), tf.Variable(3.0, trainable=False)
    plain, whole = tf.constant(4.0), tf.Variable(5)
    with tf.GradientTape() as tape:
        y = trainable * frozen * plain * tf.cast(whole, tf.float32)
    assert tape.gradient(y, [trainable, frozen, plain, whole]) == [60, None, None, None]
    with tf.GradientTape(watch_accessed_variables=False) as tape:
        tape.watch(frozen)
        y = trainable * frozen
    assert tape.gradient(y, [trainable, frozen]) == [None, 2]
    with pytest.raises(ValueError, match="not float"):
        tape.watch(1.0)


def test_an_intermediate_value_can_be_a_source_and_a_target():
    x = tf.Variable(3.0)
    with tf.GradientTape() as tape:
        y = x * x
        z = y * y
    assert tape.gradient([z, y], [y, x, z]) == [19, 114, 1]


def test_a_tape_answers_once_unless_it_is_persistent():
    x = tf.Variable(3.0)
    with tf.GradientTape() as tape:
        y = x * x
    assert tape.gradient(y, x) == 6
    with pytest.raises(RuntimeError, match="non-persistent"):
        tape.gradient(y, x)


def test_what_stops_a_gradient():
    x, state = tf.Variable(3.0), tf.Variable(0.0)
    with tf.GradientTape(persistent=True) as outer, tf.GradientTape(persistent=True) as tape:
        forgotten = x * x
        tape.reset()
        with tape.stop_recording():
            hidden = x * x
        stopped = [tf.stop_gradient(x), tf.floor(x), tf.cast(tf.cast(x, tf.int32), tf.float32)]
        assigned = state.assign(x) * 2
    assert [tape.gradient(y, x) for y in (forgotten, hidden, assigned, *stopped)] == [None] * 6
    assert outer.gradient(hidden, x) == 6


def test_a_later_assignment_leaves_the_gradient_alone():
    x = tf.Variable(3.0)
    with tf.GradientTape() as tape:
        y = x * x
        x.assign_add(7)
    assert tape.gradient(y, x) == 6


def test_tapes_nest_to_any_order():
    assert float(gradient(tf.sin, 7)(tf.constant(0.5))) == pytest.approx(-np.cos(0.5))


def test_complex_gradients_are_conjugated_as_in_tensorflow():
    z = tf.constant(1 + 2j)
    assert gradient(lambda z: z * z)(z) == 2 - 4j
    assert complex(gradient(lambda z: tf.abs(z) ** 2)(z)) == pytest.approx(2 + 4j)


def test_jacobians():
    x, w, unused = (
        tf.Variable(tf.ones([4, 2])),
        tf.Variable([[1.0, 2, 3], [4, 5, 6]]),
        tf.Variable(1.0),
    )
    with tf.GradientTape(persistent=True) as tape:
        y = x @ w
        nothing = y[:0]
    of_w, of_unused = tape.jacobian(y, [w, unused])
    np.testing.assert_array_equal(of_w, np.einsum("bi,jk->bjik", np.ones((4, 2)), np.eye(3)))
    assert of_unused is None
    assert tape.jacobian(y, unused, "zero").shape == [4, 3]
    assert tape.jacobian(nothing, w).shape == [0, 3, 2, 3]
    np.testing.assert_array_equal(tape.batch_jacobian(y, x), [tf.transpose(w)] * 4)
    with pytest.raises(ValueError, match="batch sizes"):
        tape.batch_jacobian(y, w)


def test_ops_that_do_not_link_source_and_target_are_not_differentiated():
    calls = []

    @tf.custom_gradient
    def noted(x):
        return x, lambda grad: calls.append(x) or grad

    x, other = tf.Variable(1.0), tf.Variable(2.0)
    with tf.GradientTape() as tape:
        noted(x * 5)
        shared = noted(x * 3)
        y = shared * shared + noted(other * 1)
    assert tape.gradient(y, x) == 18
    assert calls == [3]


def test_values_are_freed_as_the_backward_pass_spends_them():
    later, alive = [], []

    @tf.custom_gradient
    def census(x):
        return x, lambda grad: alive.extend(ref() is not None for ref in later) or grad

    x = tf.Variable(1.0)
    with tf.GradientTape() as tape:
        y = census(x)
        later.append(weakref.ref(tf.cos(y)))
        for _ in range(5):
            y = tf.sin(y)
            later.append(weakref.ref(y))
        y = y * 2
    gc.disable()
    try:
        tape.gradient(y, x)
    finally:
        gc.enable()
    assert alive == [False] * 6


def test_long_tapes_need_no_recursion():
    x = tf.Variable(1.0)
    with tf.GradientTape() as tape:
        y = unused = tf.reshape(x, [1])
        for _ in range(10_000):
            y, unused = tf.identity(y), tf.identity(unused)
    del unused
    assert tape.gradient(y, x) == 1


def test_a_tape_sees_only_its_own_thread():
    x, elsewhere = tf.Variable(3.0), []
    with tf.GradientTape() as tape:
        thread = threading.Thread(target=lambda: elsewhere.append(x * x))
        thread.start()
        thread.join()
        y = x + elsewhere[0]
    assert tape.gradient(y, x) == 1


def test_forward_mode_composes_with_itself_and_with_tapes():
    x = tf.Variable([1.0, 2.0])
    direction = tf.constant([1.0, 0.0])
    with tf.GradientTape() as around, ForwardAccumulator(x, direction) as outer:
        with ForwardAccumulator(x, direction) as inner, tf.GradientTape() as within:
            y = tf.reduce_sum(x**3) * x[1]
        slope, grad = inner.jvp(y), within.gradient(y, x)
    assert (slope, outer.jvp(slope), inner.jvp(outer.jvp(y))) == (6, 12, None)
    assert outer.jvp(grad).numpy().tolist() == around.gradient(slope, x).numpy().tolist() == [12, 3]
    assert outer.jvp(direction, "zero").numpy().tolist() == [0, 0]


def test_forward_mode_keeps_no_history():
    x = tf.constant(1.0)
    with ForwardAccumulator(x, 1.0) as forward:
        y = tf.sin(x)
        tangent = weakref.ref(forward.jvp(y))
        y = y * 2
        assert tangent() is None
    assert float(forward.jvp(y)) == pytest.approx(2 * np.cos(1))


def test_a_custom_gradient_serves_both_modes_and_higher_orders():
    @tf.custom_gradient
    def softplus(x):
        e = tf.exp(x)
        return tf.math.log(1 + e), lambda grad: grad * (1 - 1 / (1 + e))

    large = tf.constant(100.0)
    with ForwardAccumulator(large, 2.0) as forward:
        y = softplus(large)
    assert (gradient(softplus)(large), forward.jvp(y)) == (1, 2)
    assert gradient(softplus, 2)(tf.constant(0.0)) == 0.25


def test_a_custom_gradient_is_given_the_variables_that_it_reads():
    class Scale(tf.Module):
        weight = tf.Variable(2.0)

        @tf.custom_gradient
        def __call__(self, x):
            def grad_fn(of_product, of_copy, variables):
                return of_product * 10 + of_copy, [of_product * 20 for _ in variables]

            return (x * self.weight, x), grad_fn

    x = tf.Variable(1.0)
    with tf.GradientTape() as tape:
        product, _ = Scale()(x)
    assert tape.gradient(product, [x, Scale.weight]) == [10, 20]
    with pytest.raises(TypeError, match="variables="):
        tf.custom_gradient(lambda x: (x * Scale.weight, lambda grad: grad))(x)


def test_a_custom_gradient_must_answer_for_each_input():
    product = tf.custom_gradient(lambda x, y: (x * y, lambda grad: grad))
    with pytest.raises(ValueError, match="must return 2 gradients"):
        gradient(product)(tf.constant(1.0), tf.constant(2.0))


def test_compute_gradient_tells_right_from_wrong():
    x = tf.constant([1.0, 2.0], tf.float64)
    (exact, _), (numerical, _) = tf.test.compute_gradient(lambda x, y: x[:1] * x[1] + y, [x, x])
    assert exact.tolist() == numerical.tolist() == [[2, 1], [2, 1]]
    (exact,), (numerical,) = tf.test.compute_gradient(tf.stop_gradient, [x])
    assert (exact.sum(), numerical.sum()) == (0, 2)


def test_a_value_that_was_read_or_copied_is_a_source_of_its_own():
    v = tf.Variable(2.0)
    with tf.GradientTape() as tape:
        read = v.read_value()
        copy = tf.identity(read)
        y = 3 * v + 5 * read + 7 * copy
    sources = [v, read, copy, v]
    assert tape.gradient(y, sources) == [15, 12, 7, 15]
    assert sources[0] is v
