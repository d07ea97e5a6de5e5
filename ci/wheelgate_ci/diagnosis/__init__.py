# SPDX-License-Identifier: Apache-2.0
"""Answers questions about a project by running its tests again with one thing changed."""
