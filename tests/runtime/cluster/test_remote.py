# SPDX-License-Identifier: Apache-2.0
"""Ops, functions, messages and collectives on two live workers."""

import asyncio
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import tensorlet as tf
from support.workers import CPU, TASKS, cluster_of, on, servers_in_this_process, sessions_of
from tensorlet.cluster.remote import RemoteDevice

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module", autouse=True)
def servers():
    with servers_in_this_process() as servers:
        assert tf.config.experimental_connect_to_cluster(cluster_of(servers)) == TASKS
        yield servers


@pytest.fixture
def calls(monkeypatch):
    """The requests that the client makes."""
    made, call = [], RemoteDevice.call

    def record(device, method, *arguments):
        made.append(arguments[0].name if method == "run" else method)
        return call(device, method, *arguments)

    monkeypatch.setattr(RemoteDevice, "call", record)
    return made


def held_by(server):
    [session] = sessions_of(server).values()
    return len(session._values)


def test_tensors_stay_on_workers_and_pass_between_them_directly(calls):
    x = on("/job:worker/task:0", [1.0, 2.0]) * 2
    with tf.device("/job:worker/task:1"):
        y = x + x
    assert (x.device, y.device, y.shape) == (*TASKS, (2,))
    assert "fetch" not in calls
    assert y.numpy().tolist() == [4, 8]
    assert [each.name for each in tf.config.list_logical_devices()][1:] == TASKS


def test_large_arrays_of_any_layout_make_the_round_trip():
    array = np.arange(60_000.0).reshape(200, 300)
    there = on(TASKS[0], array)
    for view, expected in [
        (there, array),
        (tf.transpose(there), array.T),
        (there[::2], array[::2]),
    ]:
        np.testing.assert_array_equal(tf.cluster.broadcast(view, TASKS)[1].numpy(), expected)


def test_scopes_nest_and_can_return_to_the_client():
    with tf.device("/job:worker/task:1"):
        assert on("/CPU:0", 1).device == TASKS[1]
        assert on("/task:0", 1).device == TASKS[0]
        assert on("/job:localhost", 1).device == CPU


def test_a_worker_frees_what_the_client_has_dropped(servers):
    kept = on(TASKS[0], 1)
    before = held_by(servers[0])
    for _ in range(5):
        kept + 1
    kept.numpy()
    assert held_by(servers[0]) <= before


def test_an_ops_error_reaches_the_client_and_harms_nothing():
    x = on(TASKS[0], [1, 2])
    with pytest.raises(tf.errors.InvalidArgumentError, match="AddV2"):
        x + tf.constant([1, 2, 3])
    assert int(x[1]) == 2


def test_seeded_random_numbers_are_those_of_one_process():
    def draw(device):
        tf.random.set_seed(1)
        with tf.device(device):
            return [tf.random.normal([2]).numpy().tolist() for _ in range(2)]

    assert draw(TASKS[0]) == draw(CPU)


def test_a_seed_makes_functions_on_workers_repeatable_but_not_alike():
    noise = tf.function(tf.function(lambda: tf.random.normal([])))

    def draws():
        tf.random.set_seed(1)
        for task in TASKS * 2:
            with tf.device(task):
                yield float(noise())

    first = list(draws())
    assert first == list(draws())
    assert len(set(first)) == 4


def test_gradients_cross_devices_and_an_optimizer_updates_in_place(tmp_path):
    with tf.device(TASKS[0]):
        w = tf.Variable([1.0, 2.0])
    with tf.GradientTape() as tape:
        square = w * w
        with tf.device(TASKS[1]):
            loss = tf.reduce_sum(square * 3)
    gradient = tape.gradient(loss, w)
    assert (gradient.device, gradient.numpy().tolist()) == (TASKS[0], [6, 12])
    optimizer = tf.optimizers.Adam(0.5)
    checkpoint = tf.train.Checkpoint(w=w, optimizer=optimizer)
    path = checkpoint.save(tmp_path / "c")
    optimizer.apply_gradients([(gradient, w)])
    np.testing.assert_allclose(w.numpy(), [0.5, 1.5], rtol=1e-4)
    assert optimizer.get_slot(w, optimizer.slot_names[0]).device == TASKS[0]
    checkpoint.restore(path)
    assert (w.device, w.numpy().tolist()) == (TASKS[0], [1, 2])


@pytest.mark.parametrize("home", [TASKS[1], TASKS[0], CPU])
def test_a_function_is_sent_once_and_then_is_one_request(calls, home):
    with tf.device(home):
        w = tf.Variable(2.0)

    @tf.function
    def power(x):
        for _ in tf.range(3):
            x = x * w
        return x

    x = tf.constant(1.0)
    with tf.device(TASKS[1]):
        power(x)
        calls.clear()
        y = power(x)
    assert [call for call in calls if call != "fetch"] == ["StatefulPartitionedCall"]
    assert (y.device, float(y)) == (TASKS[1], 8)
    with tf.GradientTape() as outer:
        with tf.GradientTape() as inner, tf.device(TASKS[1]):
            y = power(x)
        first = inner.gradient(y, w)
    assert (float(first), float(outer.gradient(first, w))) == (12, 12)


@pytest.mark.parametrize("home", [TASKS[1], TASKS[0], CPU])
def test_a_function_assigns_to_a_variable_wherever_that_is(home):
    with tf.device(home):
        total = tf.Variable(0)

    @tf.function
    def count(n):
        for step in tf.range(n):
            total.assign_add(step)

    with tf.device(TASKS[1]):
        count(tf.constant(4))
    assert (total.device, int(total)) == (home, 6)


def test_a_function_may_span_workers():
    @tf.function
    def pipeline(x):
        with tf.device(TASKS[0]):
            x = x * x
        with tf.device(TASKS[1]):
            return x * 3

    x = tf.Variable(2.0)
    with tf.GradientTape() as tape:
        y = pipeline(x)
    assert (y.device, float(y), float(tape.gradient(y, x))) == (TASKS[1], 12, 12)


def test_threads_lose_no_update():
    with tf.device(TASKS[0]):
        total = tf.Variable(0)
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(total.assign_add, range(40)))
    assert int(total) == sum(range(40))


def test_messages_arrive_in_order_whichever_side_comes_first():
    for value in (1, 2):
        tf.cluster.send(on(TASKS[0], value), "n", TASKS[1])
    received = [tf.cluster.recv("n", *TASKS, timeout=0) for _ in range(2)]
    assert [(each.device, int(each)) for each in received] == [(TASKS[1], 1), (TASKS[1], 2)]
    with pytest.raises(tf.errors.DeadlineExceededError, match="sent no 'n'"):
        tf.cluster.recv("n", *TASKS, timeout=0.01)
    with ThreadPoolExecutor(1) as pool:
        waiting = pool.submit(tf.cluster.recv, "n", *TASKS)
        time.sleep(0.05)
        tf.cluster.send(on(TASKS[0], 3), "n", TASKS[1])
    assert int(waiting.result()) == 3


@pytest.mark.parametrize(
    ("collective", "expected"),
    [
        (tf.cluster.all_reduce, [4, 6]),
        (lambda parts: tf.cluster.all_reduce(parts, "mean"), [2, 3]),
        (lambda parts: tf.cluster.all_reduce(parts, "prod"), [3, 8]),
        (lambda parts: tf.cluster.all_reduce(parts, "min"), [1, 2]),
        (lambda parts: tf.cluster.all_reduce(parts, "MAX"), [3, 4]),
        (tf.cluster.all_gather, [1, 4, 3, 2]),
        (lambda parts: tf.cluster.broadcast(parts[1], TASKS), [3, 2]),
    ],
)
def test_a_collective_leaves_its_result_on_each_worker(calls, collective, expected):
    results = collective([on(TASKS[0], [1.0, 4.0]), on(TASKS[1], [3.0, 2.0])])
    assert "fetch" not in calls
    assert [each.device for each in results] == TASKS
    assert [each.numpy().tolist() for each in results] == [expected] * 2


def test_all_reduce_has_a_gradient_and_does_not_broadcast_shapes():
    parts = [on(task, 1.0) for task in TASKS]
    with tf.GradientTape() as tape:
        tape.watch(parts)
        first, second = tf.cluster.all_reduce(parts)
        loss = first + 2 * second
    assert [float(gradient) for gradient in tape.gradient(loss, parts)] == [3, 3]
    with pytest.raises(tf.errors.InvalidArgumentError, match="one shape"):
        tf.cluster.all_reduce([parts[0], on(TASKS[1], [1.0])], "max")


def test_a_caller_may_have_an_event_loop_of_its_own():
    async def notebook_cell():
        return int(on(TASKS[0], 1) + 1)

    assert asyncio.run(notebook_cell()) == 2
