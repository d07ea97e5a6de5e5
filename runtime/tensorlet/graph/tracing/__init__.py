# SPDX-License-Identifier: Apache-2.0
"""Builds a graph from the ops that a Python function runs, and differentiates calls of it."""
