# SPDX-License-Identifier: Apache-2.0
"""Clusters on loopback, for tests."""

import contextlib

import tensorlet as tf

TASKS = [f"/job:worker/replica:0/task:{task}/device:CPU:0" for task in range(2)]
CPU = "/job:localhost/replica:0/task:0/device:CPU:0"


@contextlib.contextmanager
def servers_in_this_process(count=2, **options):
    """Real servers on real sockets, without the second that a process takes to start."""
    any_ports = {"worker": ["127.0.0.1:0"] * count}
    with contextlib.ExitStack() as stack:
        servers = []
        for task in range(count):
            servers.append(tf.distribute.Server(any_ports, task_index=task, **options))
            stack.callback(servers[-1].stop)
        stack.callback(tf.cluster.disconnect)
        yield servers


def cluster_of(servers):
    return tf.train.ClusterSpec({"worker": [server.target for server in servers]})


def sessions_of(server):
    return server._server.handlers["tensorlet_call"].__self__._sessions


def on(device, value):
    with tf.device(device):
        return tf.constant(value)
