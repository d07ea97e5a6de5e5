# SPDX-License-Identifier: Apache-2.0
"""Repeated calls of a function do what repeated eager calls would, or it is refused."""

import gc
import weakref
from types import SimpleNamespace

import pytest

import tensorlet as tf
from support.graphs import assert_same, grad, jvp

NEXT_CALL = "state that its next call depends on"


def accumulates(holder, x):
    holder.x = holder.x + x


def starts_from_none(holder, x):
    holder.last = x if holder.last is None else holder.last + x


def only_tests_for_none(holder, x):
    scale = 1.0 if holder.last is None else 2.0
    holder.last = x
    return x * scale


def sums_a_history(holder, x):
    holder.history.append(x + 1)
    return tf.add_n(holder.history)


def counts_in_a_loop(holder, x):
    for _ in tf.range(x):
        holder.calls += 1


@pytest.mark.parametrize("autograph", [True, False])
@pytest.mark.parametrize(
    "step", [accumulates, starts_from_none, only_tests_for_none, sums_a_history]
)
def test_a_tensor_left_for_the_next_call_is_refused_and_the_state_is_kept(step, autograph):
    first = tf.constant(0.0)
    holder = SimpleNamespace(x=first, last=None, history=[])
    with pytest.raises(ValueError, match=f"{NEXT_CALL}(.|\n)*holder"):
        tf.function(lambda x: step(holder, x), autograph=autograph)(tf.constant(1.0))
    assert (holder.x is first, holder.last, holder.history) == (True, None, [])


def test_a_number_that_a_loop_changes_outside_the_function_is_refused():
    holder = SimpleNamespace(calls=0)
    with pytest.raises(ValueError, match=NEXT_CALL):
        tf.function(lambda x: counts_in_a_loop(holder, x))(tf.constant(2))


def test_a_tensor_that_the_next_call_overwrites_first_is_harmless(capsys):
    holder = SimpleNamespace(traces=0)

    @tf.function
    def double(x):
        print("tracing")
        holder.traces += 1
        holder.last = x
        return holder.last * 2

    assert [double(tf.constant(x)) for x in (1, 2)] == [2, 4]
    assert (holder.traces, capsys.readouterr().out) == (1, "tracing\n")


@pytest.mark.parametrize(
    ("change", "argument"),
    [
        (lambda state: state.update(step=state["step"] + 1), {"step": tf.constant(1)}),
        (lambda state: state["items"].pop(), {"items": [1.0]}),
        (lambda state: state[0].reverse(), ([1, 2],)),
    ],
)
def test_a_change_to_a_list_or_dict_argument_is_refused(change, argument):
    with pytest.raises(ValueError, match=r"should not modify its Python input arguments.*`state`"):
        tf.function(change)(argument)


def test_an_object_argument_may_be_set_but_not_advanced():
    class Model:
        calls, mode = 0, "test"

    def configure(model):
        model.mode = "train"

    def count(model):
        model.calls += 1

    tf.function(configure)(Model())
    with pytest.raises(ValueError, match=f"{NEXT_CALL}(.|\n)*`model.calls`"):
        tf.function(count)(Model())


def lazy_total():
    holder = SimpleNamespace(total=None)

    def step(x):
        if holder.total is None:
            holder.total = tf.Variable(tf.random.uniform([]))
            holder.total.assign_add(5.0)
            return -x
        return holder.total.assign_add(x) + tf.random.uniform([])

    return step


def nested(step):
    inner = tf.function(step)
    return tf.function(lambda x: inner(x))


@pytest.mark.parametrize("wrap", [tf.function, nested])
def test_the_first_call_does_its_one_time_work(wrap):
    def calls(step):
        tf.random.set_seed(0)
        return [step(x) for x in tf.ones([3])]

    assert_same(calls(wrap(lazy_total())), calls(lazy_total()))


def test_one_time_work_is_not_lost_to_a_trace_without_a_call():
    with pytest.raises(ValueError, match="cannot be run exactly once"):
        tf.function(lazy_total()).get_concrete_function(tf.TensorSpec([]))


def test_a_variable_argument_is_freed_with_its_trace():
    @tf.function
    def scaled(kept, variables):
        return kept * variables[0] * 2 if kept > 0 else variables[0] * 1

    kept, variable = tf.Variable(3.0), tf.Variable(1.0)
    with tf.GradientTape() as tape:
        y = scaled(kept, [variable])
    assert tape.gradient(y, variable) == 6
    alive = weakref.ref(variable), weakref.ref(variable.handle)
    del variable, tape, y
    gc.collect()
    gc.collect()
    assert [each() for each in alive] == [None, None]


def test_a_py_function_runs_once_for_its_value_and_every_derivative():
    runs = []

    def cube(x):
        runs.append(x)
        return x**3

    def function(x):
        return tf.reshape(tf.py_function(cube, [x], tf.float32), [])

    def slopes(wrap):
        derivatives = grad(wrap(function)), wrap(grad(grad(function))), wrap(jvp(function))
        return [each(tf.constant(2.0)) for each in (*derivatives, grad(wrap(grad(function))))]

    assert slopes(tf.function) == slopes(lambda f: f) == [12, 12, 12, 12]
    assert len(runs) == 8


def test_an_eager_tensor_array_refuses_to_lose_a_write():
    array = tf.TensorArray(tf.float32, 2).write(0, 1.0)
    array.write(1, 2.0)
    with pytest.raises(ValueError, match="was dropped"):
        array.stack()


def test_a_python_iterator_argument_advances_on_each_call():
    take, numbers = tf.function(lambda items: next(items)), iter([1, 2])
    assert [take(numbers), take(numbers)] == [1, 2]
