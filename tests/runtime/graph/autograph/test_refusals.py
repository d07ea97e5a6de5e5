# SPDX-License-Identifier: Apache-2.0
"""What AutoGraph cannot convert gets an error that says why and where."""

import itertools
import re
import runpy
import sys
import types

import numpy as np
import pytest

import tensorlet as tf
from support.graphs import assert_traces_like_eager, marked_line

REFUSED = []


def refused(why):
    return lambda function: REFUSED.append(pytest.param(function, why, id=function.__name__))


@refused("`y` is a tensor .* on one path and undefined on the other")
def assigned_in_one_branch(x):
    if x > 0:  # here
        y = x
    return y


@refused("`y` is .* undefined")
def assigned_in_one_branch_and_probed(x):
    if x > 0:  # here
        y = x
    try:
        return y
    except NameError:
        return -x


@refused("dtype int32 .* dtype float32")
def dtypes_differ(x):
    y = x
    if x > 0:  # here
        y = tf.cast(x, tf.int32)
    return y + y


@refused("Return a value on every path")  # noqa: RET503
def returns_on_one_path(x):
    for i in tf.range(3.0):  # here
        if x > i:
            return x


@refused("return value is .* tuple")
def returns_differ(x):
    if x > 0:  # here
        return x
    return x, x


@refused("negative(.|\n)*every path through it is traced")
def raises_in_a_branch(x):
    if x < 0:
        raise ValueError("negative")  # here
    return x


@refused("every path through it is traced")
def swallows_what_a_branch_raises(x):
    try:
        if x < 0:  # here
            raise KeyError("negative")
    except KeyError:
        return -x
    return x


@refused("`items` is a list")
def appends_in_a_branch(x):
    items = []
    if x > 0:  # here
        items.append(1)
    return len(items)


@refused("`model.log` is a list")
def appends_to_an_attribute_in_a_branch(x):
    model = types.SimpleNamespace(log=[])
    if x > 0:  # here
        model.log.append(1)
    return len(model.log)


@refused("`array` is")
def writes_a_numpy_array_in_a_branch(x):
    array = np.zeros(2)
    if x > 0:  # here
        array[0] = 1
    return array


@refused("`items` is changed by a loop .*TensorArray")
def appends_in_a_loop(x):
    items = []
    for i in tf.range(3):  # here
        items.append(i)
    return items


@refused(r"`x` .* shape \(1,\) before .* shape \(2,\) after .*shape_invariants")
def changes_shape(x):
    x = tf.stack([x])
    for _ in tf.range(3):  # here
        x = tf.concat([x, x], 0)
    return x


@refused("`best` is None before the loop")
def starts_as_none(x):
    best = None
    for i in tf.range(3.0):  # here
        best = i if best is None else best + i
    return best


@refused("single element.*tf.where")
def branches_on_a_vector(x):
    if tf.stack([x, x]) > 0:  # here
        x = -x
    return x


@refused("more than 1000 remain")
def leaves_an_endless_python_loop(x):
    for i in itertools.count():  # here
        if x < i:
            break
    return x


@refused("not comprehensions")
def filters_a_comprehension(x):
    return [i for i in range(3) if x > i]  # here


@refused("because it is a generator")
def calls_a_generator(x):
    def positive():
        if x > 0:  # here
            yield x

    return list(positive())


@refused(r"through locals\(\)")
def reads_its_frame(x):
    if x > 0:  # here
        x = -x
    return locals()["x"]


@refused("did not convert opted_out")
def calls_a_function_that_opted_out(x):
    @tf.autograph.experimental.do_not_convert
    def opted_out():
        return x if x > 0 else -x  # here

    return opted_out()


@pytest.mark.parametrize(("function", "why"), REFUSED)
def test_refusal_says_why_and_where(function, why):
    with pytest.raises((TypeError, ValueError, KeyError), match=why) as raised:
        tf.function(function)(tf.constant(1.0))
    assert marked_line(function) in str(raised.value)


def test_without_autograph_a_tensor_is_no_bool():
    with pytest.raises(tf.errors.OperatorNotAllowedInGraphError, match="it is off here"):
        tf.function(lambda x: 1 if x else 0, autograph=False)(tf.constant(1))


def test_a_function_without_source_is_traced_as_it_is():
    assert tf.function(eval("lambda x: x + 1"))(tf.constant(1)) == 2
    with pytest.raises(TypeError, match="source code is not available"):
        tf.function(eval("lambda x: 1 if x else 0"))(tf.constant(1))


@pytest.mark.parametrize(
    "pair",
    [
        (lambda a, b: 1, lambda a, b: 2),
        (lambda a, b: a and b, lambda a, b: a or b),
        (lambda a, b: [a, b], lambda a, b: (a, b)),
        (lambda a, b: a is b, lambda a, b: a is not b),
        (lambda a, b: None, lambda a, b: True),
    ],
)
def test_lambdas_on_one_line_are_never_taken_for_each_other(pair):
    converted = list(map(tf.autograph.to_graph, pair))
    assert [each(0, 5) for each in converted] == [each(0, 5) for each in pair]
    assert converted[0] is not pair[0]


def test_source_edited_after_import_is_not_used(tmp_path):
    path = tmp_path / "edited.py"
    path.write_text("def f(x):\n    return x + 1 if x > 0 else x\n")
    function = runpy.run_path(str(path))["f"]
    path.write_text("def f(x):\n    return x - 1 if x > 0 else x\n")
    with pytest.raises(TypeError, match="has changed since it was imported"):
        tf.function(function)(tf.constant(1))


def test_source_as_editors_save_it(tmp_path):
    path = tmp_path / "saved.py"
    source = 'if True:\n\tdef f(x):\n# é\n\t\ts = """\nab"""\n\t\treturn len(s) if x > 0 else x\n'
    path.write_bytes(source.replace("\n", "\r\n").encode("utf-8-sig"))
    assert_traces_like_eager(runpy.run_path(str(path))["f"], 1, -1)


NEWER_SYNTAX = {
    (3, 9): "def f(x):\n  with (open(__file__) as a):\n    return x if x > 0 else -x",
    (3, 10): "def f(x, k=(1, 2)):\n match k:\n  case (1, n):\n   if x > 0: return x * n\n return x",
    (3, 11): "def f(x):\n try:\n  if x > 0: x = x * 2\n except* OSError: pass\n return x",
    (
        3,
        12,
    ): "def f[T](x: T) -> T:\n type A = int\n if x > 0: x = [x * i for i in (2,)][0]\n return x",
}


@pytest.mark.parametrize("version", [each for each in NEWER_SYNTAX if each <= sys.version_info])
def test_syntax_of_each_python(tmp_path, version):
    (tmp_path / "newer.py").write_text(NEWER_SYNTAX[version])
    assert_traces_like_eager(runpy.run_path(str(tmp_path / "newer.py"))["f"], 3, -3)


def test_assert_is_checked_when_the_graph_runs():
    @tf.function
    def root(x):
        assert x >= 0, "negative"
        return tf.sqrt(x)

    assert root(tf.constant(4.0)) == 2
    with pytest.raises(tf.errors.InvalidArgumentError, match="assertion failed: negative"):
        root(tf.constant(-4.0))


def test_a_variable_of_a_loop_that_never_ran_has_no_value():
    @tf.function
    def last(n):
        for i in tf.range(n):
            square = i * i
        return square

    assert last(tf.constant(3)) == 4
    with pytest.raises(tf.errors.InvalidArgumentError, match=re.escape("`square` has no value")):
        last(tf.constant(0))


@pytest.mark.parametrize(
    "option", [{"recursive": False}, {"experimental_optional_features": "ALL"}]
)
def test_an_option_that_autograph_lacks_is_refused(option):
    with pytest.raises(ValueError, match="AutoGraph"):
        tf.autograph.to_graph(lambda x: x, **option)
