# SPDX-License-Identifier: Apache-2.0
"""Graphs built by hand, their libraries and drawings, and sessions."""

import pickle
import re

import numpy as np
import pytest

import tensorlet as tf
from support.graphs import assert_same, graph_of, marked_line
from tensorlet.core.dispatch import dispatch
from tensorlet.core.registry import OpDef
from tensorlet.graph.backend.compilation import compiled
from tensorlet.graph.ir.graphdef import Keep

placeholder, Session = tf.compat.v1.placeholder, tf.compat.v1.Session


@pytest.fixture
def graph():
    with tf.Graph().as_default() as default:
        yield default


def test_operations_describe_themselves(graph):
    x = placeholder(tf.float32, [None, 3], name="x")
    with tf.device("/job:worker/task:1"), tf.name_scope("layer"):
        y = tf.matmul(x, x, transpose_a=True)
    first, second = graph.get_operations()
    assert (second.name, second.type, second.device) == ("layer/MatMul", "MatMul", y.device)
    assert (first.device, y.device) == ("", "/job:worker/task:1")
    assert second.inputs[0] is first.outputs[0] is graph.get_tensor_by_name("x:0")
    assert (second.get_attr("transpose_a"), second.get_attr("T")) == (True, tf.float32)
    assert first.get_attr("shape").as_list() == [None, 3]
    assert repr(y).startswith("<tf.Tensor 'layer/MatMul:0' shape=(3, 3) dtype=float32")
    with pytest.raises(ValueError, match="no attr named 'colour'"):
        second.get_attr("colour")


@pytest.mark.usefixtures("graph")
def test_names_are_made_unique():
    names = [tf.constant(0, name=name).op.name for name in ["x", "x", "x_2", "X", "x_1"]]
    assert names == ["x", "x_1", "x_2", "X_3", "x_1_1"]


@pytest.mark.usefixtures("graph")
def test_operators_and_functions_name_their_nodes_as_in_tensorflow():
    x = tf.eye(2)
    made = [x + x, tf.add(x, x), tf.multiply(x, x), 2 * x, x @ x, tf.matmul(x, x), x % x]
    assert [y.op.name for y in made] == [
        "add",
        "Add_1",
        "Mul",
        "mul_1",
        "matmul",
        "MatMul_1",
        "mod",
    ]


@pytest.mark.usefixtures("graph")
def test_axes_may_be_computed_from_constants_and_static_shapes():
    x = placeholder(tf.float32, [None, 3, 4, 5])
    assert tf.reduce_sum(x, tf.range(1, tf.rank(x) - 1)).shape.as_list() == [None, 5]
    assert tf.transpose(x, tf.range(tf.rank(x))[::-1]).shape.as_list() == [5, 4, 3, None]
    for unknown in (tf.shape(x)[0], tf.random.uniform([], 0, 2, tf.int32)):
        with pytest.raises(tf.errors.OperatorNotAllowedInGraphError, match="as an axis"):
            tf.reduce_sum(x, unknown)


@pytest.mark.usefixtures("graph")
def test_shapes_are_inferred_as_far_as_they_are_known():
    batch, anything = placeholder(tf.float32, [None, 3]), placeholder(tf.float32)
    assert (batch + tf.ones([4, 1])).shape == [4, 3]
    assert (batch + anything).shape.rank is None
    assert tf.reshape(anything, tf.shape(batch)).shape == [None, 3]


def test_a_mismatch_fails_while_tracing_at_the_users_line():
    def function(x):
        return tf.nn.relu(x) @ tf.ones([4, 5])  # here

    with pytest.raises(ValueError, match=r"\[\?,3\].*\[4,5\]") as raised:
        graph_of(function, tf.TensorSpec([None, 3]))
    assert marked_line(function) in str(raised.value)


@pytest.mark.usefixtures("graph")
def test_an_op_needs_a_shape_function():
    with pytest.raises(tf.errors.InvalidArgumentError, match="Shapeless has no shape function"):
        dispatch(OpDef("Shapeless", ["x"], np.negative), [tf.constant(1.0)])


def test_set_shape_is_checked_when_the_graph_runs():
    @tf.function(input_signature=[tf.TensorSpec(None)])
    def function(x):
        x.set_shape([2])
        return x * x.shape[0]

    assert_same(function([1.0, 2.0]), np.array([2, 4]))
    with pytest.raises(tf.errors.InvalidArgumentError, match="incompatible"):
        function([1.0])


def test_session_feeds_and_fetches(graph):
    x = placeholder(tf.float32, [None], name="x")
    doubled = tf.multiply(x, 2, name="doubled")
    total = tf.reduce_sum(doubled * x)
    (slope,) = tf.gradients(total, x)
    session = Session(graph=graph)
    result = session.run({"all": ["doubled:0", slope, x], "op": total.op}, {"x:0": [1, 2]})
    assert_same(result, [np.array([2, 4]), np.array([4, 8]), np.array([1, 2]), None])
    assert session.run(total, {doubled: [1], x: [5]}) == np.float32(5)
    with pytest.raises(tf.errors.InvalidArgumentError, match=r"must feed .*'x:0'"):
        session.run(total)
    with pytest.raises(ValueError, match=r"Cannot feed a value of shape \(1, 1\)"):
        session.run(total, {x: [[1]]})
    with pytest.raises(ValueError, match="not an element"):
        Session(graph=tf.Graph()).run(total)


@pytest.mark.usefixtures("graph")
def test_a_fed_constant_is_not_folded_or_trusted():
    dims = tf.constant([2, 3])
    shape = tf.shape(tf.zeros(dims) + 1)
    chosen = tf.cond(dims[0] > 2, lambda: dims, lambda: -dims)
    with Session() as session:
        session.run(dims)[0] = 9
        assert_same(session.run([shape, chosen]), [np.array([2, 3]), np.array([-2, -3])])
        assert_same(session.run([shape, chosen], {dims: [4, 1]}), [np.array([4, 1])] * 2)
    with pytest.raises(RuntimeError, match="closed"):
        session.run(dims)


def test_a_session_runs_only_the_effects_that_it_is_asked_for():
    with tf.Graph().as_default():
        variable = tf.Variable(tf.zeros([], tf.int32))
        before = variable + 0
        update = variable.assign_add(1)
        with tf.control_dependencies([update]):
            after = variable + 0
        session = Session()
    assert [session.run(each) for each in (before, after, after, before)] == [0, 1, 2, 2]
    with pytest.raises(ValueError, match="may mean the variable or an assignment"):
        session.run(update)


def test_a_placeholder_needs_a_graph():
    with pytest.raises(RuntimeError, match="as_default"):
        placeholder(tf.float32)


def divide(x, y):
    return x / y


def halve_until_small(x):
    while x > 1:
        x = tf.function(divide)(x, 2.0) if x > 0 else x
    return x


def test_the_library_holds_every_function_by_name():
    graph = graph_of(halve_until_small, tf.constant(1.0))
    (loop,) = [op for op in graph.get_operations() if op.type == "StatelessWhile"]
    assert graph.get_function(loop.get_attr("body").name) is loop.get_attr("body")
    kinds = sorted(name.rpartition("_")[0] for name in graph.library)
    assert kinds == ["cond_false", "cond_true", "divide", "while_body", "while_cond"]
    with pytest.raises(tf.errors.NotFoundError, match="no function 'missing'"):
        graph.get_function("missing")


def test_a_graph_def_reads_as_tensorflows_does():
    graph_def = graph_of(lambda a: a + a, tf.constant("text")).as_graph_def()
    edges = [(node.input, node.name) for node in graph_def.node]
    assert edges == [([], "a"), (["a", "a"], "add"), (["add"], "Identity")]
    assert "add = AddV2(a, a)" in str(graph_def)


def test_a_function_def_can_be_shipped():
    definition = graph_of(halve_until_small, tf.constant(1.0)).definition
    assert compiled(pickle.loads(pickle.dumps(definition)), Keep.NOTHING)(np.float32(6))[0] == 0.75


def test_drawings_show_names_as_text(graph):
    tf.cond(placeholder(tf.bool, [], name='a"]; b --> <c>\n'), lambda: 1, lambda: 2)
    dot, mermaid = graph.to_dot(), graph.to_mermaid()
    assert 'n0 [label="a&#34;]&#59; b --&#62; &#60;c&#62;&#10;\\nPlaceholder"];' in dot
    assert 'n0["a#34;]#59; b --#62; #60;c#62;#10;<br>Placeholder"]' in mermaid
    assert 'n0 -->|"bool[]"| n1' in mermaid
    assert len(re.findall(r"subgraph .*\n?.*cond_(true|false)", dot)) == 2
