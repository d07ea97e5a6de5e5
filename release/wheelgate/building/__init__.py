# SPDX-License-Identifier: Apache-2.0
"""Builds an sdist from a copy of the project, and wheels from that sdist."""
