# SPDX-License-Identifier: Apache-2.0
"""Saving and restoring variables. `tf.train` is the public face."""
