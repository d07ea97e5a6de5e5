# SPDX-License-Identifier: Apache-2.0
"""`cond`, `while_loop`, `TensorArray` and the loops built on them."""

import numpy as np
import pytest

import tensorlet as tf
from support.graphs import assert_same, assert_traces_like_eager, grad, jvp, op_types

both_ways = pytest.mark.parametrize("wrap", [lambda f: f, tf.function], ids=["eager", "function"])


def branch(x):
    return tf.cond(x > 1, lambda: tf.sin(x) * x, lambda: x**3)


def power(x):
    return tf.while_loop(lambda i, y: i < 3, lambda i, y: (i + 1, tf.sin(y) * x), (0, x))[1]


def nested(x):
    def body(i, y, z):
        return i + 1, z * x, tf.cond(i % 2 == 0, lambda: power(y), lambda: y * z)

    return tf.while_loop(lambda i, *_: i < 3, body, (0, x, tf.ones_like(x)))[1]


def through_an_array(x):
    def body(i, array):
        return i + 1, array.write(i, array.read(i - 1) * tf.cos(x))

    array = tf.TensorArray(x.dtype, 4).write(0, x).write(3, x)
    array = tf.while_loop(lambda i, _: i < 4, body, (1, array))[1]
    return tf.reduce_sum(array.stack() * array.gather([1, 1, 0, 2]))


def through_ragged_pieces(x):
    rows = tf.stack([x, x * x, tf.sin(x)])
    array = tf.TensorArray(x.dtype, 2, infer_shape=False).split(rows, [2, 1])
    return tf.reduce_sum(array.write(1, array.read(0) * x).concat() ** 2)


def scanned(x):
    rows = tf.map_fn(tf.sin, tf.stack([x, 2 * x, 3 * x]))
    return tf.reduce_sum(tf.scan(lambda total, row: total * row + x, rows, reverse=True))


PROGRAMS = [branch, power, nested, through_an_array, through_ragged_pieces, scanned]


@pytest.mark.parametrize("function", PROGRAMS)
def test_the_eager_gradient_matches_finite_differences(function):
    x, step = tf.constant(1.3, tf.float64), 1e-6
    slope = (function(x + step) - function(x - step)) / (2 * step)
    np.testing.assert_allclose(grad(function)(x), slope, 1e-6)


@pytest.mark.parametrize("function", PROGRAMS)
@pytest.mark.parametrize("derivative", [grad, jvp])
def test_derivatives_inside_and_through_a_function(function, derivative):
    check_derivatives(function, [derivative])


@pytest.mark.parametrize(
    ("function", "derivatives"),
    [
        *[(function, [grad, grad]) for function in PROGRAMS],
        *[(branch, pair) for pair in ([grad, jvp], [jvp, grad], [jvp, jvp])],
        *[(power, more) for more in ([grad, jvp], [jvp, grad], [grad] * 3)],
        (through_an_array, [grad, jvp]),
    ],
)
def test_higher_derivatives(function, derivatives):
    check_derivatives(function, derivatives)


def check_derivatives(function, derivatives):
    eager, through = function, tf.function(function)
    for derivative in derivatives:
        eager, through = derivative(eager), derivative(through)
    inside = tf.function(eager)
    for x in tf.constant([0.7, 1.3], tf.float64):
        assert_same([through(x), inside(x)], [eager(x)] * 2)


def test_gradients_use_the_values_that_the_loop_saw():
    weight = tf.Variable(2.0)

    def step(x):
        weight.assign(2.0)
        tf.random.set_seed(1)
        with tf.GradientTape() as tape:
            for i in tf.range(3):
                if i != 1:
                    x = x * weight * tf.random.uniform([])
                weight.assign_add(1.0)
        return x, tape.gradient(x, weight)

    assert_same(tf.function(step)(tf.constant(1.0)), step(tf.constant(1.0)))


def test_a_branch_not_taken_and_a_variable_not_used_add_no_nan():
    def function(x):
        y = tf.cond(x > 0, lambda: tf.sqrt(x), lambda: x)
        return tf.while_loop(lambda y, _: y < 1, lambda y, _: (y + 1, tf.sqrt(y * 0)), (y, y))[0]

    assert_traces_like_eager(grad(function), -1.0, 0.0, 4.0)


def test_what_no_path_uses_has_no_gradient():
    @tf.function
    def gradients(x, unused):
        with tf.GradientTape() as tape:
            tape.watch([x, unused])
            y, _ = tf.cond(x > 0, lambda: (x, unused), lambda: (-x, unused * 2))
        return tape.gradient(y, [x, unused])

    assert_same(gradients(tf.constant(1.0), tf.constant(1.0)), [1, None])


def test_gradient_of_a_loop_whose_shape_grows():
    def function(x):
        grow = lambda y: tf.concat([y, y * x], 0)  # noqa: E731
        (y,) = tf.while_loop(lambda y: tf.size(y) < 5, grow, [x[None]], [tf.TensorShape([None])])
        return tf.reduce_sum(y)

    assert_traces_like_eager(grad(grad(function)), 2.0)


def test_ops_are_stateless_unless_their_functions_touch_state():
    variable, x = tf.Variable(1.0), tf.constant(1.0)

    def control_ops(touch):
        def function(x):
            body = lambda y: tf.cond(y > 0, lambda: y + touch(), lambda: y)  # noqa: E731
            return tf.while_loop(lambda y: y < 3, body, [tf.cond(x > 0, touch, lambda: x)])

        return [kind for kind in op_types(function, x) if kind.endswith(("If", "While"))]

    assert control_ops(lambda: 1.0) == ["StatelessIf", "StatelessWhile"]
    for touch in (variable.read_value, lambda: tf.random.normal([]), lambda: tf.print() and 1.0):
        assert control_ops(touch) == ["If", "While"]


@both_ways
@pytest.mark.parametrize("shape", [(), (1,), (1, 1, 1)])
def test_a_predicate_may_have_any_shape_with_one_element(wrap, shape):
    def function(x):
        (y,) = tf.while_loop(lambda y: tf.reshape(y < 3, shape), lambda y: y + 1, [x])
        return tf.cond(tf.reshape(y > 3, shape), lambda: y, lambda: -y)

    assert_same([wrap(function)(tf.constant(x)) for x in (0, 7)], [-3, 7])


@pytest.mark.parametrize("predicate", [[], [True, True]])
def test_other_predicates_are_refused_even_if_only_the_run_shows_it(predicate):
    def function(p):
        return tf.cond(p, lambda: 1, lambda: 2)

    unknown = tf.function(function, [tf.TensorSpec(None, tf.bool)])
    for each in (function, tf.function(function), unknown):
        with pytest.raises((ValueError, tf.errors.InvalidArgumentError), match="single element"):
            each(tf.constant(predicate, tf.bool))


def test_branches_must_agree_in_structure_and_dtype_but_not_in_shape():
    def choose(first, second):
        return tf.function(lambda p: tf.cond(p, lambda: first, lambda: second))

    traced = choose(tf.ones([2, 3]), tf.ones([4, 3])).get_concrete_function(tf.constant(True))
    assert traced.structured_outputs.shape == [None, 3]
    for first, second in [((1, 2), 1), (tf.constant(1), tf.constant(1.0)), (None, 1)]:
        with pytest.raises(TypeError, match="on one path"):
            choose(first, second)(tf.constant(True))


@both_ways
def test_while_loop_keeps_structures_and_obeys_its_limit(wrap):
    def body(i, state):
        return i + 1, {"sum": state["sum"] + i}

    loop = wrap(
        lambda n: tf.while_loop(lambda *_: True, body, (0, {"sum": 0}), maximum_iterations=n)
    )
    assert loop(tf.constant(4)) == (4, {"sum": 6})
    assert loop(tf.constant(0)) == (0, {"sum": 0})


def test_a_shape_that_may_be_broadcast_is_relaxed():
    @tf.function(input_signature=[tf.TensorSpec([None])])
    def function(x):
        return tf.while_loop(lambda y: y[0] < 2, lambda y: y + x, [tf.zeros([1])])[0]

    assert_same(function([1.0, 2.0]), np.array([2, 4]))


@both_ways
def test_switch_case(wrap):
    switch = wrap(lambda i: tf.switch_case(i, {1: lambda: 10 * i, 0: lambda: i - 1}, lambda: i))
    assert_same([switch(tf.constant(i)) for i in (0, 1, 2, -3)], [-1, 10, 2, -3])


@both_ways
def test_case_takes_the_first_branch_that_holds(wrap):
    def sign(x, **options):
        return tf.case([(x > 0, lambda: x), (x > 1, lambda: -x)], **options)

    assert wrap(sign)(tf.constant(2)) == 2
    assert wrap(sign)(tf.constant(0), default=lambda: tf.constant(7)) == 7
    with pytest.raises(tf.errors.InvalidArgumentError, match="no predicate"):
        wrap(sign)(tf.constant(0))
    with pytest.raises(tf.errors.InvalidArgumentError, match="more than one"):
        wrap(sign)(tf.constant(2), exclusive=True)


@both_ways
def test_folds_go_left_or_right(wrap):
    def digits(total, digit):
        return 10 * total + digit

    x = tf.constant([1.0, 2.0, 3.0])
    assert_same(wrap(lambda x: [tf.foldl(digits, x), tf.foldr(digits, x, 4.0)])(x), [123, 4321])
    assert_same(grad(wrap(lambda x: tf.foldl(digits, x)))(x), np.array([100, 10, 1]))


@both_ways
def test_tensor_array_is_a_value_with_zeros_in_its_gaps(wrap):
    def function(x):
        first = tf.TensorArray(tf.float32, 1, dynamic_size=True).write(0, x)
        second = first.write(2, 2 * x).write(0, -x)
        return first.stack(), second.stack(), second.size(), second.concat()

    wanted = [np.array([[1]]), np.array([[-1], [0], [2]]), 3, np.array([-1, 0, 2])]
    assert_same(wrap(function)(tf.ones([1])), wanted)


@both_ways
@pytest.mark.parametrize(
    ("misuse", "message"),
    [
        (lambda array: array.read(2), "read index 2 .* size 2"),
        (lambda array: array.read(-1), "read index -1"),
        (lambda array: array.write(2, 1.0).stack(), "dynamic_size=True"),
        (lambda array: array.read(0), "never written"),
        (lambda array: array.write(0, 1.0).write(1, [1.0]), "Inconsistent shapes"),
        (lambda array: array.write(0, tf.constant(1)), "dtype"),
    ],
)
def test_tensor_array_refuses(wrap, misuse, message):
    with pytest.raises((ValueError, tf.errors.OpError), match=message):
        wrap(lambda: misuse(tf.TensorArray(tf.float32, 2)))()


def test_static_shape_of_a_stacked_array_survives_the_loop():
    def function(x):
        return tf.map_fn(
            lambda row: (row * 2, tf.size(row)), x, fn_output_signature=(x.dtype, "int32")
        )

    rows, sizes = tf.function(function).get_concrete_function(tf.zeros([0, 3])).structured_outputs
    assert (rows.shape, sizes.shape) == ([0, 3], [0])
    assert tf.function(function)(tf.zeros([0, 3]))[0].shape == [0, 3]


def test_long_arrays_keep_every_element():
    x = tf.range(300.0)
    assert_same(tf.function(grad(lambda x: tf.map_fn(tf.square, x)))(x), 2 * x)


def test_branches_may_return_what_print_returns(capsys):
    tf.function(lambda p: tf.cond(p, lambda: tf.print("yes"), lambda: None))(tf.constant(True))
    assert capsys.readouterr().err == "yes\n"


def test_tangents_of_variables_pass_through_a_loop():
    weight = tf.Variable(2.0)
    function = tf.function(lambda: tf.while_loop(lambda y: y < 5, lambda y: y * weight, [1.0])[0])
    with tf.autodiff.ForwardAccumulator(weight, 1.0) as forward:
        cube = function()
    assert_same(forward.jvp(cube), 12)


def test_a_custom_gradient_in_a_branch_may_close_over_anything():
    def function(x):
        slope = tf.sin(x)
        doubled = tf.custom_gradient(lambda y: (2 * y, lambda g: g * slope))
        return tf.cond(x > 0, lambda: doubled(x), lambda: x)

    check_derivatives(function, [grad, jvp])


def test_gradient_through_a_return_from_a_loop_with_unknown_shapes():
    def function(x):
        for _ in tf.range(3):
            x *= 1.5
            if tf.reduce_sum(x) > 4:
                return x * x
        return x

    traced = tf.function(function, [tf.TensorSpec(None)])
    for x in (tf.ones([2]), tf.zeros([1, 3])):
        assert_same(grad(traced)(x), grad(function)(x))


@pytest.mark.parametrize("wrap", [lambda f: f, tf.function])
def test_case_unpacks_a_single_result_unless_it_is_strict(wrap):
    choose = wrap(lambda x, strict: tf.case([(x > 0, lambda: [x])], lambda: [-x], strict=strict))
    assert isinstance(choose(tf.constant(1), True), list)
    assert isinstance(choose(tf.constant(1), False), tf.Tensor)
