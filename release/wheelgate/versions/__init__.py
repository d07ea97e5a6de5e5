# SPDX-License-Identifier: Apache-2.0
"""Where a project's version is written: in its tags, its packaging files and its code."""
