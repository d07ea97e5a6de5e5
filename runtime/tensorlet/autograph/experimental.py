# SPDX-License-Identifier: Apache-2.0
"""`tf.autograph.experimental`."""

from tensorlet.graph.autograph.conversion import do_not_convert
from tensorlet.graph.autograph.loop_options import set_loop_options

__all__ = ["do_not_convert", "set_loop_options"]
