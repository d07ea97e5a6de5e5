# SPDX-License-Identifier: Apache-2.0
"""The passes, their contract, and the code that is compiled from their result."""

import re
import tracemalloc

import numpy as np
import pytest

import tensorlet as tf
from support.graphs import assert_same, graph_of
from tensorlet.core.registry import get_op

X = tf.constant([1.0, np.inf])


def optimized(function, *args):
    return tf.graph.optimize(graph_of(function, *args).as_graph_def())


def work(function, *args):
    types = [node.type for node in optimized(function, *args).nodes]
    return [kind for kind in types if kind not in ("Placeholder", "Const", "Identity")]


def test_pruning_keeps_what_is_fetched_or_stateful():
    variable = tf.Variable([0.0, 0.0])

    def function(x):
        tf.sin(x)
        variable.assign(tf.cos(x))
        return tf.exp(x)

    assert work(function, X) == ["Cos", "AssignVariableOp", "Exp"]


def test_constants_and_static_shapes_are_folded():
    def function(x):
        first, second = tf.unstack(tf.exp(tf.ones([2])))
        return x * (first + second + tf.cast(tf.size(x), tf.float32))

    assert work(function, X) == ["Mul"]
    assert_same(tf.function(function)(X), function(X))


def test_folding_leaves_huge_values_and_failures_to_the_run():
    assert work(lambda: tf.zeros([1 << 15, 1 << 15])) == ["Fill"]
    guarded = tf.function(lambda p: tf.cond(p, lambda: tf.constant(1) // 0, lambda: 7))
    assert guarded(tf.constant(False)) == 7
    with pytest.raises(tf.errors.InvalidArgumentError, match="division by zero"):
        guarded(tf.constant(True))


def test_common_subexpressions_are_merged():
    assert work(lambda x: tf.sin(x + 1) * tf.sin(x + 1), X) == ["AddV2", "Sin", "Mul"]


@pytest.mark.parametrize(
    "function",
    [
        lambda x: x * 0,
        lambda x: x - x,
        lambda x: (x + 1e8) - 1e8,
        lambda x: (1 / (x * 0.0), 1 / (x * -0.0)),
        lambda x: 1 / (-0.0 * tf.sign(x) + 0.0),
        lambda x: (tf.reduce_sum(x[None], 0), tf.reduce_sum(x[None], 1)),
        lambda x: tf.random.normal([9])[0] == tf.random.normal([9])[0],
    ],
)
def test_no_pass_changes_a_result(function):
    for got, want in zip(*map(tf.nest.flatten, (tf.function(function)(X), function(X)))):
        assert got.numpy().tobytes() == want.numpy().tobytes()


def test_a_plugged_in_pass_is_told_what_to_preserve_and_takes_effect():
    variable, told = tf.Variable(0.0), []

    def sin_to_cos(graph, preserve):
        told.append(preserve)
        swap = lambda node: node._replace(op=get_op("Cos")) if node.type == "Sin" else node  # noqa: E731
        return graph.with_nodes(map(swap, graph.nodes))

    function, zero = tf.function(lambda x: tf.sin(x) + variable), tf.constant(0.0)
    assert function(zero) == 0
    tf.graph.register_pass("sin_to_cos", sin_to_cos)
    try:
        assert function(zero) == 1
        with pytest.raises(tf.errors.AlreadyExistsError):
            tf.graph.register_pass("sin_to_cos", sin_to_cos)
    finally:
        tf.graph.unregister_pass("sin_to_cos")
    assert function(zero) == 0
    assert told == [{"x", "resource", "ReadVariableOp", "Identity"}]


def without(name):
    return lambda graph, _: graph.with_nodes(node for node in graph.nodes if node.name != name)


@pytest.mark.parametrize(
    ("graph_pass", "fault"),
    [
        (without("unused"), "dropped .*: unused"),
        (without("Identity"), "dropped .*: Identity"),
        (without("first"), "dropped .*: first"),
        (without("Sin"), "reading Sin:0"),
        (lambda graph, _: graph.with_nodes(graph.nodes[::-1]), "changed their order"),
        (lambda graph, _: graph.with_nodes([*graph.nodes, graph.nodes[-1]]), "two nodes named"),
        (lambda graph, _: graph._replace(fetches=()), "changed the feeds or fetches"),
        (lambda graph, _: None, "returned NoneType"),
    ],
)
def test_a_pass_that_breaks_its_contract_is_rejected(graph_pass, fault, capsys):
    @tf.function
    def function(x, unused):
        tf.print(1, name="first")
        tf.print(2)
        return tf.sin(x)

    rejected = pytest.raises(tf.errors.InvalidArgumentError, match=f"'broken' is rejected.*{fault}")
    with tf.graph.using_passes({"broken": graph_pass}), rejected:
        function(X, X)
    assert not capsys.readouterr().err


def test_names_never_become_code():
    name = "x):\n raise SystemExit #"

    def function(x):
        return tf.add(x, tf.constant(1.0, name=name), name=name)

    function.__name__ = name
    spec = tf.TensorSpec([2], name=name)
    assert_same(tf.function(function, [spec])(X), X + 1)
    words = set(re.findall(r"[a-zA-Z_]\w*", tf.graph.generated_source(optimized(function, spec))))
    own = {"def", "run", "try", "return", "except", "errors", "as", "error", "raise", "explain"}
    assert {word for word in words if not re.fullmatch(r"[gv]\d+", word)} <= own | {
        "locals",
        "from",
    }


@pytest.mark.parametrize(("step", "buffers"), [(lambda x: tf.sin(x) * 2, 1), (tf.cumsum, 2)])
def test_buffers_are_reused_and_freed(step, buffers):
    @tf.function
    def chain(x):
        for _ in range(10):
            x = step(x)
        return x

    x = tf.zeros([50_000])
    chain(x)
    tracemalloc.start()
    try:
        chain(x)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < (buffers + 0.5) * 200_000


def test_a_buffer_is_not_reused_while_anything_can_see_it():
    variable = tf.Variable(tf.zeros([2, 2]))

    def function(x):
        viewed, stored, passed = x + 1, x + 2, x + 3
        view = tf.transpose(viewed)
        variable.assign(stored)
        same = tf.cond(x[0, 0] > -1, lambda: tf.identity(passed), lambda: x)
        return -viewed, -stored, -passed, view, variable + 0, same

    x = tf.reshape(tf.range(4.0), [2, 2])
    assert_same(tf.function(function)(x), function(x))


def test_a_buffer_of_unknown_size_is_not_assumed_to_fit():
    function = tf.function(lambda x, y: -x + y, [tf.TensorSpec([None])] * 2)
    assert_same(function([1.0], [1.0, 2.0]), np.array([0, 1]))
