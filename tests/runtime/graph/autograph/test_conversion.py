# SPDX-License-Identifier: Apache-2.0
"""Python control flow on tensors gives what it gives eagerly, from a single trace."""

import collections
import contextlib
import functools

import pytest

import tensorlet as tf
from support.graphs import assert_same, assert_traces_like_eager, op_types

PROGRAMS = []
TOTAL = 0


def program(function):
    PROGRAMS.append(function)
    return function


@program
def if_elif_else(x):
    if x > 3:
        y = x * 2
    elif x > 0:
        y = x + 1
    else:
        y = -x
    return y


@program
def python_numbers_from_branches(x):
    if x > 0:
        scale, shift = 2, 1
    else:
        scale, shift = 0.5, x
    return x * scale + shift


@program
def temporaries_need_not_agree(x):
    temporary = "text"
    if x > 0:
        temporary = tf.stack([x, x])
        only_here = tf.reduce_sum(temporary)
        x = only_here
    return x


@program
def early_returns(x):
    if x < 0:
        return -x, 0
    if x > 1:
        if x > 4:
            return x, 1
        y = x * 3
    else:
        y = x - 1
    return y * y, 2


@program
def while_with_break_and_continue(x):
    total, i = 0.0, 0
    while total < 50:
        i += 1
        if i % 2 == 0:
            continue
        total += tf.abs(x) + 1
        if total > 4 * x + 9:
            break
        total *= 1.5
    return total, i


@program
def while_true_left_by_return(x):
    while True:
        x += 2
        if x > 6:
            return x * 10


@program
def loop_else(x):
    for i in tf.range(4.0):
        if i > x:
            found = i
            break
    else:
        found = tf.constant(-1.0)
    return found


@program
def loop_else_that_reads_and_jumps(x):
    a = b = x
    for _ in tf.range(2):
        for i in tf.range(2.0):
            b = a + i
        else:
            if b > 4:
                continue
            if b < 0:
                return b
            a += 1
        a = b * 2
    return a


@program
def return_from_nested_loops(x):
    for i in tf.range(3.0):
        for j in tf.range(3.0):
            if j > i:
                break
            if i * j >= x > 0:
                return i + 10 * j
    return -1.0


@program
def python_loop_left_on_a_tensor(x):
    for weight in [1.0, 2.0, 3.0]:
        x *= weight
        if x > 3:
            break
        if x < 0:
            continue
        x += 1
    return x


@program
def integer_accumulator_takes_the_tensors_dtype(x):
    total = 0
    for row in tf.cast(tf.stack([x, 2 * x]), tf.float64):
        total = total + row
    return total


@program
def variable_first_assigned_in_a_loop(x):
    for i in tf.range(1, 3):
        last = x * tf.cast(i, tf.float32)
    return last, i


@program
def boolean_operators(x):
    both = x > 0 and x < 4
    either = x < 0 or not x < 5
    return both, either, 0 < x < 2 <= 3, x if both else -x, x or 7.0


@program
def operands_of_a_test_may_be_anything(x):
    items = [1]
    return 1 if (x and items) or None else 2


@program
def and_short_circuits(x):
    divisor = tf.cast(x, tf.int32)
    return divisor != 0 and 10 // divisor > 2


@program
def walrus_in_a_loop_test(x):
    while (gap := 6 - x) > 0.5:
        x += gap / 2
    return x, gap


def _halved(x):
    return x / 2 if x > 1 else x


class _Base:
    def scale(self, x):
        return x * 2 if x > 0 else x


class _Model(_Base):
    __offset = 3.0

    def __call__(self, x):
        self.__seen = x
        if x < 4:
            self.__seen = super().scale(x) + self.__offset
        return self.__seen


@program
def called_functions_methods_and_objects(x):
    twice = lambda y: _halved(_halved(y)) if y > 0 else y  # noqa: E731
    return twice(x), _Model()(x), functools.partial(_halved, x)(), list(map(_halved, [x]))


@program
def functions_given_to_control_flow(x):
    return tf.map_fn(_halved, tf.stack([x, -x]))


@program
def attributes_and_items(x):
    box, values, table = _Base(), [x, 1.0], {"n": 0, "name": "table"}
    box.value = x
    for i in tf.range(3.0):
        if i < x:
            box.value += i
            table["n"] += 1
        for position in range(2):
            values[position] = values[position] * 2
    return box.value, values, table["n"], len(table["name"])


@program
def a_loop_leaves_alone_what_it_does_not_change(x):
    with tf.init_scope():
        table = {"variable": tf.Variable(1.0), "position": 1, "total": x}
    for _ in tf.range(2):
        table["total"] += table["variable"].assign_add(1.0)
    table["variable"].assign(1.0)
    return [0, table["total"]][table["position"]]


@program
def structures_as_variables(x):
    Point = collections.namedtuple("Point", "a b")
    point = Point(x, {"k": x})
    while point.a < 4:
        point = Point(point.a + 1, {"k": point.b["k"] * 2})
    return point


@program
def list_grown_after_an_early_return(x):
    parts = [x]
    if x < 0:
        return x
    parts.append(x * 2)
    return tf.add_n(parts)


@program
def closure_that_assigns(x):
    count = 0

    def bump():
        nonlocal count
        count += 1

    if x > 0:
        bump()
    return count


@program
def global_that_is_assigned(x):
    global TOTAL
    TOTAL = x
    if x > 0:
        TOTAL += 1
    result, TOTAL = TOTAL, 0
    return result


@program
def try_finally_and_with(x):
    log = tf.constant(0.0)
    for i in tf.range(3.0):
        try:
            with contextlib.nullcontext():
                if i > x:
                    break
                log += 1
        except KeyError:
            log = -log
        else:
            log += 10
        finally:
            if i > 0:
                log += 100
    return log


@program
def builtins_on_tensors(x):
    total = 0.0
    values = tf.range(tf.abs(x) + 1)
    for i in range(int(x), 0, -2):
        total += float(i)
    for index, (a, b) in enumerate(zip(values, reversed(values)), 1):
        total += float(index) * max(a, b, 1) - min(a, x)
    return total, len(values), bool(x)


@program
def growing_shape(x):
    values = tf.stack([x])
    for _ in tf.range(tf.cast(tf.abs(x), tf.int32)):
        tf.autograph.experimental.set_loop_options(shape_invariants=[(values, [None])])
        values = tf.concat([values, values[-1:] * 2], 0)
    return values


@program
def collected_in_a_tensor_array(x):
    squares = tf.TensorArray(tf.float32, 0, dynamic_size=True)
    for i in tf.range(6.0):
        if i <= tf.abs(x):
            squares = squares.write(squares.size(), i * i)
    return squares.stack()


@pytest.mark.parametrize("function", PROGRAMS)
def test_one_trace_agrees_with_eager(function):
    assert_traces_like_eager(function, -2.0, 0.0, 1.0, 2.0, 5.0)


def python_only(n, /, *rest, flag=True):
    log: list = []
    for i in range(n):
        try:
            if i == 1:
                continue
            if i == 4:
                break
            log.append(6 // (i - 2))
        except ZeroDivisionError as error:
            log.append(type(error).__name__)
        finally:
            for j in range(2):
                if j:
                    break
                log.append("finally")
    else:
        import math

        log.append(math.pi)
    while n:
        n -= 1
        if n == 5 and flag:
            return log, rest
    del n
    return [x or "empty" for x in log if x != -3 < 0], None


@pytest.mark.parametrize("n", [0, 3, 5, 7])
def test_python_values_keep_pythons_meaning(n):
    with tf.Graph().as_default():
        assert tf.autograph.to_graph(python_only)(n, 1) == python_only(n, 1)


def test_an_early_return_is_one_cond_and_python_loops_unroll():
    def function(x):
        for _ in range(2):
            x = tf.sin(x)
        if x > 0:
            return x
        return -x

    types = op_types(function, tf.constant(1.0))
    assert (types.count("Sin"), types.count("StatelessIf")) == (2, 1)


def test_a_range_is_counted_through_and_never_stored():
    @tf.function
    def first_square_above(limit):
        for i in tf.range(2**31 - 1):
            if i * i > limit:
                return i
        return -1

    assert first_square_above(tf.constant(50)) == 8


def test_maximum_iterations():
    @tf.function
    def count(x):
        while x > 0:
            tf.autograph.experimental.set_loop_options(maximum_iterations=3)
            x += 1
        return x

    assert count(tf.constant(1)) == 4


def test_lambdas_on_one_line_are_told_apart():
    first, second = (lambda x: x + 1 if x > 0 else x), (lambda x: x - 1 if x > 0 else x)
    assert_same([tf.function(each)(tf.constant(5)) for each in (first, second)], [6, 4])


def test_to_code_is_python():
    code = tf.autograph.to_code(if_elif_else)
    compile(code, "converted", "exec")
    assert "if_(x > 3" in code
