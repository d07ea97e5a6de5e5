# SPDX-License-Identifier: Apache-2.0
"""Real worker processes that die, freeze or restart."""

import ctypes
import os
import signal
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

import tensorlet as tf
from support.workers import TASKS, on
from tensorlet.core.dispatch import dispatch
from tensorlet.core.registry import OpDef

pytestmark = pytest.mark.slow


@pytest.fixture
def workers():
    with tf.cluster.LocalWorkers(2) as workers:
        tf.cluster.connect(workers.cluster)
        yield workers
        tf.cluster.disconnect()


def apply(kernel, x):
    """Runs a kernel that no worker has heard of."""
    return dispatch(OpDef("FromTheTest", ["x"], kernel), [x])


def test_a_killed_worker_fails_every_use_and_a_restart_revives_no_variable(workers):
    survivor = on(TASKS[0], 1)
    with tf.device(TASKS[1]):
        variable = tf.Variable(5)
        doomed = variable + 0
    assert int(apply(lambda x: os.getpid(), doomed)) == workers.processes[1].pid
    assert tf.cluster.check_alive(TASKS[1])

    threading.Timer(0.2, workers.processes[1].kill).start()
    uses = [
        lambda: apply(lambda x: time.sleep(600), doomed),
        doomed.numpy,
        lambda: variable.assign(1),
        lambda: survivor + doomed,
        lambda: tf.cluster.all_reduce([survivor, doomed]),
        lambda: tf.cluster.recv("never", TASKS[1], TASKS[0], timeout=600),
    ]
    for use in uses:
        with pytest.raises(tf.errors.UnavailableError, match="task:1"):
            use()
    assert [tf.cluster.check_alive(task) for task in TASKS] == [True, False]
    assert "task:1" in repr(doomed)

    workers.processes[1].wait()
    restarted = tf.distribute.Server(workers.cluster, task_index=1)
    try:
        tf.cluster.connect(workers.cluster)
        assert int(on(TASKS[1], 2) + survivor) == 3
        with pytest.raises(tf.errors.UnavailableError):
            variable.numpy()
    finally:
        restarted.stop()


def test_a_slow_worker_is_waited_for_and_a_frozen_one_is_not(workers):
    x, frozen = on(TASKS[0], 1), on(TASKS[1], 1)
    tf.cluster.connect(workers.cluster, timeout=3)
    with ThreadPoolExecutor() as threads:  # This sleep keeps the interpreter lock, as some ops do.
        slow = threads.submit(apply, lambda x: ctypes.PyDLL(None).sleep(6) + x, x)
        time.sleep(0.5)
        meanwhile = [threads.submit(tf.add, *pair) for pair in [(x, x), (frozen, x)]]
        assert [int(each.result()) for each in (slow, *meanwhile)] == [1, 2, 2]

    workers.processes[1].send_signal(signal.SIGSTOP)
    with pytest.raises(tf.errors.UnavailableError, match="task:1"):
        x + frozen
    with pytest.raises(tf.errors.UnavailableError, match=r"task:1.*did not answer for 3 s"):
        frozen + 1
    workers.processes[1].send_signal(signal.SIGCONT)
    assert [tf.cluster.check_alive(task) for task in TASKS] == [True, False]
