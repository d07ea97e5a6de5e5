# SPDX-License-Identifier: Apache-2.0
"""Turns a finished graph into a Python callable: optimization passes, then a compiler."""
