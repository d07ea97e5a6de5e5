# SPDX-License-Identifier: Apache-2.0
"""Graphs and functions as plain data, which can be rewritten, drawn and sent to a worker."""
