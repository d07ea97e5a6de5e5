# SPDX-License-Identifier: Apache-2.0
"""Rewrites files and messages for the public, and finds what must not leave. It runs no git."""
