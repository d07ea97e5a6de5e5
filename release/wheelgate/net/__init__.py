# SPDX-License-Identifier: Apache-2.0
"""Talks to servers: HTTP with one retry policy, and the simple index."""
