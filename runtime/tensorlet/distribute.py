# SPDX-License-Identifier: Apache-2.0
"""`tf.distribute`: TensorFlow's name for a worker in this process."""

from tensorlet.cluster.server import Server

__all__ = ["Server"]
