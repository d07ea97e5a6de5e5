# SPDX-License-Identifier: Apache-2.0
"""Judges pull requests from git alone, and applies the verdict on the forge."""
