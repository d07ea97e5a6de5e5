# SPDX-License-Identifier: Apache-2.0
"""Runs git, and reads its commits, trees, diffs and mirrors."""
