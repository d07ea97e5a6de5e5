# SPDX-License-Identifier: Apache-2.0
import itertools

import numpy as np
import pytest

import tensorlet as tf
from support.workers import CPU, on
from tensorlet.devices import registry

NAME = "/job:localhost/replica:0/task:0/device:TABLE:0"


class Table(tf.experimental.CustomDevice):
    """Its handles are mere numbers, so nothing works here unless it passes the interface."""

    def __init__(self):
        self.values = {}
        self.ran = []
        self.numbers = itertools.count(1000)

    def copy_in(self, value):
        handle = next(self.numbers)
        self.values[handle] = value
        return handle

    def copy_out(self, handle):
        return self.values[handle]

    def execute(self, op, inputs, attrs):
        self.ran.append(op.name)
        if op.name == "Identity":
            return inputs
        results = tf.experimental.run_kernel(op, [self.values[each] for each in inputs], attrs)
        return [self.copy_in(result) for result in results]

    def delete(self, handle):
        del self.values[handle]


@pytest.fixture(autouse=True)
def table(monkeypatch):
    monkeypatch.setattr(registry, "_devices", dict(registry._devices))
    table = Table()
    assert tf.experimental.register_custom_device(table, "/device:TABLE:0") == NAME
    return table


def test_it_is_listed_and_its_name_is_taken():
    listed = [("/device:CPU:0", "CPU"), ("/device:TABLE:0", "TABLE")]
    assert tf.config.list_logical_devices() == listed
    assert tf.config.list_logical_devices("GPU") == []
    for name in (NAME, "/cpu:0"):
        with pytest.raises(tf.errors.AlreadyExistsError):
            tf.experimental.register_custom_device(Table(), name)


def test_the_scope_decides_and_else_an_input(table):
    x = on(NAME, [1.0, 2.0])
    assert (x.device, (1 + x).device, (tf.constant(1) + 1).device) == (NAME, NAME, CPU)
    with tf.device(NAME):
        with tf.device("/CPU:0"):
            assert (x + x).device == CPU
        with tf.device(None):
            assert tf.constant(1).device == CPU
        assert (x * x).numpy().tolist() == [1, 4]
    assert table.ran == ["Const", "AddV2", "Mul"]


def test_an_unknown_device_is_refused_unless_it_is_hardware_that_the_cpu_stands_in_for():
    assert on("/GPU:0", 1).device == CPU
    for name in ("/device:TABEL:0", "/device:TABLE:1", "/job:worker/task:0"):
        with pytest.raises(tf.errors.InvalidArgumentError, match=f"{name} is an unknown device"):
            on(name, 1)
    tf.config.set_soft_device_placement(False)
    try:
        with pytest.raises(tf.errors.InvalidArgumentError):
            on("/GPU:0", 1)
    finally:
        tf.config.set_soft_device_placement(True)


def test_gradients_run_where_their_ops_ran():
    x = tf.constant(3.0)
    with tf.GradientTape() as outer:
        outer.watch(x)
        with tf.GradientTape() as inner, tf.device(NAME):
            inner.watch(x)
            y = x * x * x
        first = inner.gradient(y, x, tf.constant(1.0))
    second = outer.gradient(first, x)
    assert (float(first), float(second)) == (27, 18)
    assert first.device == second.device == NAME


def test_a_variable_stays_where_it_was_made():
    local = tf.Variable(1.0)
    with tf.device(NAME):
        held = tf.Variable(2.0)
        local.assign_add(held)
    with tf.device("/CPU:0"):
        held.assign_add(local)
    assert (local.device, float(local), held.device, float(held)) == (CPU, 3, NAME, 5)


def test_each_handle_is_deleted_once_when_its_last_tensor_goes(table):
    x = on(NAME, 1.0) + 2
    same = tf.identity(x)
    del x
    assert len(table.values) == 1
    assert float(same) == 3
    del same
    assert not table.values


def test_a_shape_that_depends_on_values_is_found_out():
    assert tf.where(on(NAME, [True, False, True])).shape == (2, 1)


def test_a_device_cannot_change_a_local_tensor(table):
    with tf.device(NAME):
        copied = tf.identity(tf.convert_to_tensor(on(CPU, [1])))
    with pytest.raises(ValueError, match="read-only"):
        table.values[copied.buffer.handle][0] = 2


def test_bad_inputs_and_bad_devices_are_named(table):
    with pytest.raises(tf.errors.InvalidArgumentError, match="AddV2"):
        on(NAME, [1, 2]) + on(NAME, [1, 2, 3])
    table.execute = lambda op, inputs, attrs: []
    with pytest.raises(tf.errors.InternalError, match="TABLE:0 returned 0 outputs for Const"):
        on(NAME, 1)


def test_pack_is_optional(table):
    with pytest.raises(tf.errors.UnimplementedError, match="Table does not implement pack"):
        tf.experimental.pack_tensors([1.0, 2.0], NAME)
    table.pack = lambda handles: table.copy_in(np.mean([table.values[h] for h in handles], 0))
    packed = tf.experimental.pack_tensors([[1.0], [3.0]], NAME)
    assert (packed.device, packed.numpy().tolist()) == (NAME, [2])
    with pytest.raises(tf.errors.InvalidArgumentError, match="one dtype and shape"):
        tf.experimental.pack_tensors([[1.0], 3.0], NAME)


def test_the_logging_device_tells_of_ops_and_copies():
    lines = []
    name = tf.experimental.register_custom_device(
        tf.experimental.LoggingDevice(lines.append), "/device:LOGGING:0"
    )
    x = tf.constant([1, 2])
    with tf.device(name):
        y = -x
    assert str(y) == f"tf.Tensor([-1 -2], shape=(2,), dtype=int32, device='{name}')"
    assert lines == ["copy in int32[2]", "Neg(int32[2])", "copy out int32[2]"]


def test_graph_nodes_keep_the_merged_name_of_a_device_that_need_not_exist():
    with tf.Graph().as_default(), tf.device("/job:ps/task:1"):
        outer = tf.constant(1)
        with tf.device("/cpu:0"):
            inner = outer + outer
    assert (outer.op.device, inner.device) == ("/job:ps/task:1", "/job:ps/task:1/device:CPU:0")


def test_a_placed_node_of_a_function_runs_on_its_device_gradient_included(table):
    @tf.function
    def model(x):
        with tf.device(NAME):
            wave = tf.sin(x)
        with tf.device("/CPU:0"):
            return wave * 2

    x = tf.Variable(0.0)
    with tf.GradientTape() as tape:
        y = model(x)
    assert float(tape.gradient(y, x)) == 2
    assert {"Sin", "Cos"} <= set(table.ran)


def test_a_function_called_in_a_scope_runs_there_and_can_still_assign_elsewhere():
    total = tf.Variable(1.0)
    scale = tf.function(lambda x: x * total)
    accumulate = tf.function(lambda x: total.assign_add(x * 2).read_value())
    with tf.device(NAME):
        assert float(accumulate(tf.constant(1.0))) == 3
        scaled = scale(tf.constant(2.0))
    assert (scaled.device, float(scaled), total.device, float(total)) == (NAME, 6, CPU, 3)
