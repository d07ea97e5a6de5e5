# SPDX-License-Identifier: Apache-2.0
"""Inspecting ops, and registering one's own."""

import itertools

import numpy as np
import pytest

import tensorlet as tf
from support.modes import MODES, gradient, run
from tensorlet.registry import Spec, bind, get_op, register_op

_numbers = itertools.count()


@pytest.fixture
def name():
    return f"TestOp{next(_numbers)}"


def test_an_op_can_be_inspected():
    op = get_op("MatMul")
    assert [(each.name, each.type) for each in op.inputs] == [("a", "T"), ("b", "T")]
    assert op.attrs["transpose_a"] == ("transpose_a", "bool", False)
    assert (op.stateful, get_op("AssignVariableOp").stateful) == (False, True)
    specs = [Spec(tf.float32, (None, 3)), Spec(tf.float32, (5, 3))]
    assert op.infer(specs, {"transpose_a": False, "transpose_b": True})[0].shape == (None, 5)
    with pytest.raises(tf.errors.NotFoundError, match="Nonesuch"):
        get_op("Nonesuch")


def test_lists_of_inputs_have_a_flat_count(name):
    attrs = {"N": "int", "M": "int"}
    register_op(name, ["a: N * T", "scale: T", "b: M * any"], lambda *xs, N, M: xs[N], attrs=attrs)
    call = bind(name, a=[1, tf.constant(2.0)], scale=3, b=["x", 1, True])
    assert len(call.inputs) == 6
    assert [call.input_length(each) for each in ("a", "scale", "b")] == [2, 1, 3]
    assert (call.run().dtype, call.run()) == (tf.float32, 3)


@pytest.mark.parametrize(
    ("kind", "given", "received", "bad"),
    [
        ("int", np.int8(1), 1, True),
        ("string", "a", "a", 1),
        ("list(float)", [1, 2.5], (1.0, 2.5), ["a"]),
        ("list(bool)", [True], (True,), [1]),
        ("list(type)", ["int32", np.float32], (tf.int32, tf.float32), "int32"),
        ("list(shape)", [[1, None], None], ((1, None), None), [[-2]]),
        ("list(tensor)", [tf.constant(1), 2.0], (np.array(1), np.array(2.0)), [None]),
    ],
)
def test_attributes_are_typed(name, kind, given, received, bad):
    register_op(name, [], lambda value: 0, attrs={"value": kind})
    assert bind(name, value=given).attrs == {"value": received}
    with pytest.raises(TypeError, match="'value' must be"):
        bind(name, value=bad)
    with pytest.raises(TypeError, match="missing value"):
        bind(name)
    with pytest.raises(TypeError, match="valeu"):
        bind(name, valeu=given)


@pytest.mark.parametrize("mode", MODES)
def test_a_users_op_runs_traces_and_differentiates(name, mode):
    power = register_op(
        name,
        ["x: T"],
        lambda x, n: x**n,
        lambda x, n: Spec(x.dtype, x.shape),
        attrs={"n": ("int", 3)},
        types={"T": [tf.float64]},
    )

    @tf.RegisterGradient(name)
    def _power_gradient(op, grad):
        n = op.get_attr("n")
        return grad * n * power(op.inputs[0], n=n - 1)

    assert run(mode, lambda x: (power(x), gradient(power, 2)(x)), np.float64(2)) == (8, 12)
    with pytest.raises(tf.errors.InvalidArgumentError, match="float64"):
        getattr(tf.raw_ops, name)(x=1.0)


def test_names_and_gradients_are_registered_once(name):
    register_op(name, ["x"], np.negative, gradient=lambda op, grad: -grad)
    with pytest.raises(tf.errors.AlreadyExistsError, match=name):
        register_op(name, ["x"], np.negative)
    for op_type in (name, "Mul", "Floor"):
        with pytest.raises(tf.errors.AlreadyExistsError, match=op_type):
            tf.RegisterGradient(op_type)(lambda op, grad: grad)


def test_a_missing_gradient_names_the_op_unless_there_is_meant_to_be_none(name):
    negate, x = register_op(name, ["x"], np.negative), tf.constant(1.0)
    with pytest.raises(LookupError, match=name):
        gradient(negate)(x)
    with tf.autodiff.ForwardAccumulator(x, x) as forward:
        bare = negate(x) * 2
        covered = tf.custom_gradient(lambda x: (negate(x), lambda grad: -grad))(x)
    assert forward.jvp(covered) == -1
    with pytest.raises(LookupError, match=name):
        forward.jvp(bare)
    tf.no_gradient(name)
    assert gradient(negate)(x) == 0


def test_a_kernel_cannot_change_a_tensor(name):
    buffer = np.zeros(1, np.float32)
    first = register_op(name, ["x"], lambda x: np.add(buffer, x, out=buffer), stateful=True)(1.0)
    getattr(tf.raw_ops, name)(1.0)
    assert (first, buffer) == (1, 2)
    with pytest.raises(tf.errors.InvalidArgumentError, match="read-only"):
        register_op(name + "InPlace", ["x"], lambda x: np.negative(x, out=x))(first)
