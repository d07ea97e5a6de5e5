# SPDX-License-Identifier: Apache-2.0
"""Reads how a project is tested today: its tox environments, its workflows and their commands."""
