# SPDX-License-Identifier: Apache-2.0
"""This machine: its processes, interpreters, environments, cache, job log and terminal."""
