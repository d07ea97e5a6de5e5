# SPDX-License-Identifier: Apache-2.0
"""`tf.function`: what selects a trace, and what a call does."""

import copy
import dataclasses
import gc
import sys
import threading
import warnings
import weakref
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import tensorlet as tf
from support.graphs import assert_same, grad, jvp, marked_line


@dataclasses.dataclass
class Settings:
    rate: object


class Dense(tf.Module):
    def __init__(self):
        self.weight = None

    @tf.function
    def __call__(self, x):
        if self.weight is None:
            self.weight = tf.Variable(tf.fill(tf.shape(x), 2.0) + tf.reduce_max(x))
        return x * self.weight


def traces_for(*arguments):
    function = tf.function(lambda x: 0)
    for argument in arguments:
        function(argument)
    return function.experimental_get_tracing_count()


@pytest.mark.parametrize(
    "arguments",
    [
        (1, 1.0, True, "1"),
        (0.0, -0.0),
        ([1], (1,), [True], {0: 1}),
        ({1: 0}, {True: 0}),
        ({"a": 0, "b": 0}, {"b": 0, "a": 0}),
        ({1}, {1.0}),
        (Settings(1), Settings(1.0)),
        (tf.constant(1), tf.constant(1.0), tf.constant([1]), 1),
        (tf.Variable(1.0), tf.Variable(1.0), tf.constant(1.0)),
        (object(), object()),
    ],
)
def test_these_trace_apart(arguments):
    assert traces_for(*arguments, *arguments) == len(arguments)


@pytest.mark.parametrize(
    "arguments",
    [
        (tf.constant([1.0]), tf.constant([2.0]), np.ones(1, np.float32)),
        (float("nan"), float("nan")),
        (Settings([1]), Settings([1])),
        ({"x": tf.constant(1)}, {"x": np.int32(2)}),
    ],
)
def test_these_share_a_trace(arguments):
    assert traces_for(*arguments) == 1


def test_spellings_of_one_call_share_a_trace():
    function, x = tf.function(lambda a, b=2, *, c=3: a * b + c), tf.constant(5)
    assert_same([function(x), function(x, 2), function(c=3, b=2, a=x)], [13] * 3)
    assert function.experimental_get_tracing_count() == 1


def test_nested_arguments_and_results():
    @tf.function
    def function(batch, *rest, **named):
        return {"sum": batch["z"][0] - batch["a"] + rest[0], "rest": (None, [named["k"], 2.5])}

    one = tf.constant(1)
    result = function({"z": [one * 5], "a": one}, one, k="text")
    assert result == {"sum": 5, "rest": (None, [b"text", 2.5])}
    assert isinstance(result["rest"][1][1], tf.Tensor)


def test_a_result_that_is_no_tensor_is_refused():
    with pytest.raises(TypeError, match="must return tensors"):
        tf.function(lambda: object())()


def test_input_signature_traces_once_converts_and_refuses():
    spec = {"x": tf.TensorSpec([None]), "n": tf.TensorSpec([], tf.int32)}
    function = tf.function(lambda d, k=1: d["x"][: d["n"]] * k, input_signature=[spec])
    assert_same(function({"n": 1, "x": [1, 2]}), np.array([1]))
    assert_same(function({"x": tf.Variable([4.0, 5, 6]), "n": 2}), np.array([4, 5]))
    assert function.get_concrete_function().structured_outputs.shape == [None]
    assert function.experimental_get_tracing_count() == 1
    for bad in ({"x": [[1.0]], "n": 1}, {"x": tf.constant([1]), "n": 1}, {"x": [1.0]}, 3):
        with pytest.raises(TypeError, match="the argument d"):
            function(bad)


def test_concrete_function():
    function = tf.function(lambda a, power: {"y": a**power})
    square = function.get_concrete_function(tf.TensorSpec([None]), power=2)
    assert square.structured_input_signature == ((tf.TensorSpec([None], name="a"), 2), {})
    assert square.structured_outputs["y"].shape == [None]
    assert [tensor.name for tensor in square.graph.inputs] == ["a:0"]
    assert_same([square(tf.ones([2]) * 3), square(a=[3.0, 3.0], power=2)], [np.full(2, 9)] * 2)
    assert_same(function(tf.ones([5]), 2), np.ones(5))
    assert function.experimental_get_tracing_count() == 1
    for args, message in [([], "missing"), ([[1.0], 3], "traced as 2"), ([1.0], "does not fit")]:
        with pytest.raises(TypeError, match=message):
            square(*args)


def test_endless_retracing_warns_once_and_reduce_retracing_ends_it():
    plain, relaxed = tf.function(tf.negative), tf.function(tf.negative, reduce_retracing=True)
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        for size in range(8):
            assert_same(relaxed(tf.ones([size])), plain(tf.ones([size])))
    assert [(each.category, each.filename) for each in caught] == [
        (tf.graph.RetracingWarning, __file__)
    ]
    assert relaxed.experimental_get_tracing_count() == 2


def test_run_functions_eagerly():
    function = tf.function(lambda: tf.executing_eagerly())
    tf.config.run_functions_eagerly(True)
    try:
        assert function() is True
    finally:
        tf.config.run_functions_eagerly(False)
    assert not function()


def test_each_instance_makes_its_variables_on_its_first_call():
    first, second = Dense(), Dense()
    assert_same(
        [first(tf.constant(1.0)), second(tf.constant(3.0)), first(tf.constant(2.0))], [3, 15, 6]
    )
    assert first.trainable_variables[0] is first.weight
    twin = copy.deepcopy(first)
    twin.weight.assign(0.0)
    assert_same([twin(tf.constant(1.0)), first(tf.constant(1.0))], [0, 3])


def test_variables_made_in_a_nested_function_or_from_one_random_value():
    layer, made = Dense(), []

    @tf.function
    def outer(x):
        if not made:
            noise = tf.random.normal([])
            made.extend([tf.Variable(noise), tf.Variable(noise)])
        return layer(x + 1) + made[0] - made[1]

    assert_same(outer(tf.constant(1.0)), 8)


def test_a_variable_made_on_every_call_is_refused():
    def function():
        return tf.Variable(1.0)  # here

    with pytest.raises(ValueError, match="first call") as raised:
        tf.function(function)()
    assert marked_line(function) in str(raised.value)


def test_traces_keep_neither_instances_nor_arguments_alive():
    layer, argument, function = Dense(), Dense(), tf.function(lambda _: 1)
    layer(tf.constant(1.0))
    function(argument)
    references = [weakref.ref(layer), weakref.ref(argument)]
    del layer, argument
    gc.collect()
    assert [reference() for reference in references] == [None, None]


def test_state_changes_in_program_order(capsys):
    variable = tf.Variable(1)

    @tf.function
    def function(x):
        before = variable.read_value()
        tf.print("before", variable, output_stream=sys.stdout)
        variable.assign(x)
        variable.assign_add(variable)
        tf.print("after", variable, output_stream=sys.stdout)
        return before, variable

    assert_same([function(tf.constant(5)), function(tf.constant(7))], [1, 10, 10, 14])
    assert capsys.readouterr().out == "before 1\nafter 10\nbefore 10\nafter 14\n"


def test_random_ops_draw_as_they_do_eagerly():
    def function():
        tf.random.normal([2])
        return tf.random.uniform([2]) - tf.random.uniform([2])

    draws = []
    for each in (function, tf.function(function)):
        tf.random.set_seed(3)
        draws.append([each(), each()])
    assert_same(*draws)
    assert np.all(draws[0][0] != draws[0][1])


def test_print_shows_tensors_as_tensorflow_does(capsys):
    matrix = tf.reshape(tf.range(4.0) / 10, [2, 2])
    tf.print(tf.range(10), {"k": (tf.constant(True), "s")}, tf.constant(["a"]), matrix, sep="|")
    wanted = """[0 1 2 ... 7 8 9]|{'k': (1, 's')}|["a"]|[[0 0.1]\n [0.2 0.3]]\n"""
    assert capsys.readouterr().err == wanted


def test_gradients_reach_captured_variables_and_tensors():
    weight, captured = tf.Variable(2.0), tf.constant(3.0)
    inner = tf.function(lambda x: x * weight * captured)
    outer = tf.function(lambda x: inner(inner(x)))
    x = tf.constant(5.0)
    with tf.GradientTape() as second:
        with tf.GradientTape() as first:
            first.watch([x, captured])
            y = outer(x)
        weight.assign(100.0)
        grads = first.gradient(y, [x, weight, captured])
    assert_same([grads, second.gradient(grads[1], weight)], [36, 180, 120, 90])


def test_custom_and_stopped_gradients_hold_through_a_function():
    @tf.custom_gradient
    def clipped(x):
        bound = tf.abs(x) if x < 0 else x / 2
        return x * x, lambda g: tf.minimum(g * 100, bound)

    def function(x):
        return clipped(x) + tf.stop_gradient(x) * x

    x = tf.constant(4.0)
    assert_same([grad(tf.function(function))(x), tf.function(grad(function))(x)], [6, 6])


@pytest.mark.parametrize("derivative", [grad, jvp])
def test_any_order_with_a_function_at_every_level(derivative):
    function = tf.function(lambda x: x**3 * x * x)
    for wanted in (80, 160, 240):
        function = tf.function(derivative(function))
        assert_same(function(tf.constant(2.0)), wanted)


def test_results_and_arguments_are_never_overwritten():
    function = tf.function(lambda x: (tf.exp(x) + 1, tf.reshape(x * 2, [-1]), tf.ones([2]) + 1))
    x = tf.zeros([2000, 2])
    first = function(x)
    function(x + 1)
    assert_same(
        [x, first], [np.zeros((2000, 2)), np.full((2000, 2), 2), np.zeros(4000), np.full(2, 2)]
    )


def test_threads_share_one_trace_and_no_buffers():
    counter, barrier = tf.Variable(0), threading.Barrier(4)

    @tf.function
    def function(x):
        counter.assign_add(1)
        return (x + 1) * 2 - x

    def work(value):
        barrier.wait()
        x = tf.fill([5000], value)
        return all((function(x).numpy() == value + 2).all() for _ in range(25))

    with ThreadPoolExecutor(4) as pool:
        assert all(pool.map(work, range(4)))
    assert (counter.numpy(), function.experimental_get_tracing_count()) == (100, 1)


def test_a_leaked_tensor_says_where_it_came_from():
    leaked = []

    def leak(x):
        leaked.append(x + 1)  # here

    tf.function(leak)(tf.constant(1))
    for use in (lambda: leaked[0] * 2, tf.function(lambda: leaked[0] * 2)):
        with pytest.raises(tf.errors.InaccessibleTensorError) as raised:
            use()
        assert marked_line(leak) in str(raised.value)


def test_a_failure_while_running_names_the_op_and_the_line():
    def function(x, y):
        return tf.tanh(x) + y  # here

    traced = tf.function(function, [tf.TensorSpec([None])] * 2)
    with pytest.raises(tf.errors.InvalidArgumentError, match=r"\[2\] vs. \[3\].*AddV2") as raised:
        traced(tf.ones([2]), tf.ones([3]))
    assert marked_line(function) in raised.value.message


def test_no_numpy_warning_escapes():
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        function = tf.function(lambda x, n: (1 / (x * x), n * n * n))
        assert_same(function(tf.constant(0.0), tf.constant(2**16)), [np.inf, 0])


def test_python_callbacks_run_on_every_call():
    seen = []

    @tf.py_function(Tout=tf.float32)
    def cube(x):
        seen.append(float(x))
        return x**3

    function = tf.function(lambda x: cube(x) + tf.numpy_function(np.sign, [x], tf.float32))
    assert_same([function(tf.constant(2.0)), function(tf.constant(-1.0))], [9, -2])
    assert seen == [2, -1]
    assert_same(grad(grad(function))(tf.constant(2.0)), 12)


def test_an_object_may_say_how_it_is_keyed():
    class Fruit:
        def __tf_tracing_type__(self, context):
            return type(self)

    assert traces_for(Fruit(), Fruit()) == 1


def test_one_seed_for_a_whole_result():
    x = tf.ones([3])
    with tf.GradientTape() as tape:
        tape.watch(x)
        y = tf.function(lambda x: x * x)(x)
    assert_same(tape.gradient(y, x, output_gradients=tf.constant(2.0)), np.full(3, 4))


def test_an_initial_value_that_cannot_be_known_is_refused():
    with pytest.raises(ValueError, match="depends on the placeholder 'x'"):
        Dense().__call__.get_concrete_function(tf.TensorSpec([]))
    counter = tf.Variable(0)
    with pytest.raises(ValueError, match="the same call assigns"):
        tf.function(lambda: tf.Variable(counter.assign_add(1)))()
