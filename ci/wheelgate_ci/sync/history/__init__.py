# SPDX-License-Identifier: Apache-2.0
"""Reads both repositories for export and import: the last export, and what has happened since."""
