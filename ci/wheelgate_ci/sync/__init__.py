# SPDX-License-Identifier: Apache-2.0
"""Moves changes between a folder of an internal repository and a public repository."""
