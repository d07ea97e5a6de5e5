# SPDX-License-Identifier: Apache-2.0
"""A numpy-backed eager and gradient runtime, spelled like TensorFlow 2."""
