# SPDX-License-Identifier: Apache-2.0
"""`tf.function` and sessions: choose a trace for a call's arguments, and run it."""
