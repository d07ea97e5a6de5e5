# SPDX-License-Identifier: Apache-2.0
"""`tf.compat.v1`: graphs built by hand and run by a session."""

from tensorlet.graph.function.session import Session, get_default_graph, placeholder

__all__ = ["Session", "get_default_graph", "placeholder"]
