# SPDX-License-Identifier: Apache-2.0
"""Finds imports and credentials in the content of a file, without running it."""
