# SPDX-License-Identifier: Apache-2.0
"""Tests a project's wheel on each Python and architecture that it supports."""
