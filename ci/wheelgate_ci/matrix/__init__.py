# SPDX-License-Identifier: Apache-2.0
"""Tests a project's wheel in every cell: each Python, system, architecture and variant."""
