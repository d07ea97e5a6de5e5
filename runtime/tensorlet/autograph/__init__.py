# SPDX-License-Identifier: Apache-2.0
"""`tf.autograph`: see what AutoGraph makes of a function, or steer it."""

from tensorlet.autograph import experimental
from tensorlet.graph.autograph.conversion import to_graph
from tensorlet.graph.autograph.rewriting import to_code

__all__ = ["experimental", "to_code", "to_graph"]
