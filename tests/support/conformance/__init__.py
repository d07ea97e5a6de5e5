# SPDX-License-Identifier: Apache-2.0
"""Expressions that are evaluated under both TensorFlow and tensorlet, by `evaluate`.

`benchmarks/conformance.py` compares the two. The test suite compares tensorlet with TensorFlow's
recorded answers to the Keras cases, so it needs no TensorFlow.
"""
