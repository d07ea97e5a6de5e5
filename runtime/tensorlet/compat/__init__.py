# SPDX-License-Identifier: Apache-2.0
"""`tf.compat`: the parts of TensorFlow 1 that tensorlet has."""

from tensorlet.compat import v1

__all__ = ["v1"]
