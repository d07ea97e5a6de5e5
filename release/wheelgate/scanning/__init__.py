# SPDX-License-Identifier: Apache-2.0
"""Reads source text without running it: imports, the standard library's names, credentials."""
