# SPDX-License-Identifier: Apache-2.0
"""Runs one cell: its dependencies, its environment, its tests and their results."""
